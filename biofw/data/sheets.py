"""The one reader of manifests, pair lists and score files, in the forms in which people save them."""

import csv
import io
import os
import re
from _csv import Reader
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import chain, filterfalse, islice
from pathlib import Path
from typing import Any, NamedTuple

from biofw.data.columns import class_of, is_score
from biofw.data.text import normalise
from biofw.data.unpacking import Text, blocks, read_text
from biofw.errors import InputError, counted

HEAD_LINES = 100
"""The lines in which the header and the delimiter are looked for."""
BLANKS = " "
"""The delimiter that stands for any run of spaces and tabs."""

_DELIMITERS = ("\t", ";", ",", "|")
_NUMBER = re.compile(r"[-+]?\d+([.,]\d+)?([eE][-+]?\d+)?")
_NO_VALUE = re.compile(r"#[^,]*|<?n/?a>?|nan|none|null|-*", re.IGNORECASE)
_GROUPED_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


class Row(NamedTuple):
    """The cells of one row, and the number of the line on which it begins."""

    line: int
    cells: list[str]


@dataclass(frozen=True)
class Sheet:
    """A file's text, and how it is laid out."""

    name: str
    utf8: Text
    delimiter: str = BLANKS
    header: Sequence[str] = ()
    skip: int = 0
    """The lines above the first row of data."""

    def error(self, line: int, problem: str) -> InputError:
        """Return the error for a problem on one line."""
        return InputError(f"{self.name}, line {line}: {problem}")

    def holds(self, part: bytes) -> bool:
        """Tell whether some bytes of one line stand anywhere in the text."""
        return any(part in block for block in blocks(self.utf8))

    def line_count(self) -> int:
        """Count the lines from the first row of data on."""
        return sum(block.count(b"\n") for block in blocks(self.utf8)) + (self.utf8[-1:] != b"\n") - self.skip

    def lines(self) -> Iterator[str]:
        """Yield the lines, from the first row of data on."""
        texts = (io.TextIOWrapper(io.BytesIO(block), "utf-8", newline=None) for block in blocks(self.utf8))
        return islice(chain.from_iterable(texts), self.skip, None)

    def rows(self) -> Iterator[Row]:
        """Yield the rows that hold anything, without comments and without the empty cells at their ends."""
        reader = _reader(self.lines(), self.delimiter)
        line = self.skip + 1
        try:
            for raw in reader:
                cells = list(map(str.strip, raw))
                while cells and not cells[-1] and (self.delimiter != BLANKS or not any(cells)):
                    cells.pop()
                if cells and not (cells[0][:1] == "#" and self._is_comment(cells)):
                    yield Row(line, cells)
                line = self.skip + reader.line_num + 1
        except csv.Error as error:
            raise self.error(line, f"a quotation mark is unclosed, or a cell too long ({error}).") from None

    def head(self, rows: int = HEAD_LINES) -> list[Row]:
        """Return the first few of `rows()`."""
        return list(islice(self.rows(), rows))

    def _is_comment(self, cells: list[str]) -> bool:
        # A subject may be called "#1", and a score "#N/A": no such row may vanish.
        if len(cells) == 1 or self.delimiter == BLANKS:
            return not re.fullmatch(r"#(\d+|[A-Z/0]+[!?]|N/A)", cells[0])
        return cells[0].startswith("# ") and len(cells) != len(self.header)

    def with_header(self, is_header: Callable[[list[str]], object]) -> "Sheet | None":
        """Return the sheet below the header whose normalised names satisfy `is_header`, if any do."""
        candidates = [
            replace(self, delimiter=delimiter, header=names, skip=number)
            for number, line in enumerate(islice(self.lines(), HEAD_LINES), 1)
            for delimiter in _possible_delimiters(line)
            if is_header(names := [normalise(cell) for cell in _split(line.lstrip("# "), delimiter)])
        ]
        # A title may hold a column's name too, but the header has more cells, and is no run of words.
        best = max(
            candidates, key=lambda it: (it.delimiter != BLANKS, sum(map(bool, it.header))), default=None
        )
        if best and (twice := [name for name in best.header if name and best.header.count(name) > 1]):
            raise self.error(best.skip, f"two columns are called {twice[0]!r}. Rename one of them.")
        return best

    def without_header(self, fewest_cells: int = 2) -> "Sheet":
        """Return the sheet with the delimiter that most lines hold. Decimal commas do not count."""
        lines = [line.strip() for line in islice(self.lines(), HEAD_LINES)]
        lines = [line for line in lines if line and not line.startswith("#")]

        def separates(mark: str, line: str) -> bool:
            words = _split(line, BLANKS)
            if mark == "," and len(words) >= fewest_cells:
                return any("," in word and not _NUMBER.fullmatch(word) for word in words)
            return mark in line

        usual = (mark for mark in _DELIMITERS if 2 * sum(separates(mark, it) for it in lines) > len(lines))
        return replace(self, delimiter=next(usual, BLANKS))

    def with_columns(self, names: Sequence[str]) -> "Sheet":
        """Return the sheet with these names for its columns, from the first row that fits them.

        An empty name skips a column. Above that row there may be titles, or a header with other names.
        """
        delimiters = dict.fromkeys([self.without_header(len(names)).delimiter, *_DELIMITERS, BLANKS])
        for sheet in (replace(self, delimiter=delimiter, header=names) for delimiter in delimiters):
            with suppress(InputError):  # a quotation mark may be unclosed under another delimiter
                rows = sheet.head()
                fitting = [row for row in rows if len(row.cells) == len(names)]
                if fitting and (2 * len(fitting) >= len(rows) or fitting[1:2] == rows[-1:]):
                    first = fitting[
                        len(fitting) > 1 and _is_header(names, fitting[0].cells, fitting[1].cells)
                    ]
                    return replace(sheet, skip=first.line - 1)
        raise InputError(f"{self.name} does not have {counted(len(names), 'column')}. {self.beginning()}")

    def beginning(self) -> str:
        """Show the first few lines, for a message."""
        lines = islice(filter(None, map(str.strip, replace(self, skip=0).lines())), 3)
        shown = "".join(f"\n    {line[:100]!r}" for line in lines)
        return f"It begins with:{shown}" if shown else "It is empty."

    def cells(self, width: int) -> tuple[list[list[str]], list[int]]:
        """Return the first `width` columns, with short rows filled up, and each row's line."""
        flat: list[str] = []
        lines = []
        for line, cells in self.rows():
            if len(cells) > width:
                raise self.error(
                    line,
                    f"{len(cells)} cells where {width} are expected; the last is {cells[-1][:60]!r}. "
                    f"Put quotation marks around a value that holds {self.delimiter!r}.",
                )
            flat += cells
            if len(cells) < width:
                if self.delimiter == BLANKS:  # there is no telling which cell is missing
                    raise self.error(line, f"{' '.join(cells)[:100]!r} has fewer than {width} values.")
                flat += [""] * (width - len(cells))
            lines.append(line)
        return [flat[column::width] for column in range(width)], lines


