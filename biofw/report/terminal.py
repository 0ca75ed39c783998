"""A run as text that fits the terminal. All text goes through `Text`, so that none is read as markup."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rich import box
from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, Group, JustifyMethod, RenderableType, RenderResult
from rich.table import Table as RichTable
from rich.text import Text

from biofw.report.cleaning import printable
from biofw.report.outline import Chapter, outline
from biofw.report.tables.cells import Column, ReportTable
from biofw.report.tables.layout import NAME_WIDTH, split
from biofw.runs.document import Document

GAP = 2


def render(document: Document) -> RenderableType:
    """Return each protocol's tables in turn. Conclusions come last, where they stay in sight."""
    content = outline(printable(document))
    parts = [part for chapter in content.chapters for part in _chapter(chapter)]
    parts += [FittedTable(table) for table in content.overview]
    parts += [Text(content.headline, "bold")] * bool(content.overview)
    return Group(*(item for part in parts for item in (Text(), part)))


def _chapter(chapter: Chapter) -> Iterator[RenderableType]:
    yield Group(Text(chapter.benchmark.label, "bold underline"), *map(Text, chapter.facts))
    yield from (FittedTable(it) for tables in chapter.tables.values() for it in tables if not it.detail)
    if chapter.notes:
        yield Group(Text("Notes", "bold"), _bulleted(chapter.notes))
    yield Group(Text("Verdicts", "bold"), Text(chapter.headline, "bold"), _bulleted(chapter.verdicts))


def _bulleted(sentences: Sequence[str]) -> RenderableType:
    grid = RichTable.grid("", "", padding=(0, 1))
    grid.columns[1].overflow = "fold"
    for text in sentences:
        grid.add_row("-", Text(text))
    return grid


@dataclass(frozen=True)
class _Printed:
    """A column as it will be printed."""

    title: str
    texts: list[Text]
    numeric: bool

    @property
    def full_width(self) -> int:
        return max(cell_len(line) for text in self.texts for line in text.plain.split("\n"))

    @property
    def least_width(self) -> int:
        body = self.full_width if self.numeric else min(self.full_width, NAME_WIDTH)
        return max(body, *(min(cell_len(word), NAME_WIDTH) for word in self.title.split(" ")))


@dataclass(frozen=True)
class FittedTable:
    """A table with its intervals beside the figures if they fit, else under them; in parts if need be."""

    table: ReportTable

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        counts = self.table.shows_counts
        columns = [_printed(column, counts, stacked=False) for column in self.table.columns]
        if _least_width(columns) > options.max_width:
            columns = [_printed(column, counts, stacked=True) for column in self.table.columns]
        if _least_width(columns) > options.max_width and self.table.trend:
            columns = [_bare(column) for column in self.table.columns]
        yield Text(self.table.title, "bold")
        for number, part in enumerate(split(columns, _least_width, options.max_width)):
            if number:
                yield Text()
            yield _rich_table(part, options.max_width)
        yield from (Text(note, "dim") for note in self.table.notes)


def _bare(column: Column) -> _Printed:
    return _Printed(column.title, [Text(cell.text) for cell in column.cells], column.numeric)


def _printed(column: Column, counts: bool, stacked: bool) -> _Printed:
    printed = _bare(column)
    intervals = [f"({it.interval})" if it.interval and not stacked else it.interval for it in column.cells]
    for details in (intervals, [cell.count if counts else "" for cell in column.cells]):
        width = max(map(len, details))
        for text, detail in zip(printed.texts, details, strict=True):
            if stacked and detail:
                text.append(f"\n{detail}", "dim")
            elif width and not stacked:
                text.append(f" {detail:>{width}}", "dim")
    return printed


def _least_width(columns: Sequence[_Printed]) -> int:
    return sum(column.least_width + GAP for column in columns) - GAP


def _rich_table(columns: Sequence[_Printed], room: int) -> RichTable:
    table = RichTable(box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 1, 0, 0), pad_edge=False)
    spare = room - _least_width(columns)
    widths = [column.least_width for column in columns]
    for wanted in ([column.full_width for column in columns], [cell_len(column.title) for column in columns]):
        for index, width in enumerate(wanted):  # spare room unwraps the names first, and then the titles
            extra = max(0, min(width - widths[index], spare))
            widths[index] += extra
            spare -= extra
    for column, width in zip(columns, widths, strict=True):
        justify: JustifyMethod = "right" if column.numeric else "left"
        table.add_column(Text(column.title), justify=justify, overflow="fold", width=width)
    for row in zip(*(column.texts for column in columns), strict=True):
        table.add_row(*row)
    return table
