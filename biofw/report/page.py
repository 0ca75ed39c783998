"""A run as HTML: one page that needs nothing else, or a notebook cell, which has no script."""

import shlex
from collections.abc import Sequence

from biofw.report.benchmarks import ABSENT, Benchmark, benchmarks
from biofw.report.cleaning import shareable
from biofw.report.outline import SECTIONS, Outline, outline
from biofw.report.plots import curve_plots, study_plots, svg
from biofw.report.plots.bayes_error import bayes_error
from biofw.report.plots.differences import differences
from biofw.report.plots.discard import error_against_discard
from biofw.report.plots.plot import COLOURS, MOST_LOOKS, OTHERS, Plot, Style, styles
from biofw.report.standing import featured
from biofw.report.tables.errors import mistakes
from biofw.report.templating import render
from biofw.runs.document import Run

MOST_SUSPECTS = 10
"""The page shows so many of each kind, and the CSV files all."""

Plots = dict[str, list[Plot]]
"""The plots of one protocol, by the section of the report that shows them."""


def system_styles(run: Run) -> dict[str, Style]:
    """Return each system's look by its name, so that it is the same on every protocol."""
    others = {system["name"]: OTHERS for system in run.document["systems"]}
    most = MOST_LOOKS if len(others) <= 2 * MOST_LOOKS else len(COLOURS)  # few stand out best in a crowd
    return others | styles(featured(benchmarks(run.document), most))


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
        "differences": [*differences(benchmark, looks)],
        "curves": [*curve_plots.verification(having("eer")), *curve_plots.identification(having("rank1"))],
        "scores": [curve_plots.distribution(system) for system in having("eer") if system.style != OTHERS],
        "bayes": [*bayes_error(benchmark, having("eer"))],
        "quality": [*error_against_discard([one for one in plotted if one.style != OTHERS])],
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
    record, looks, chapters = run.document["record"], system_styles(run), []
    for chapter, topics in zip(content.chapters, plots, strict=True):
        systems = [system for system in chapter.benchmark.systems if looks[system["name"]] != OTHERS]
        errors = {it["name"]: mistakes(it) for it in systems if it["false_matches"] or it["misses"]}
        tables = [table.top(MOST_SUSPECTS) for table in chapter.suspects]
        shown = [*tables, *(table for _, some in errors.values() for table in some)]
        keys = {key for table in shown for row in table.rows for cell in row for key in cell.pictures}
        held = run.pictures.get(chapter.benchmark.protocol["name"], {})
        chapters.append((chapter, topics, tables, errors, {key: held[key] for key in held if key in keys}))
    lines = dict.fromkeys((system["name"], system["system"]) for system in run.document["systems"])
    values = {"record": record, "command": shlex.join(record["command"]), "lines": lines, "OTHERS": OTHERS}
    parts = {"styles": looks, "draw": svg.inline, "has_pictures": any(it[-1] for it in chapters)}
    return render("report.html", content=content, chapters=chapters, sections=SECTIONS, **values, **parts)


def notebook_html(run: Run) -> str:
    """Return the HTML of a run's verdicts and tables, with its ROC and CMC as images."""
    run, content, plots = contents(run)
    both = zip(content.chapters, plots, strict=True)
    chapters = [(chapter, svg.images(topics["curves"], chapter.benchmark.label)) for chapter, topics in both]
    return render("notebook.html", content=content, chapters=chapters, styles=system_styles(run))
