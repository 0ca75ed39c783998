"""A run as HTML: one page that needs nothing else, or a notebook cell, which has no script."""

import shlex
from collections.abc import Sequence

from biofw.report.benchmarks import ABSENT, Benchmark
from biofw.report.cleaning import shareable
from biofw.report.outline import SECTIONS, Outline, outline
from biofw.report.plots import curve_plots, study_plots, svg
from biofw.report.plots.bayes_error import bayes_error
from biofw.report.plots.discard import error_against_discard
from biofw.report.plots.plot import Plot, Style, styles
from biofw.report.tables.studies import mistakes
from biofw.report.templating import render
from biofw.runs.document import Run

Plots = dict[str, list[Plot]]
"""The plots of one protocol, by the section of the report that shows them."""


def system_styles(run: Run) -> dict[str, Style]:
    """Return each system's look by its name, so that it is the same on every protocol."""
    return styles(system["name"] for system in run.document["systems"])


def plots_by_topic(run: Run, benchmark: Benchmark) -> Plots:
    """Return the plots of one protocol of a run, by topic. A topic without data has an empty list."""
    looks = system_styles(run)
    plotted = [
        curve_plots.Plotted(system, entry.tally, looks[system["name"]])
        for system, entry in zip(run.document["systems"], run.entries, strict=True)
        if system["protocol"] == benchmark.protocol["name"]
    ]

    def having(metric: str) -> list[curve_plots.Plotted]:
        """A curve is only drawn where the metric that sums it up is valid."""
        return [one for one in plotted if one.system["metrics"].get(metric, ABSENT)["value"] is not None]

    return {
        "curves": [*curve_plots.verification(having("eer")), *curve_plots.identification(having("rank1"))],
        "scores": [curve_plots.distribution(system) for system in having("eer")],
        "bayes": [*bayes_error(benchmark, having("eer"))],
        "quality": [*error_against_discard(plotted)],
        "groups": [*study_plots.groups(benchmark, looks)],
        "sweeps": [*study_plots.sweeps(benchmark, looks)],
        "robustness": [*study_plots.robustness(benchmark, looks)],
        "cost": [*study_plots.cost(benchmark, looks)],
    }


def contents(run: Run) -> tuple[Run, Outline, list[Plots]]:
    """Return a run as it may be passed on, with all that is said of it and the plots of each chapter."""
    run = shareable(run)
    content = outline(run.document)
    return run, content, [plots_by_topic(run, chapter.benchmark) for chapter in content.chapters]


def html(run: Run, content: Outline, plots: Sequence[Plots]) -> str:
    """Return the text of report.html for a run, given its outline and the plots of each chapter."""
    record, chapters = run.document["record"], list(zip(content.chapters, plots, strict=True))
    lines = dict.fromkeys((system["name"], system["system"]) for system in run.document["systems"])
    values = {"record": record, "command": shlex.join(record["command"]), "lines": lines}
    parts = {"styles": system_styles(run), "draw": svg.inline, "mistakes": mistakes, "pictures": run.pictures}
    return render("report.html", content=content, chapters=chapters, sections=SECTIONS, **values, **parts)


def notebook_html(run: Run) -> str:
    """Return the HTML of a run's verdicts and tables, with its ROC and CMC as images."""
    run, content, plots = contents(run)
    both = zip(content.chapters, plots, strict=True)
    chapters = [(chapter, svg.images(topics["curves"], chapter.benchmark.label)) for chapter, topics in both]
    return render("notebook.html", content=content, chapters=chapters, styles=system_styles(run))
