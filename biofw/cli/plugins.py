"""`biofw plugins`: lists, explains, creates and checks components."""

from collections import Counter
from pathlib import Path
from typing import Annotated, get_args

import typer

from biofw.cli.options import Pattern, PluginFiles, Texts, option
from biofw.components.kinds import Kind

app = typer.Typer(help="List the plugins of every kind, or show, create or check one.")


@app.callback(invoke_without_command=True)
def plugins(context: typer.Context, plugin: PluginFiles = None) -> None:
    context.obj = plugin or []  # so that --plugin may also stand before a subcommand
    if context.invoked_subcommand is None:
        from biofw.authoring.listing import listing
        from biofw.components.registry import Registry

        print(listing(Registry.load(context.obj, tolerant=True)))


@app.command()
def show(context: typer.Context, name: str, plugin: PluginFiles = None) -> None:
    """Show a plugin's parameters and documentation, or a named system's line."""
    from biofw.authoring.description import describe
    from biofw.components.registry import Registry

    print(describe(name, Registry.load([*context.obj, *(plugin or [])])))


@app.command()
def new(
    name: Annotated[str, typer.Argument(help="The plugin's name, such as edge_histogram.")],
    kind: Annotated[str, typer.Option(metavar="KIND", help=f"{', '.join(get_args(Kind))}.")] = "extractor",
) -> None:
    """Write an installable plugin package, with tests, in a new folder called NAME."""
    from biofw.authoring.scaffold import write_package

    module = write_package(name, Path(), kind)
    print(f"Wrote {name}/. Put your code in {module}, then install and test it:\n")
    print(f'  pip install -e "./{name}[test]"\n  pytest {name}')


@app.command()
def check(
    context: typer.Context,
    target: Annotated[str, typer.Argument(help='A plugin; a line, such as "a | b"; a .py file; a package.')],
    plugin: PluginFiles = None,
    samples: Annotated[
        Texts, option("--samples", "PROTOCOL", "Your own data: a folder, a list, a name.")
    ] = None,
    data: Annotated[Path | None, option("--data", "DIR", "Where that protocol's samples are.")] = None,
    pattern: Pattern = None,
) -> None:
    """Run the conformance suite. The exit status is 1 if a plugin fails it."""
    from biofw.authoring.checking import check_target

    counts = Counter({"passed": 0, "failed": 0})
    for outcome in check_target(
        target, [*context.obj, *(plugin or [])], samples or (), data=data, pattern=pattern
    ):
        print(f"{outcome}\n", flush=True)
        counts["not checked" if isinstance(outcome, str) else "passed" if outcome.passed else "failed"] += 1
    print(", ".join(f"{count} {verdict}" for verdict, count in counts.items()))
    if counts["failed"]:
        raise typer.Exit(1)
