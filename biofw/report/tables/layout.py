"""What the page must know to set a table: its best values, and the parts in which it fits on paper."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import takewhile
from typing import Protocol, TypeVar

from biofw.metrics.catalogue import sign_of
from biofw.report.tables.cells import Column, ReportTable

PAPER_DIGITS = 96
"""So many fit across A4 or Letter, in the widest of the usual fonts at the size of printed tables."""
SCREEN_DIGITS = 120
NAME_WIDTH = 22
"""Longer names wrap when the figures need the room."""
_PADDING, _SWATCH, _PAPER_NAME = 2, 5, 12


class _AnyColumn(Protocol):
    @property
    def numeric(self) -> bool: ...


C = TypeVar("C", bound=_AnyColumn)


def split(columns: Sequence[C], width: Callable[[Sequence[C]], float], room: int) -> list[list[C]]:
    """Return parts whose `width` fits the room, each starting with the columns that name the rows."""
    names = [*takewhile(lambda column: not column.numeric, columns)]
    parts = [[*names]]
    for column in columns[len(names) :]:
        if len(parts[-1]) > len(names) and width([*parts[-1], column]) > room:
            parts.append([*names])
        parts[-1].append(column)
    return parts


def paper_parts(table: ReportTable) -> list[ReportTable]:
    """Return a table in as many parts as it needs to fit on paper."""
    parts = split(table.columns, lambda some: _SWATCH + sum(map(_paper_width, some)), PAPER_DIGITS)
    return [replace(table, columns=columns) for columns in parts]


def least_width(column: Column) -> int:
    """Return the characters below which a column's title and names should not wrap."""
    texts = [*column.title.split(), *(cell.text for cell in column.cells)]
    return max(map(len, texts)) if column.numeric else min(max(map(len, texts)), NAME_WIDTH)


def stacked_on(table: ReportTable) -> list[str]:
    """Return where a table's intervals must stand below their figures: on "paper", and on a "screen"."""
    width = _SWATCH + sum(_paper_width(column, beside=True) for column in table.columns)
    return [where for where, room in (("paper", PAPER_DIGITS), ("screen", SCREEN_DIGITS)) if width > room]


def _paper_width(column: Column, beside: bool = False) -> float:
    figure = max(len(cell.text) for cell in column.cells) + 1 if beside and column.interval_width else 0
    small = max(max(len(cell.interval) + 1, len(cell.count)) for cell in column.cells)
    if not (column.numeric or beside):
        return min(least_width(column), _PAPER_NAME) + _PADDING
    return max(least_width(column), figure + 0.85 * small) + _PADDING


def best_rows(table: ReportTable, column: Column) -> set[int]:
    """Return the rows with a column's best value, if each row is another system and not all are equal."""
    first = table.columns[0]
    if (
        column.better is None
        or first.title != "System"
        or len({it.text for it in first.cells}) < len(first.cells)
    ):
        return set()
    unchosen, sign = set(table.unchosen), sign_of(column.better)
    numbers = ((row, cell.numbers.get("")) for row, cell in enumerate(column.cells) if row not in unchosen)
    values = {row: sign * value for row, value in numbers if value is not None}
    top = max(values.values(), default=0)
    best = {row for row, value in values.items() if value == top}
    return best if len(best) < len(values) else set()
