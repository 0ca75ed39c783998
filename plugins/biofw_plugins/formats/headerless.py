"""The list format of score files that have no header, whose columns are known by their places."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar

from biofw import InputError, Row, Sheet, Table, are_fractions, class_of, is_score
from biofw_plugins.formats.score_layouts import BOB, in_its_layout


@dataclass(frozen=True)
class Headerless:
    """Scores without a header, in the layouts that have one reading.

    These are a label and a score; one or two names and a score, with or without a label; and bob's four or
    five columns. `biofw metrics` reads a file in this way if no other format recognises it. A file that fits
    two layouts, which would give different trials, is refused.
    """

    samples: ClassVar[bool] = False
    default_for: ClassVar = ("scores",)

    def read_list(self, path: Path, sheet: Sheet) -> Table | None:
        sheet, rows, titles = below_titles(sheet.without_header())
        head = list(zip(*(row.cells for row in rows), strict=True))
        if len(head) > max(BOB) and all(map(is_score, rows[0].cells[1:])):
            raise InputError("it looks like a matrix of scores. If its rows are probes, add --format matrix")
        if len(head) == 1:
            raise InputError("it holds bare scores. Give the two classes with --genuine and --impostor")
        if not (columns := _by_position(head)) or (titles and len(titles[-1].cells) == len(columns) > 2):
            return None
        table = read_rows(sheet, columns)
        if columns == ["probe", "gallery", "score"]:  # pyeer's order, which is not Kaldi's
            table.assumed |= {"probe", "gallery"}
        return in_its_layout(table, head) if columns in BOB.values() else table


def read_rows(sheet: Sheet, columns: Sequence[str]) -> Table:
    """Return a sheet's rows, of which the first is data, under names that are known by their places."""
    return replace(Table.from_sheet(replace(sheet, header=columns)), headed=False)


def _by_position(columns: Sequence[Sequence[str]]) -> list[str]:
    """Name the columns of a file that has no header. They are bob's until the whole file says otherwise."""
    kinds = "".join(map(_kind, columns))
    if len(kinds) == 2:
        first = "sample" if kinds[0] == "t" and not any(map(class_of, columns[0])) else "label"
        return ["score", "label"] if kinds[1] == "l" != kinds[0] else [first, "score"]
    layouts = {"tfl": "sample score label", "tlf": "sample label score", "ftt": "score gallery probe"}
    return layouts.get(kinds, "probe gallery score").split() if len(kinds) == 3 else BOB.get(len(kinds), [])


def _kind(cells: Sequence[str]) -> str:
    """Return l for labels, f for fractions, n for whole numbers and t for other text."""
    if all(map(class_of, cells)):
        return "l"
    return "f" if are_fractions(cells) else "n" if any(map(is_score, cells)) else "t"


def below_titles(sheet: Sheet) -> tuple[Sheet, list[Row], list[Row]]:
    """Return the sheet from its first row of data, its first rows of the usual length, and any titles."""
    rows = sheet.head()
    lengths = Counter(len(row.cells) for row in rows if any(map(is_score, row.cells)))
    if not lengths:
        start = f" It begins with {' '.join(rows[0].cells)[:100]!r}." if rows else ""
        raise InputError(f"{sheet.name} holds no scores.{start}")
    width = max(lengths, key=lambda length: (lengths[length], length))

    def is_title(cells: list[str]) -> bool:
        if cells == ["", "0"]:  # the header that pandas gives a series
            return True
        if len(cells) != width:
            return not is_score(cells[-1]) and not is_score(cells[0])
        return not any(is_score(cell) or cell[:1].isdigit() for cell in cells if cell)

    first = next((number for number, row in enumerate(rows) if not is_title(row.cells)), 0)
    usual = [row for row in rows if len(row.cells) == width and not is_title(row.cells)]
    return replace(sheet, skip=rows[first].line - 1), usual or rows[-1:], rows[:first]
