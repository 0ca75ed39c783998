"""The report as one HTML page that needs nothing else."""

import shlex
from collections.abc import Sequence

from biofw.report.outline import Outline
from biofw.report.plots import svg
from biofw.report.plots.topics import Plots, system_styles
from biofw.report.tables.studies import mistakes
from biofw.report.templating import render
from biofw.runs.run import Run


def html(run: Run, content: Outline, plots: Sequence[Plots]) -> str:
    """Return the text of report.html for a run, given its outline and the plots of each chapter."""
    return render(
        "report.html",
        content=content,
        chapters=list(zip(content.chapters, plots, strict=True)),
        styles=system_styles(run),
        pictures=run.pictures,
        record=run.document["record"],
        command=shlex.join(run.document["record"]["command"]),
        lines=dict.fromkeys((system["name"], system["system"]) for system in run.document["systems"]),
        draw=svg.inline,
        mistakes=mistakes,
    )
