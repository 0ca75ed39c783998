"""Writes a run's report, figures and tables as files that only their owner can read."""

import os
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path

from biofw.errors import InputError, bullets
from biofw.files import numbered, slug, whole_file
from biofw.report import page
from biofw.report.outline import Outline
from biofw.report.page import Plots, contents
from biofw.report.plots import svg
from biofw.report.tables import table_files
from biofw.runs.document import Run, to_json
from biofw.runs.placement import RESULTS, holds_run

EXPORTED = ".biofw-exported"
"""Lists the files that exports have put in a folder, which a later export may replace."""

Contents = dict[str, bytes]


def write_report(run: Run, folder: Path) -> None:
    """Write what every run folder gets: report.html, and each protocol's ROC, CMC and suspect labels."""
    _write(_report(*contents(run)), folder)


def export(run: Run, folder: Path) -> None:
    """Write the report in `folder`, with figures/ (PDF, SVG) and tables/ (LaTeX, Markdown, CSV) for a paper.

    Raises InputError rather than replace a file of the user's or of another run.
    """
    shared, content, plots = contents(run)
    files = _report(shared, content, plots)
    items = [*_tables(content), *_paper_figures(content, plots)]
    for stem, (_, versions) in zip(numbered([stem for stem, _ in items]), items, strict=True):
        files |= {f"{stem}.{extension}": data for extension, data in versions.items()}
    try:
        if not holds_run(folder):
            files = {EXPORTED: _claim([*files], folder), **files}
        elif (folder / RESULTS).read_bytes() != to_json(run.document).encode():
            raise InputError(f"{folder} holds another run. Choose another folder.")
        _write(files, folder)
    except OSError as error:
        raise InputError(f"Cannot write in {folder}: {error.strerror or error}.") from None


def _report(run: Run, content: Outline, plots: Sequence[Plots]) -> Contents:
    files = {"report.html": page.html(run, content, plots).encode()}
    for chapter, topics, prefix in zip(content.chapters, plots, _prefixes(content), strict=True):
        files |= {f"{prefix}{it.name}.csv": table_files.spreadsheet(it).encode() for it in chapter.suspects}
        drawings = svg.images(topics["curves"], chapter.benchmark.label)
        files |= {f"{prefix}{name}.svg": drawing for name, drawing in drawings.items()}
    return files


def _tables(content: Outline) -> Iterator[tuple[str, Contents]]:
    for table in content.overview:
        yield f"tables/{table.name}", table_files.files(table, content.caption(table))
    for chapter, prefix in zip(content.chapters, _prefixes(content), strict=True):
        for table in chain.from_iterable(chapter.tables.values()):
            yield f"tables/{prefix}{slug(table.name)}", table_files.files(table, chapter.caption(table))


def _paper_figures(content: Outline, plots: Sequence[Plots]) -> Iterator[tuple[str, Contents]]:
    from biofw.report.plots import paper  # matplotlib is slow to import

    for chapter, topics, prefix in zip(content.chapters, plots, _prefixes(content), strict=True):
        warning = chapter.benchmark.label if chapter.benchmark.protocol["synthetic"] else None
        for plot in chain.from_iterable(topics.values()):
            title = ", ".join(filter(None, [plot.system, warning]))  # a paper has its own captions
            yield f"figures/{prefix}{slug(plot.name)}", paper.files(plot, title)


def _prefixes(content: Outline) -> list[str]:
    """Files carry their protocol's name where there are several."""
    names = numbered([slug(chapter.benchmark.protocol["name"]) for chapter in content.chapters])
    return [f"{name}-" for name in names] if len(names) > 1 else [""]


def _claim(names: Sequence[str], folder: Path) -> bytes:
    """The folder's new list of exported files, unless one of them would replace a file of the user's."""
    listing = folder / EXPORTED
    ours = set(listing.read_text("utf-8", "replace").split()) if listing.is_file() else set()
    if theirs := [name for name in names if name not in ours and os.path.lexists(folder / name)]:
        raise InputError(f"biofw did not write these in {folder}, and will not replace:{bullets(theirs, 5)}")
    return "".join(f"{name}\n" for name in sorted({*ours, *names})).encode()


def _write(files: Mapping[str, bytes], folder: Path) -> None:
    folder.mkdir(0o700, parents=True, exist_ok=True)
    for name, data in files.items():
        with whole_file(folder / name) as file:
            file.write(data)
