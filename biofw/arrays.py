"""Array types for annotations, and the array helpers that several stages share."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Bools = NDArray[np.bool_]
Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]

CACHED_ITEMS = 2**15
"""So many of a long array's items stay in the processor's cache, with all that is worked out from them."""

_NUMPY_FLOATS = ("torch.float16", "torch.float32", "torch.float64")


@dataclass(frozen=True, eq=False)
class Ragged:
    """Arrays whose first axis varies in length, as a plugin with `variable_length=True` gets them.

    It has a length, and can be indexed and iterated like a list of arrays. A compiled loop can use its two
    fields instead: array i is `values[offsets[i] : offsets[i + 1]]`.
    """

    values: Array
    """All the arrays, joined along their first axis."""
    offsets: Ints
    """Where each array begins in `values`, and where the last one ends."""

    @classmethod
    def of(cls, arrays: Sequence[Array]) -> "Ragged":
        """Join arrays that agree in all but their first axis. An empty one may have any shape and type."""
        filled = [array for array in arrays if array.size] or [np.asarray(array[:0]) for array in arrays[:1]]
        lengths = [len(array) if array.size else 0 for array in arrays]
        return cls(np.concatenate(filled) if filled else np.empty(0), np.cumsum([0, *lengths]))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __iter__(self) -> Iterator[Array]:
        return (self.values[start:stop] for start, stop in pairwise(self.offsets.tolist()))

    @overload
    def __getitem__(self, index: int) -> Array: ...
    @overload
    def __getitem__(self, index: slice | Ints | list[int]) -> "Ragged": ...
    def __getitem__(self, index: Any) -> Any:
        starts, stops = self.offsets[:-1][index], self.offsets[1:][index]
        if np.ndim(starts) == 0:
            return self.values[starts:stops]
        positions, offsets = spans(starts, stops - starts)
        return Ragged(self.values[positions], offsets)

    def copy(self) -> "Ragged":
        """Return the same arrays in memory of their own."""
        return Ragged(self.values.copy(), self.offsets.copy())


Stack = Array | Ragged
"""An array for each of several samples: dense where they have one shape."""


def stack(arrays: Sequence[Array], ragged: bool) -> Stack:
    """Return a copy of some arrays as one: a `Ragged`, or else a dense array with a new first axis."""
    return Ragged.of(arrays) if ragged else np.array(arrays)


def from_tensor(value: Any) -> Any:
    """Return a PyTorch tensor of any type and device as an array, and all else as it is."""
    if not (hasattr(value, "detach") and hasattr(value, "is_floating_point")):
        return value
    is_unknown_to_numpy = value.is_floating_point() and str(value.dtype) not in _NUMPY_FLOATS
    return (value.float() if is_unknown_to_numpy else value).numpy(force=True)


def spans(starts: Ints, lengths: Ints) -> tuple[Ints, Ints]:
    """Return the positions in some spans, one span after another, and where each span begins among them."""
    offsets = np.concatenate([[0], np.cumsum(lengths)])
    return np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], lengths), offsets


def equal_runs(rising: Ints, wanted: Ints) -> tuple[Ints, Ints]:
    """Return where each wanted value begins among some sorted ones, and how many of them equal it."""
    starts = np.searchsorted(rising, wanted)
    return starts, np.searchsorted(rising, wanted, "right") - starts


def equal_pairs(left: Ints, right: Ints) -> tuple[Ints, Ints]:
    """Return `np.nonzero(np.equal.outer(left, right))`, without making that matrix."""
    order = np.argsort(right, kind="stable")
    starts, counts = equal_runs(right[order], left)
    return np.repeat(np.arange(len(left)), counts), order[spans(starts, counts)[0]]


def evenly(count: int, most: int) -> Ints:
    """Return up to `most` indices below `count`, evenly spaced from the first to the last."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.int64)


def fixed_shuffle(count: int) -> Ints:
    """Return the indices below `count` in an order without any pattern, which is the same in every run."""
    return np.random.default_rng(0).permutation(count)


def as_run(indices: Ints) -> Ints | slice:
    """Return consecutive indices as a slice, which needs no copy, and any others as they are."""
    consecutive = len(indices) > 0 and bool((np.diff(indices) == 1).all())
    return slice(indices[0], indices[-1] + 1) if consecutive else indices


def stretches(count: int, size: int) -> Iterator[slice]:
    """Yield the slices that cut `count` items into runs of `size`. The last may be shorter."""
    return (slice(start, start + size) for start in range(0, count, size))


def aligned_empty(shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
    """Return a new array that starts at a cache line, from which vectors load much sooner."""
    size = math.prod(shape) * dtype.itemsize
    spare = np.empty(size + 64, np.uint8)
    return spare[-spare.ctypes.data % 64 :][:size].view(dtype).reshape(shape)


def gathered(values: Array, indices: Ints, out: Array | None = None) -> Array:
    """Return `values[indices]` for two vectors, in half the time if the indices are many and narrow.

    The indices must be valid, since they are not checked. `out` may take their place in memory.
    """
    found = np.empty(len(indices), values.dtype) if out is None else out
    for at in stretches(len(found), CACHED_ITEMS):  # NumPy widens all the indices that it is given
        values.take(indices[at], out=found[at], mode="wrap")
    return found


def recoded(numbers: Ints, indices: Ints, out: Ints | None = None) -> Ints:
    """Do the same for whole numbers, but return `indices` itself if each number is its own index."""
    return indices if np.array_equal(numbers, np.arange(len(numbers))) else gathered(numbers, indices, out)


def equal_at(left: Ints, left_rows: Ints, right: Ints, right_rows: Ints) -> Bools:
    """Return `left[left_rows] == right[right_rows]`, in stretches that stay in the processor's cache."""
    equal = np.empty(len(left_rows), bool)
    for at in stretches(len(equal), CACHED_ITEMS):
        np.equal(gathered(left, left_rows[at]), gathered(right, right_rows[at]), out=equal[at])
    return equal
