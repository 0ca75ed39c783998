"""`biofw compare` and `biofw report`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

import biofw
from biofw.cli.options import AsJson, option
from biofw.cli.output import finish, show


def compare(
    runs: Annotated[list[Path], Argument(metavar="RUN...", help="Run folders.")],
    out: Annotated[Path | None, option("--out", "DIR", "Also save a run folder here.")] = None,
    as_json: AsJson = False,
    fail_if_worse: Annotated[
        float | None,
        option("--fail-if-worse", "POINTS", "Exit with status 3 if the last run is worse by more."),
    ] = None,
) -> None:
    """Test the differences between the systems of saved runs."""
    try:
        result, regression = biofw.compare(runs, fail_if_worse=fail_if_worse), None
    except biofw.RegressionError as error:
        result, regression = error.result, error
    if out is None:
        show(result, as_json)
    else:
        finish(result, out, as_json)
    if regression:
        raise regression


def report(
    run: Annotated[Path, Argument(metavar="RUN", help="A run folder.")],
    out: Annotated[Path | None, option("--out", "DIR", "Where to write. By default, in the run.")] = None,
) -> None:
    """Rebuild a run's report, and export its figures and tables for a paper."""
    result = biofw.load(run)
    result.export(folder := out or result.folder or run)
    print(f"Wrote report.html, figures, tables and any kept scores in {folder}")
