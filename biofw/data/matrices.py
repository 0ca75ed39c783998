"""A matrix of scores, which stands for a table with a row for each of its cells."""

import mmap
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from biofw.arrays import Array, Floats, Ints, equal_pairs, stretches
from biofw.data.text import Names, loose, shared_codes

_BAND_SCORES = 2**18


@dataclass(frozen=True)
class ScoreMatrix:
    """What a list format puts in `Table.matrix`. If it is large, it is read a band at a time."""

    scores: Array
    """(probes, gallery). It may be mapped from a file."""
    probes: Mapping[str, Names]
    """The columns that have a value for each probe, such as `probe` and `probe_subject`."""
    gallery: Mapping[str, Names]

    def columns(self) -> dict[str, Any]:
        """Return the table's columns, with a row for every score."""
        scores = np.asarray(self.scores, np.result_type(self.scores, np.float32)).ravel()
        return self._columns(scores, *np.indices(self.scores.shape, np.int32).reshape(2, -1))

    def outline(self) -> dict[str, Any] | None:
        """Return the same with only the genuine trials, and enough others to name every sample.

        Return None unless both sides have their subjects, and a name of its own for each sample.
        """
        sides = {"probe": self.probes, "gallery": self.gallery}
        for side, columns in sides.items():
            if {side, f"{side}_subject"} - columns.keys() or len(columns[side].values) < len(columns[side]):
                return None
        # Subjects that are spelt almost alike must meet too, to be refused.
        subjects = (columns[f"{side}_subject"] for side, columns in sides.items())
        row, column = equal_pairs(
            *shared_codes(*(it.respelt([*map(loose, it.values)]) for it in subjects))[1]
        )
        height, width = self.scores.shape
        cells = np.concatenate([row * width + column, np.arange(width), np.arange(height) * width])
        row, column = np.divmod(np.unique(cells), width)
        return self._columns(scores_at(self.scores, row, column), row, column)

    def _columns(self, scores: Floats, row: Ints, column: Ints) -> dict[str, Any]:
        sides = (self.probes, row), (self.gallery, column)
        named = {name: Names(it.values, it.codes[at]) for side, at in sides for name, it in side.items()}
        return {"score": scores, **named}


def bands(matrix: Array) -> Iterator[tuple[slice, slice, Floats]]:
    """Yield the rows, the columns and the numbers of each band, which runs as the matrix lies in memory.

    A file that is mapped to be read does not stay in memory.
    """
    is_by_columns, mapping = _is_by_columns(matrix), matrix
    while isinstance(mapping.base, np.ndarray):
        mapping = mapping.base
    lines, length = matrix.shape[:: -1 if is_by_columns else 1]
    for some in stretches(lines, _BAND_SCORES // length + 1):
        rows, columns = (slice(0, length), some) if is_by_columns else (some, slice(0, length))
        yield rows, columns, np.asarray(matrix[rows, columns], np.result_type(matrix, np.float32))
        if isinstance(mapping, np.memmap) and mapping.mode == "r" and hasattr(mmap, "MADV_DONTNEED"):
            cast(mmap.mmap, mapping.base).madvise(mmap.MADV_DONTNEED)


def scores_at(matrix: Array, row: Ints, column: Ints) -> Floats:
    """Return `matrix[row, column]`, a band at a time."""
    found = np.empty(len(row), np.result_type(matrix, np.float32))
    line = column if _is_by_columns(matrix) else row
    order = np.argsort(line, kind="stable")
    rising = line[order]
    for rows, columns, scores in bands(matrix):
        some = columns if _is_by_columns(matrix) else rows
        own = order[slice(*np.searchsorted(rising, [some.start, some.stop]))]
        found[own] = scores[row[own] - rows.start, column[own] - columns.start]
    return found


def _is_by_columns(matrix: Array) -> bool:
    return abs(matrix.strides[0]) < abs(matrix.strides[1])
