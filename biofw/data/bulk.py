"""Parses and encodes long columns with polars, which is imported only here, and only when it is needed."""

from collections.abc import Callable
from itertools import chain
from typing import Any

import numpy as np

from biofw.arrays import Floats, Ints
from biofw.data.columns import FAILURES, Columns, are_fractions, has_meaning
from biofw.data.sheets import BLANKS, Sheet, may_be_thousands
from biofw.data.text import places_among, renumbered, used_codes
from biofw.data.unpacking import BLOCK_BYTES, blocks
from biofw.errors import InputError

_FEW_VALUES = 30
_FIRST_ROWS = 2**20


def is_series(cells: object) -> bool:
    """Tell whether a column is one that `parse` made."""
    return type(cells).__module__.startswith("polars")


def parse(sheet: Sheet) -> list[Any] | None:
    """Return the columns of `Sheet.cells`, but for padding, far faster. Return None if that is not certain.

    A column of many different fractions comes as numbers, and any other as a series: of whole numbers if the
    table has nothing else, of categories if it is long, and otherwise of text.
    """
    import polars as pl

    head = [row.cells for row in sheet.head()]
    kinds: list[Any] = []
    is_long, is_whole = len(sheet.utf8) > BLOCK_BYTES, all(map(str.isdecimal, chain.from_iterable(head)))
    for at, name in enumerate(sheet.header):
        cells = [row[at] for row in head if at < len(row)]
        names_things = has_meaning(name) and not Columns.of([name]).scores  # `1.10` is not `1.1`
        is_numeric = are_fractions(cells) and len(set(cells)) > _FEW_VALUES and not names_things
        kinds.append(pl.Float64 if is_numeric else _categories() if is_long else pl.String)
    if not head:
        return None
    parts: list[list[Any]] = [[] for _ in kinds]
    for number, block in enumerate(blocks(sheet.utf8, BLOCK_BYTES, BLOCK_BYTES)):
        skip = 0 if number else sheet.skip
        if is_whole and (frame := _whole_numbers(block, sheet, skip)) is not None:
            casts = frame
        elif (frame := _parse_block(block, sheet, skip)) is not None:
            casts = frame.cast(dict(zip(frame.columns, kinds, strict=True)), strict=False)
        else:
            return None
        for column, cast, part in zip(frame, casts, parts, strict=True):
            # Numbers that are spelt otherwise stay text, for `numbers` to read or to refuse.
            part.append(cast if cast.null_count() == column.null_count() else column)
    columns = []
    while parts:  # each is freed as soon as it is joined
        part = parts.pop(0)
        if len({one.dtype for one in part}) > 1:
            part = [one.cast(pl.String) for one in part]
        joined = pl.concat(part, rechunk=False)
        columns.append(joined.to_numpy() if joined.dtype == pl.Float64 else joined)
    return columns


def _categories() -> Any:
    import polars as pl

    return pl.Categorical(pl.Categories.random())


def _read(text: bytes, sheet: Sheet, skip: int, kind: Any) -> Any:
    import polars as pl

    schema = {str(number): kind for number in range(len(sheet.header))}
    try:
        return pl.read_csv(text, has_header=False, separator=sheet.delimiter, skip_lines=skip, schema=schema)
    except pl.exceptions.PolarsError:
        return None


def _whole_numbers(text: bytes, sheet: Sheet, skip: int) -> Any:
    """Read cells as numbers if that loses nothing. Any other spelling, such as `007`, takes more bytes."""
    import polars as pl

    text = text.split(b"\n", skip)[-1]
    if (frame := _read(text, sheet, 0, pl.Int32)) is None or any(it.has_nulls() for it in frame):
        return None
    size = 2 * frame.height * frame.width - (not text.endswith(b"\n"))
    for chunk in (chunk.to_numpy() for column in frame for chunk in column.get_chunks()):
        size += sum(np.count_nonzero(chunk >= 10**at) for at in range(1, len(str(chunk.max(initial=0)))))
    return frame if size == len(text) or size == len(text) - text.count(b"\r\n") else None


def _parse_block(text: bytes, sheet: Sheet, skip: int) -> Any:
    import polars as pl

    spaced, quoted = sheet.delimiter == BLANKS, b'"' in text
    has_bare_returns = b"\r" in text and text.count(b"\r") != text.count(b"\r\n")
    if has_bare_returns or (spaced and b"\t" in text) or (quoted and b' "' in text):
        return None
    if (frame := _read(text, sheet, skip, pl.String)) is None:
        return None
    if quoted and frame.height != text.count(b"\n") + (not text.endswith(b"\n")) - skip:
        return None
    first = frame.to_series()
    if (
        first.has_nulls()
        or b"#" in text
        or ((b" " in text or b"\t" in text or quoted) and str(first.min()) < "!")
    ):
        frame = frame.filter(pl.any_horizontal(pl.all().str.contains(r"\S")))
        if frame.to_series().str.contains(r"^\s*#").any():
            return None
    return None if spaced and any(column.has_nulls() for column in frame) else frame


def encode(cells: Any) -> tuple[Any, Ints]:
    """Return the distinct values of a series or a vector, and each row's index among them."""
    if isinstance(cells, np.ndarray):
        if cells.dtype.kind in "biu" and len(cells) and 0 <= cells.min() <= cells.max() < max(len(cells), 2):
            used, codes = renumbered(cells.view(np.uint8) if cells.dtype == bool else cells, np.int32)
            return used.astype(cells.dtype), codes
        return np.unique(cells, return_inverse=True)
    import polars as pl

    is_whole = cells.dtype == pl.Int32 and not cells.has_nulls() and (cells.min() or 0) >= 0
    if not is_whole and not isinstance(cells.dtype, pl.Categorical):
        cells = cells.cast(pl.String).cast(_categories())
    cells = cells.fill_null("") if cells.has_nulls() else cells
    used = used_codes(codes := cells.to_physical().to_numpy(writable=True).view(np.int32))
    if is_whole:
        values = pl.Series(used).cast(pl.String)
    else:  # the first rows of a long list mostly hold every value
        distinct = few if len(few := cells.head(_FIRST_ROWS).unique()) == len(used) else cells.unique()
        values = distinct[distinct.to_physical().arg_sort()].cast(pl.String)
    order = values.arg_sort().to_numpy()
    return values[order].to_list(), places_among(used, codes, np.argsort(order).astype(np.int32), codes)


def text(cells: Any) -> list[str]:
    """Return a series as text without outer spaces."""
    return list(map(str.strip, cells.cast(str).fill_null("").to_list()))


def numbers(column: Any, delimiter: str, error: Callable[[int, str], InputError]) -> Floats:
    """Return text as numbers, also as spreadsheets and other languages write them, with NaN for failures."""
    import polars as pl

    cells = column.cast(pl.String) if is_series(column) else pl.Series(list(column), dtype=pl.String)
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
