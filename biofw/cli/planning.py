"""`biofw plan`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import biofw
from biofw.cli.options import option
from biofw.cli.output import show


def plan(
    run: Annotated[Path, Argument(metavar="RUN", help="The run folder of a pilot.")],
    metric: Annotated[
        str | None, option("--metric", "NAME", "Such as eer. By default, the leading one.")
    ] = None,
    within: Annotated[float | None, option("--within", "POINTS", "Half of the interval's width.")] = None,
    difference: Annotated[
        float | None, option("--difference", "POINTS", "To find between two systems.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON, and no table.")] = False,
) -> None:
    """Find how many subjects a study needs, and how searches fare by gallery size."""
    show(biofw.plan(run, metric=metric, within=within, difference=difference), as_json)
