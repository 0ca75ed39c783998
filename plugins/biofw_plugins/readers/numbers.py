import re
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np

from biofw import AcquisitionError, Array, InputError, Row, check_limit, read_sheet
from biofw_plugins.readers.limits import MAX_NUMBERS_BYTES

_MOST_LINES_ABOVE = 10
_PLAIN = re.compile(rb"[-+.0-9eE \t\r\n]*")


@dataclass(frozen=True)
class Numbers:
    """Numbers as text: a row for each point, and a column for each of its values.

    They may be apart by spaces, tabs, commas or semicolons. A title, a header, comments, and a first line
    that counts the rows are left out. A single row or column is a vector.
    """

    suffixes: ClassVar = (".txt", ".csv", ".tsv", ".svc", ".xyt")
    modality: ClassVar = "series"
    precedence: ClassVar = -2
    cache: ClassVar[bool] = True

    def read(self, path: Path, content: bytes) -> Array:
        check_limit(len(content), MAX_NUMBERS_BYTES, "bytes")
        rows = _plain_rows(content) if _PLAIN.fullmatch(content) else _saved_rows(path)
        if len(rows) > 1 and len(rows[0].cells) == 1 < len(rows[1].cells):
            (line, (count,)), *rows = rows
            if not count.isdecimal() or int(count) != len(rows):
                raise InputError(f"line {line} counts {count[:20]} rows, but {len(rows):,} follow")
        if not rows:
            raise AcquisitionError("It holds no numbers.")
        try:
            values = np.array([row.cells for row in rows], np.float64)
        except ValueError:
            raise InputError(_first_fault(rows)) from None
        return values.ravel() if 1 in values.shape else values


def _plain_rows(content: bytes) -> list[Row]:
    """Numbers and blanks have only one reading, which is several times as quick as a sheet's."""
    lines = enumerate(content.decode().splitlines(), 1)
    return [Row(number, cells) for number, line in lines if (cells := line.split())]


def _saved_rows(path: Path) -> list[Row]:
    sheet = read_sheet(path).without_header()
    rows = list(sheet.rows())
    # Beside decimal points, or in quotes between commas, a comma may as well mark thousands.
    numeric = (cell for row in rows for cell in row.cells if _is_number(cell))
    if sheet.delimiter != "," and not any("." in cell for cell in numeric):
        rows = [Row(line, [cell.replace(",", ".") for cell in cells]) for line, cells in rows]
    above = (at for at, row in enumerate(rows[: _MOST_LINES_ABOVE + 1]) if _is_data(row.cells))
    if (start := next(above, None)) is None and rows:
        raise InputError(f"it is no table of numbers: it begins with {' '.join(rows[0].cells)[:60]!r}")
    return rows[start:]


def _is_data(cells: list[str]) -> bool:
    """Even a faulty row of data is no title, and must not be left out as one."""
    numbers = [_is_number(cell.replace(",", ".")) for cell in cells if cell]
    return numbers[0] or 2 * sum(numbers) > len(numbers)


def _is_number(cell: str) -> bool:
    try:
        float(cell)
    except ValueError:
        return False
    return True


def _first_fault(rows: list[Row]) -> str:
    width = len(rows[0].cells)
    line, cells = next(row for row in rows if len(row.cells) != width or not all(map(_is_number, row.cells)))
    if (word := next((cell for cell in cells if not _is_number(cell)), None)) is not None:
        return f"on line {line}, {word[:60]!r} is not a number"
    return f"line {line} has {len(cells)} values, and line {rows[0].line} has {width}"
