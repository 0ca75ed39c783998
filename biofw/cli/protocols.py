"""`biofw protocols`: lists the bundled protocols, checks a protocol's data, and downloads public sets."""

import shlex
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from biofw.cli import options
from biofw.cli.options import Format, Jobs, Pattern, PluginFiles, Seed, White, option
from biofw.errors import InputError, bullets, counted, unknown

if TYPE_CHECKING:
    from biofw.protocols.schema import Spec

app = typer.Typer(help="List the named protocols, check a protocol's data, or download a public set.")


@app.callback(invoke_without_command=True)
def protocols(context: typer.Context, plugin: PluginFiles = None) -> None:
    if context.invoked_subcommand is not None:
        return
    rows = []
    for name, spec in _named_specs(plugin).items():
        rows.append((name, spec.description))
        if spec.needs:
            rows.append(("", f"--data: {spec.needs}"))
    _print_rows(rows)
    print("\nA protocol can also be your own TOML file, CSV manifest, pair list, stack or folder.")


@app.command(cls=options.JoiningCommand)
def check(
    protocol: Annotated[str, typer.Argument(help="A name, a TOML file, a list, a stack or a folder.")],
    data: Annotated[Path | None, option("--data", "DIR", "Where the samples are.")] = None,
    pattern: Pattern = None,
    format: Format = None,
    columns: options.Columns = None,
    join: options.Join = None,
    join_columns: options.JoinColumns = None,
    pairs: options.Pairs = None,
    all_pairs: options.AllPairs = False,
    white: White = None,
    plugin: PluginFiles = None,
    seed: Seed = 0,
    jobs: Jobs = None,
) -> None:
    """Count each role, and list every missing, unreadable, duplicate or leaking file. Nothing is scored."""
    from biofw.components.registry import Registry
    from biofw.engine.file_checks import check_protocol
    from biofw.protocols.load import load_protocol
    from biofw.protocols.role_counts import count_table

    registry = Registry.load(plugin or ())
    lists: dict[str, Any] = {"pattern": pattern, "format": format, "columns": columns, "pairs": pairs or None}
    lists |= {"join": join, "join_columns": join_columns, "all_pairs": all_pairs}
    loaded = load_protocol(protocol, registry, data=data, seed=seed, white=white, **lists)
    _print_rows([("protocol", loaded.name + " (synthetic)" * loaded.spec.synthetic), *count_table(loaded)])
    findings = check_protocol(loaded, jobs)
    if notes := [*loaded.notes, *findings.notes]:
        print(f"\nNotes:{bullets(notes)}", flush=True)
    if findings.problems:
        problems = counted(len(findings.problems), "problem")
        raise InputError(f"{loaded.name} has {problems}:{bullets(findings.problems)}")
    print("\nNo problems found.")


@app.command()
def fetch(
    name: Annotated[str, typer.Argument(help="A bundled protocol, or a protocol file with [download].")],
    to: Annotated[Path | None, option("--to", "DIR", "A new folder. By default, data/NAME.")] = None,
) -> None:
    """Show a public set's terms, download it, and verify its checksums."""
    from biofw.protocols import fetch as downloads
    from biofw.protocols.schema import read_spec

    specs = _named_specs()
    offered = [key for key, spec in specs.items() if spec.download]
    spec = read_spec(Path(name)) if name.lower().endswith(".toml") else specs.get(name)
    if spec is None:
        raise unknown("data set", name, offered)
    if spec.download is None:
        needs = f" It needs --data DIR: {spec.needs}" if spec.needs else ""
        raise InputError(f"{name} has no download; only {', '.join(offered)} has.{needs}")
    folder = to or Path("data", Path(name).stem)
    _print_rows([("Terms:", spec.download.terms)])
    downloads.fetch(spec.download, folder, lambda line: print(line, flush=True))
    print(f"Done. Next: {shlex.join(['biofw', 'evaluate', name, '--data', str(folder)])}")


def _named_specs(plugins: Sequence[Path] | None = None) -> dict[str, "Spec"]:
    from biofw.components.registry import Registry
    from biofw.protocols.load import named_spec

    registry = Registry.load(plugins or ())
    names = [name for name, entry in registry.entries["protocol"].items() if not entry.unavailable]
    return {name: named_spec(name, registry) for name in names}


def _print_rows(rows: Sequence[tuple[str, str]]) -> None:
    from biofw.authoring.listing import in_columns

    print(in_columns(rows, shutil.get_terminal_size((110, 24)).columns), flush=True)