_in_use: dict[Path, Sheet | None] = {}
"""The files that are being read, so that formats which look at one do not each unpack it again."""


def read_sheet(path: str | os.PathLike[str]) -> Sheet:
    """Read a text file of any usual encoding, which may be packed. Its layout is still to be found."""
    return _in_use.get(Path(path)) or Sheet(str(path), read_text(Path(path)))


@contextmanager
def in_use(path: Path, sheet: Sheet | None) -> Iterator[None]:
    """Have `read_sheet` give this sheet for the path, within the block."""
    _in_use[path] = sheet
    try:
        yield
    finally:
        _in_use.pop(path, None)


def with_decimal_points(cells: list[str], delimiter: str) -> list[str]:
    """Return a column of numbers with points for its decimal commas, and any other column as it is."""
    if not _NUMBER.fullmatch(next(filterfalse(_NO_VALUE.fullmatch, cells), "")):
        return cells
    values = set(cells)
    with_comma = [value for value in values if "," in value]
    if not with_comma or may_be_thousands(with_comma, delimiter):
        return cells
    if not all(map(_NO_VALUE.fullmatch, filterfalse(_NUMBER.fullmatch, values))):
        return cells
    return [cell.replace(",", ".") for cell in cells]


def may_be_thousands(with_comma: Iterable[str], delimiter: str) -> bool:
    """Tell whether all cells are like `1,234`. Beside semicolons, a comma is always decimal."""
    return delimiter != ";" and all(map(_GROUPED_THOUSANDS.fullmatch, with_comma))


def _is_header(names: Sequence[str], first: Sequence[str], second: Sequence[str]) -> bool:
    """A header has a word where the next row has a number or a label, or else the columns' own names."""
    for name, one, two in zip(names, first, second, strict=True):
        test: Any = {"score": is_score, "label": class_of}.get(name)
        if (test and test(two) and one and not test(one)) or "" != name == normalise(one) != normalise(two):
            return True
    return False


def _possible_delimiters(header: str) -> list[str]:
    """In `Subject Code,File Name`, the spaces are within the names."""
    marks = [mark for mark in _DELIMITERS if mark in header]
    return [*marks, BLANKS] if marks in ([], ["\t"]) else marks


def _reader(lines: Iterable[str], delimiter: str) -> Reader:
    if delimiter == BLANKS:
        lines = (line.replace("\t", " ").rstrip(" \n") + "\n" for line in lines)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)


def _split(line: str, delimiter: str) -> list[str]:
    try:
        return next(_reader([line.strip("\n ")], delimiter))
    except csv.Error:
        return []
