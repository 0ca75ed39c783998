"""Cells and names as text: their order, their identity, and a column of them as codes."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, pairwise, repeat
from operator import lt
from typing import Any, TypeVar, overload
from unicodedata import normalize

import numpy as np
from xxhash import xxh3_64_intdigest

from biofw.arrays import CACHED_ITEMS, Array, Bools, Floats, Ints, gathered, recoded, stretches

Item = TypeVar("Item")

_DIGITS = re.compile(r"([0-9]{1,100})")
_WHOLE_NUMBER = re.compile(r"0*(0|[1-9][0-9]*)(?:[.,]0+)?")
_NUMBER = re.compile(r"[-+]?[0-9]{1,15}(\.[0-9]*)?([eE][-+][0-9]{1,2})?")
_MOST_UNUSED = 16  # for each row; with more unused codes, sorting is quicker than a table of them all
_STRAIGHT = str.maketrans("\u2018\u2019\u02bc\u00b4`\u201c\u201d", "'''''\"\"")


def natural_key(text: str) -> list[str | int]:
    """Return a key that sorts `s2` before `S10`. Text and numbers alternate, so any two compare."""
    parts: list[str | int] = _DIGITS.split(text.casefold())
    parts[1::2] = map(int, parts[1::2])
    return parts


def tidy(text: str) -> str:
    """Return text without outer spaces, and with its accents composed, as they are outside macOS."""
    return normalize("NFC", text.strip())


def tidied(cells: Sequence[str]) -> list[str]:
    """Return each cell as `tidy` does, but sooner."""
    return list(map(str.strip if all(map(str.isascii, cells)) else tidy, cells))


def loose(name: str) -> str:
    """Return one key for all the spellings that people, or spreadsheets, turn into each other.

    It ignores letter case, accents, curly quotes, spaces, and the zeros of `01` and `1.0`.
    """
    letters = normalize("NFKD", name.translate(_STRAIGHT)).casefold()
    key = "".join(letter for letter in letters if not (letter.isspace() or "\u0300" <= letter <= "\u036f"))
    return number[1] if (number := _WHOLE_NUMBER.fullmatch(key)) else key


def plain(cell: str) -> str:
    """Return tidy text, with a whole number in one form: `1.0`, `01` and `1E+00` are all `1`."""
    cell = tidy(cell)
    return str(int(float(cell))) if _NUMBER.fullmatch(cell) and float(cell).is_integer() else cell


def encode(cells: Sequence[str]) -> tuple[list[str], Ints]:
    """Return the distinct cells in order of first appearance, and each cell's index among them."""
    values = list(dict.fromkeys(cells))
    return values, _places(values, cells)


def _places(values: list[str], cells: Sequence[str]) -> Ints:
    index = dict(zip(values, range(len(values)), strict=True))
    return np.fromiter(map(index.__getitem__, cells), np.int64, len(cells))


def text_hashes(cells: Sequence[str]) -> Array:
    """Return a 64-bit hash of each text, which is the same in every process."""
    encoded = map(str.encode, cells, repeat("utf-8"), repeat("surrogatepass"))
    return np.fromiter(map(xxh3_64_intdigest, encoded), np.uint64, len(cells))


def normalise(header: str) -> str:
    """Return a column's name in its one form: `Light Angle` and `light-angle` are both `light_angle`."""
    return re.sub(r"[\W_]+", "_", normalize("NFKC", header).casefold()).strip("_")


def as_floats(values: Sequence[str]) -> Floats:
    """Return each text as a number, or as NaN if it is none."""

    def number(value: str) -> float:
        try:
            return float(value)
        except ValueError:
            return np.nan

    return np.fromiter(map(number, values), float, len(values))


@dataclass(frozen=True, eq=False)
class Deferred(Sequence[Item]):
    """A long column that is made only if one of its items is asked for. It is pickled as a list."""

    length: int
    make: Callable[[], Sequence[Item]]

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, row: Any) -> Any:
        return self._items[row]

    def __iter__(self) -> Iterator[Item]:
        return iter(self._items)

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (self._items,)

    @cached_property
    def _items(self) -> Sequence[Item]:
        return self.make()


