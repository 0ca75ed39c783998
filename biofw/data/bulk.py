"""Parses and encodes long columns with polars, which is imported only here, and only when it is needed."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np

from biofw.arrays import Floats, Ints
from biofw.data.sheets import BLANKS, Sheet, may_be_thousands
from biofw.errors import InputError

FAILURES = ("", "nan", "-nan", "na", "n/a", "#n/a", "<na>", "null", "none")
"""The spellings of a comparison that gave no score."""
_NUMBER = re.compile(r"[-+\N{MINUS SIGN}]?(\d*[.,]?\d[\d.,]*(e[-+]?\d+)?|inf(inity)?)", re.IGNORECASE)


def is_score(cell: str) -> bool:
    """Tell whether a cell holds a number, in any of the ways that people write one, or a failure."""
    return bool(_NUMBER.fullmatch(cell)) or (cell != "" and cell.lower() in FAILURES)


def is_series(cells: object) -> bool:
    """Tell whether a column is one that `parse` made."""
    return type(cells).__module__.startswith("polars")


def parse(sheet: Sheet) -> list[Any] | None:
    """Return the cells of `Sheet.cells`, but for padding, far faster. Return None if that is not certain."""
    import polars as pl

    text, spaced = sheet.utf8, sheet.delimiter == BLANKS
    quoted = b'"' in text
    has_bare_returns = b"\r" in text and text.count(b"\r") != text.count(b"\r\n")
    if has_bare_returns or (spaced and b"\t" in text) or (quoted and b' "' in text):
        return None
    schema = {str(number): pl.String for number in range(len(sheet.header))}
    try:
        frame = pl.read_csv(
            text, has_header=False, separator=sheet.delimiter, skip_lines=sheet.skip, schema=schema
        )
    except pl.exceptions.PolarsError:
        return None
    if quoted and frame.height != sheet.line_count():
        return None
    if not frame.to_series().str.contains(r"^[^\s#]").fill_null(False).all():
        frame = frame.filter(pl.any_horizontal(pl.all().str.contains(r"\S")))
        if frame.to_series().str.contains(r"^\s*#").any():
            return None
    return None if spaced and any(column.has_nulls() for column in frame) else list(frame)


def encode(cells: Any) -> tuple[Any, Ints]:
    """Return the distinct values of a series or a vector, and each row's index among them."""
    if isinstance(cells, np.ndarray):
        values = np.unique([cells.all(), cells.any()] if cells.dtype == bool and len(cells) else cells)
        return values, np.searchsorted(values, cells)
    import polars as pl

    cells = cells.fill_null("")
    values = cells.unique().sort()
    return values.to_list(), cells.cast(pl.Enum(values)).to_physical().to_numpy().astype(np.intp)


def numbers(column: Any, delimiter: str, error: Callable[[int, str], InputError]) -> Floats:
    """Return text as numbers, also as spreadsheets and other languages write them, with NaN for failures."""
    import polars as pl

    cells = column if is_series(column) else pl.Series(list(column), dtype=pl.String)
    found = cells.cast(pl.Float64, strict=False)
    if found.null_count() > cells.null_count():
        cells = cells.fill_null("").str.strip_chars()
        commas = cells.str.contains(",", literal=True).arg_true()
        if len(commas) and (
            cells.str.contains(".", literal=True).any() or may_be_thousands(cells[commas], delimiter)
        ):
            raise error(
                commas[0],
                f"the comma in {cells[commas[0]][:60]!r} may mark decimals or thousands. "
                "Save the scores with decimal points and no other marks.",
            )
        found = cells.str.replace_many({",": ".", "\N{MINUS SIGN}": "-"}).cast(pl.Float64, strict=False)
        unread = found.is_null().arg_true()
        if len(wrong := unread.filter(~cells[unread].str.to_lowercase().is_in(FAILURES))):
            raise error(wrong[0], f"the score {cells[wrong[0]][:60]!r} is not a number. A failure is NaN.")
    return np.asarray(found.to_numpy())
