"""`biofw evaluate`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from biofw.cli.options import Format, MetricCalls, PluginFiles, White
from biofw.cli.output import finish, output_to_stderr
from biofw.errors import InputError


def evaluate(
    protocols: Annotated[
        list[str] | None,
        Argument(
            metavar="[PROTOCOL]...",
            help="A protocol's name, a TOML file, a list, a stack or a folder. Without one, demo runs.",
        ),
    ] = None,
    systems: Annotated[
        list[str] | None,
        Option("--system", "-s", metavar="SYSTEM", help="A name, a line such as 'lbp | l1', or 'baselines'."),
    ] = None,
    data: Annotated[
        list[str] | None, Option(metavar="[PROTOCOL=]DIR", help="Where a protocol's samples are.")
    ] = None,
    pattern: Annotated[
        str | None, Option(help="File names that give the subject, such as '{subject}_{pose}.jpg'.")
    ] = None,
    list_format: Format = None,
    white: White = None,
    plugin: PluginFiles = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="The run folder. By default, under runs/.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print results.json, and no table.")] = False,
    seed: Annotated[int, Option(metavar="N", help="Fixes all that is random.")] = 0,
    fmr: Annotated[list[float] | None, Option(metavar="RATE", help="A target FMR, as a fraction.")] = None,
    metric: MetricCalls = None,
    by: Annotated[str | None, Option(metavar="COLUMN", help="Rates for each value of a column.")] = None,
    degrade: Annotated[
        list[str] | None,
        Option(metavar="STEP", help="Robustness curves: 'all', 'blur', or 'blur(sweep(1, 2))'."),
    ] = None,
    keep_going: Annotated[bool, Option("--keep-going", help="Count unreadable files as failures.")] = False,
    pictures: Annotated[
        bool, Option("--pictures", help="Put the worst errors' faces in the report.")
    ] = False,
    save_scores: Annotated[bool, Option("--save-scores", help="Keep every score, however many.")] = False,
    jobs: Annotated[int | None, Option(metavar="N", help="Cores to use. By default, all.")] = None,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Run on a Dask cluster.")] = None,
    no_cache: Annotated[bool, Option("--no-cache", help="Neither read nor write cached features.")] = False,
) -> None:
    """Run systems on protocols, and compare them."""
    import biofw
    from biofw.metrics.summary import DEFAULT_FMRS
    from biofw.runs.placement import check_writable

    if not protocols and (data or pattern):
        raise InputError("Name a protocol for your data. A folder of subjects is one: biofw evaluate DIR.")
    check_writable(out)
    with output_to_stderr():
        result = biofw.evaluate(
            protocols or "demo",
            systems or (),
            data=_folders(data or []),
            pattern=pattern,
            format=list_format,
            white=white,
            metric=metric or (),
            plugins=plugin or (),
            seed=seed,
            fmr=fmr or DEFAULT_FMRS,
            by=by,
            degrade=degrade or (),
            keep_going=keep_going,
            pictures=pictures,
            save_scores=save_scores,
            jobs=jobs,
            scheduler=scheduler,
            cache=not no_cache,
        )
    finish(result, out, as_json)


def _folders(given: list[str]) -> dict[str, str]:
    folders: dict[str, str] = {}
    for text in given:
        protocol, _, folder = (
            ("", "", text) if "=" not in text or Path(text).exists() else text.partition("=")
        )
        if folders.setdefault(protocol, folder) != folder:
            raise InputError("Several --data folders must each name their protocol, as in --data orl=DIR.")
    return folders
