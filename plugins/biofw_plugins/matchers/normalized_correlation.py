from dataclasses import dataclass
from functools import lru_cache
from typing import ClassVar, Literal

import numpy as np

import biofw
from biofw import Array
from biofw_plugins.matchers.rows import as_rows

_SAFE = 1e30  # squared lengths up to this, and down to its inverse, have products that float32 can hold

_CACHED_BYTES = 256 << 10


@dataclass(frozen=True)
class NormalizedCorrelation:
    """Cosine of the angle between features.

    a . b / (|a| |b|), over features of any shape, whose means are not subtracted. It is invariant to each
    sample's gain, and a zero vector scores 0.
    """

    direction: ClassVar[Literal["distance", "similarity"]] = "similarity"
    releases_gil: ClassVar[bool] = True

    def compare(self, probes: Array, gallery: Array) -> Array:
        left, right = map(_Side, as_rows(probes, gallery))
        scores: Array = left.rows @ right.rows.T
        _scale(scores, left.scales, right.scales)
        # BLAS rounds a product by its place in the matrix, which would break ties between equal samples.
        left.repeat_for_copies(scores)
        right.repeat_for_copies(scores.T)
        return scores

    def compare_pairs(self, probes: Array, gallery: Array) -> Array:
        rows = np.arange(len(probes))
        return self.compare_listed(*as_rows(probes, gallery, paired=True), rows, rows)

    def compare_listed(self, probes: Array, gallery: Array, probe_rows: Array, gallery_rows: Array) -> Array:
        left, right = map(_Side, as_rows(probes, gallery))
        listed = probe_rows.astype(np.uint32), gallery_rows.astype(np.uint32)
        if len(gallery) < len(probes):  # the right side is read again for each band of the left
            left, right, listed = right, left, listed[::-1]
        cached = max(_CACHED_BYTES // max(left.rows[:1].nbytes, 1), len(right.rows) // 512, 1)
        shift, scores = cached.bit_length() - 1, np.empty(len(probe_rows), left.rows.dtype)
        down, across = (len(left.rows) >> shift) + 1, (len(right.rows) >> shift) + 1
        order = np.empty(len(scores), np.uint32)
        _by_tile(*listed, shift, across, np.zeros(down * across + 1, np.uint32), order)
        _cosines(left.rows, right.rows, left.scales, right.scales, *listed, order, scores)
        return scores


class _Side:
    """Rows, their inverse lengths, and a mark that equal rows share.

    Rows are scaled after the product, which is exact for features of small whole numbers.
    """

    def __init__(self, rows: Array) -> None:
        squares, marks = _measure(rows)
        if (extreme := (squares > _SAFE) | (squares < 1 / _SAFE)).any():
            _, exponents = np.frexp(np.abs(rows[extreme]).max(axis=1, keepdims=True, initial=0))
            rows = rows.copy()
            rows[extreme] = np.ldexp(rows[extreme], -exponents)
            squares, marks = _measure(rows)
        self.rows, self.marks = rows, marks
        self.scales = (np.where(squares == 0, 1, squares) ** -0.5).astype(rows.dtype)

    def repeat_for_copies(self, scores: Array) -> None:
        """Gives each copy of an earlier row that row's scores."""
        if np.diff(np.sort(self.marks)).all():
            return
        _, firsts, group = np.unique(self.marks, return_index=True, return_inverse=True)
        originals = firsts[group]
        copies = np.flatnonzero(originals != np.arange(len(originals)))
        copies = copies[(self.rows[copies] == self.rows[originals[copies]]).all(axis=1)]
        scores[copies] = scores[originals[copies]]


def _measure(rows: Array) -> tuple[Array, Array]:
    squares, marks = np.empty((2, len(rows)))
    _sum_up(rows, _mixture(rows.shape[1]), squares, marks)
    return squares, marks


@lru_cache(maxsize=8)
def _mixture(features: int) -> Array:
    return np.sin(np.arange(1.0, features + 1) ** 2)


@biofw.kernel(fastmath={"reassoc", "contract"})
def _sum_up(rows: Array, mixture: Array, squares: Array, marks: Array) -> None:
    for row in range(len(rows)):
        square = mark = 0.0
        for k in range(len(mixture)):
            value = np.float64(rows[row, k])
            square += value * value
            mark += value * mixture[k]
        squares[row], marks[row] = square, mark


@biofw.kernel()
def _by_tile(rows: Array, columns: Array, shift: int, across: int, starts: Array, order: Array) -> None:
    """Order listed pairs by their tile of the matrix, within which all features stay in the cache."""
    for pair in range(len(rows)):
        starts[(rows[pair] >> shift) * across + (columns[pair] >> shift) + 1] += 1
    for tile in range(len(starts) - 1):
        starts[tile + 1] += starts[tile]
    for pair in range(len(rows)):
        tile = (rows[pair] >> shift) * across + (columns[pair] >> shift)
        order[starts[tile]] = pair
        starts[tile] += 1


@biofw.kernel(fastmath={"reassoc", "contract"})
def _cosines(
    left: Array,
    right: Array,
    down: Array,
    across: Array,
    rows: Array,
    columns: Array,
    order: Array,
    out: Array,
) -> None:
    for pair in order:
        row, column, product = rows[pair], columns[pair], out.dtype.type(0)
        for k in range(left.shape[1]):
            product += left[row, k] * right[column, k]
        out[pair] = down[row] * across[column] * product


@biofw.kernel()
def _scale(scores: Array, down: Array, across: Array) -> None:
    for row in range(len(down)):
        scale = down[row]
        for column in range(len(across)):
            scores[row, column] *= scale * across[column]