@dataclass(frozen=True, eq=False)
class Names(Sequence[str]):
    """A column of text, in which row i holds `values[codes[i]]`."""

    values: list[str]
    """Distinct and sorted, so that nothing depends on the order of the rows."""
    codes: Ints
    """They may have only 32 bits, so widen them before you multiply."""

    @classmethod
    def of(cls, cells: Sequence[str]) -> "Names":
        """Encode a text for each row."""
        if isinstance(cells, Names):
            return cells[:]  # without the values that no row has
        if all(map(lt, cells, islice(cells, 1, None))):  # distinct and sorted already
            return cls(list(cells), np.arange(len(cells), dtype=np.int32))
        values = sorted(dict.fromkeys(cells))
        return cls(values, _places(values, cells).astype(np.int32))

    def __len__(self) -> int:
        return len(self.codes)

    def __iter__(self) -> Iterator[str]:
        return map(self.values.__getitem__, self.codes.tolist())

    @overload
    def __getitem__(self, row: int) -> str: ...
    @overload
    def __getitem__(self, row: slice | Ints | Bools) -> "Names": ...
    def __getitem__(self, row: Any) -> Any:
        if np.ndim(codes := self.codes[row]) == 0:
            return self.values[codes]
        used, places = renumbered(codes, np.int32)
        return Names([self.values[code] for code in used.tolist()], places)

    def respelt(self, values: Sequence[str]) -> "Names":
        """Return the column with each value replaced by its counterpart, which may merge some."""
        merged = Names.of(values)
        return Names(merged.values, recoded(merged.codes, self.codes))

    def at(self, rows: Ints) -> list[str]:
        """Return the text of some rows."""
        return list(map(self.values.__getitem__, self.codes[rows].tolist()))

    def equal_to(self, value: str) -> Bools:
        """Mark the rows that hold one value."""
        return self.where([it == value for it in self.values])

    def where(self, chosen: Sequence[bool] | Bools) -> Bools:
        """Mark the rows that hold the chosen values. `chosen` has an item for each value."""
        if (count := np.count_nonzero(marks := np.array(chosen, bool))) > 1:
            return gathered(marks, self.codes)
        return self.codes == int(marks.argmax()) if count else np.zeros(len(self), bool)


def shared_codes(*columns: Names) -> tuple[list[str], list[Ints]]:
    """Return the values of several columns as one sorted list, and each column's codes into that."""
    if columns and all(it.values == columns[0].values for it in columns[1:]):  # as in a list and its key
        return columns[0].values, [column.codes for column in columns]
    merged = Names.of([value for column in columns for value in column.values])
    starts = np.cumsum([0, *(len(column.values) for column in columns)])
    own = (merged.codes[start:stop] for start, stop in pairwise(starts))
    return merged.values, [recoded(codes, one.codes) for one, codes in zip(columns, own, strict=True)]


def combined(first: Ints, second: Ints, count: int) -> Ints:
    """Return one code for each pair of codes, of which the second are below `count`."""
    codes = np.multiply(first, count, dtype=np.int64)
    codes += second
    return codes


def first_rows(codes: Ints, count: int) -> Ints:
    """Return for each of `count` codes the first row that has it, or the number of rows if none has."""
    first = np.full(count, len(codes))
    first[codes[::-1]] = np.arange(len(codes))[::-1]
    return first


def renumbered(codes: Ints, dtype: type[np.integer] = np.intp) -> tuple[Ints, Ints]:
    """Return the distinct codes, and each row's place among them."""
    used = used_codes(codes)
    return used, places_among(used, codes, np.arange(len(used), dtype=dtype))


def used_codes(codes: Ints) -> Ints:
    """Return the distinct codes, in their order."""
    if (size := int(codes.max(initial=0)) + 1) > _MOST_UNUSED * len(codes):
        return np.unique(codes).astype(np.intp)
    used = np.zeros(size, bool)
    for number, at in enumerate(stretches(len(codes), CACHED_ITEMS), 1):
        used[codes[at].astype(np.intp, copy=False)] = True
        if number.bit_count() == 1 and used.all():  # a long list soon has them all
            break
    return np.flatnonzero(used)


def places_among(used: Ints, codes: Ints, places: Ints, out: Ints | None = None) -> Ints:
    """Return each code's item of `places`, which has one for each `used` code. It may be written to `out`."""
    if not len(used) or used[-1] >= _MOST_UNUSED * len(codes):
        return places[np.searchsorted(used, codes)]
    table = np.zeros(used[-1] + 1, places.dtype)
    table[used] = places
    return recoded(table, codes, out).astype(places.dtype, copy=False)
