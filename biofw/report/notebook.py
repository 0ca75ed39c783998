"""A run as a notebook shows it: with no script, since notebooks do not trust one."""

from biofw.report.cleaning import shareable
from biofw.report.outline import outline
from biofw.report.plots import svg
from biofw.report.plots.topics import plots_by_topic, system_styles
from biofw.report.templating import render
from biofw.runs.run import Run


def html(run: Run) -> str:
    """Return the HTML of a run's verdicts and tables, with its ROC and CMC as images."""
    run = shareable(run)
    content = outline(run.document)
    chapters = [
        (chapter, svg.images(plots_by_topic(run, chapter.benchmark)["curves"], chapter.benchmark.label))
        for chapter in content.chapters
    ]
    return render("notebook.html", content=content, chapters=chapters, styles=system_styles(run))
