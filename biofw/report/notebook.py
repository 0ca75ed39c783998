"""A run as a notebook shows it: no script, which notebooks do not trust, and still plots."""

from biofw.report.cleaning import shareable
from biofw.report.outline import outline
from biofw.report.page import templates
from biofw.report.plots import quick
from biofw.report.plots.topics import plots_by_topic, system_styles
from biofw.results.run import Run


def html(run: Run) -> str:
    run = shareable(run)
    content = outline(run.document)
    chapters = [
        (chapter, quick.drawings(plots_by_topic(run, chapter.benchmark)["curves"], chapter.benchmark.label))
        for chapter in content.chapters
    ]
    template = templates().get_template("notebook.html")
    return template.render(content=content, chapters=chapters, styles=system_styles(run))
