"""A column of text as its distinct values and a code for each row, with no Python object for a row."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, overload

import numpy as np

from biofw.arrays import Bools, Ints
from biofw.data.text import encode


@dataclass(frozen=True, eq=False)
class Names(Sequence[str]):
    """A column of text, in which row i holds `values[codes[i]]`."""

    values: list[str]
    """Distinct and sorted, so that nothing depends on the order of the rows."""
    codes: Ints

    @classmethod
    def of(cls, cells: Sequence[str]) -> "Names":
        """Encode a text for each row."""
        values, codes = encode(cells)
        order = sorted(range(len(values)), key=values.__getitem__)
        return cls([values[place] for place in order], np.argsort(order).astype(np.intp)[codes])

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
        used, places = renumbered(codes)
        return Names([self.values[code] for code in used.tolist()], places)

    def respelt(self, values: Sequence[str]) -> "Names":
        """Return the column with each value replaced by its counterpart, which may merge some."""
        merged = Names.of(values)
        is_as_before = merged.values == values
        return Names(merged.values, self.codes if is_as_before else merged.codes[self.codes])

    def at(self, rows: Ints) -> list[str]:
        """Return the text of some rows."""
        return list(map(self.values.__getitem__, self.codes[rows].tolist()))

    def where(self, chosen: Sequence[bool]) -> Bools:
        """Mark the rows that hold the chosen values. `chosen` has an item for each value."""
        return np.array(chosen, bool)[self.codes]


def shared_codes(*columns: Names) -> tuple[list[str], list[Ints]]:
    """Return the values of several columns as one sorted list, and each column's codes into that."""
    merged = Names.of([value for column in columns for value in column.values])
    starts = np.cumsum([0, *(len(column.values) for column in columns)])
    return merged.values, [merged.codes[at:][one.codes] for at, one in zip(starts, columns, strict=False)]


def first_rows(codes: Ints, count: int) -> Ints:
    """Return for each of `count` codes the first row that has it, or the number of rows if none has."""
    first = np.full(count, len(codes))
    first[codes[::-1]] = np.arange(len(codes))[::-1]
    return first


def renumbered(codes: Ints, dtype: type[np.integer] = np.intp) -> tuple[Ints, Ints]:
    """Return the distinct codes, and each row's place among them. Counting is far quicker than sorting."""
    used = np.bincount(codes) > 0
    return np.flatnonzero(used), (used.cumsum() - 1).astype(dtype)[codes]
