"""`biofw evaluate` and `biofw metrics`. Each parameter is called as in the Python API."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from biofw.cli import options
from biofw.cli.options import Paths, Texts, option
from biofw.cli.output import run
from biofw.errors import InputError

_PROTOCOLS = "A protocol's name, a TOML file, a list, a stack or a folder. Without one, demo runs."
_SYSTEMS = "A name, a line such as 'lbp | l1', or 'baselines'."


def evaluate(
    protocols: Annotated[Texts, Argument(metavar="[PROTOCOL]...", help=_PROTOCOLS)] = None,
    systems: Annotated[Texts, Option("--system", "-s", metavar="SYSTEM", help=_SYSTEMS)] = None,
    data: Annotated[Texts, option("--data", "[PROTOCOL=]DIR", "Where a protocol's samples are.")] = None,
    pattern: options.Pattern = None,
    format: options.Format = None,
    columns: options.Columns = None,
    join: options.Join = None,
    join_columns: options.JoinColumns = None,
    pairs: options.Pairs = None,
    all_pairs: options.AllPairs = False,
    white: options.White = None,
    plugins: options.PluginFiles = None,
    out: options.Out = None,
    as_json: options.AsJson = False,
    seed: options.Seed = 0,
    fmr: options.Fmrs = None,
    far: options.Fars = None,
    metric: options.MetricCalls = None,
    by: options.By = None,
    exclude_same: options.ExcludeSame = None,
    quality: options.Quality = None,
    degrade: Annotated[
        Texts, option("--degrade", "STEP", "Robustness: 'all' or 'blur(sweep(1, 2))'.")
    ] = None,
    keep_going: Annotated[bool, Option("--keep-going", help="Count unreadable files as failures.")] = False,
    pictures: Annotated[bool, Option("--pictures", help="Show the worst errors in the report.")] = False,
    save_scores: Annotated[bool, Option("--save-scores", help="Keep every score, however many.")] = False,
    jobs: options.Jobs = None,
    device: Annotated[str | None, option("--device", "DEVICE", "Where networks run, such as cuda.")] = None,
    batch_size: Annotated[int | None, option("--batch-size", "N", "Samples in a network's batch.")] = None,
    scheduler: Annotated[str | None, option("--scheduler", "ADDRESS", "Run on a Dask cluster.")] = None,
    no_cache: Annotated[bool, Option("--no-cache", help="Neither read nor write cached features.")] = False,
) -> None:
    """Run systems on protocols, and compare them."""
    if not protocols and (data or pattern or pairs):
        raise InputError("Name a protocol for your data. A folder of subjects is one: biofw evaluate DIR.")
    run("evaluate", locals() | {"data": _folders(data or []), "cache": not no_cache, "no_cache": None})


def metrics(
    scores: Annotated[Paths, Argument(metavar="[FILE]...", help="Score files, one for each system.")] = None,
    genuine: Annotated[Paths, option("--genuine", "FILE", "Genuine scores, one a line.")] = None,
    impostor: Annotated[Paths, option("--impostor", "FILE", "Impostor scores, one a line.")] = None,
    true_pairs: Annotated[Path | None, option("--true-pairs", "FILE", "Each probe's true template.")] = None,
    distance: Annotated[bool, Option("--distance", help="Lower scores mean more alike.")] = False,
    by: options.By = None,
    exclude_same: options.ExcludeSame = None,
    quality: options.Quality = None,
    fuse: Annotated[str | None, option("--fuse", "FUSER", "Fuse the systems, or calibrate one.")] = None,
    fmr: options.Fmrs = None,
    far: options.Fars = None,
    metric: options.MetricCalls = None,
    format: options.Format = None,
    columns: options.Columns = None,
    pattern: options.Pattern = None,
    join: options.Join = None,
    join_columns: options.JoinColumns = None,
    plugins: options.PluginFiles = None,
    development: Annotated[
        Paths, option("--dev", "FILE", "Scores to fix thresholds on, for each FILE.")
    ] = None,
    threshold: Annotated[list[float] | None, option("--threshold", "SCORE", "Also rates at this.")] = None,
    score_column: Annotated[Texts, option("--score", "COLUMN", "The scores. Several are systems.")] = None,
    label_column: Annotated[str | None, option("--label", "COLUMN", "It marks the genuine trials.")] = None,
    out: options.Out = None,
    as_json: options.AsJson = False,
) -> None:
    """Evaluate scores from bob, pyeer or any CSV."""
    run("measure", locals())


def _folders(given: list[str]) -> dict[str, str]:
    folders: dict[str, str] = {}
    for text in given:
        protocol, _, folder = (f"={text}" if "=" not in text or Path(text).exists() else text).partition("=")
        if folders.setdefault(protocol, folder) != folder:
            raise InputError("Several --data folders must each name their protocol, as in --data orl=DIR.")
    return folders
