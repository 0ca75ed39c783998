"""biofw report"""

from pathlib import Path
from typing import Annotated

import typer


def report(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="A run folder.", show_default=False)],
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where to write. By default, in the run folder.")
    ] = None,
) -> None:
    """Rebuild a run's report, and export its figures and tables for a paper."""
    import biofw
    from biofw.runs.run_folder import run_folder

    folder = out or run_folder(run)
    biofw.load(run).export(folder)
    print(f"Wrote report.html, figures, tables and any kept scores in {folder}")
