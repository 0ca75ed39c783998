"""The features of many samples, held in the chunks that they were computed in."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import xxhash

from biofw.arrays import Array, Bools, Ints, Ragged, Stack, aligned_empty, as_run, spans

Shape = tuple[int, ...]

_BLOCK_BYTES = 32 << 20


@dataclass(frozen=True)
class Spooled:
    """An array in a folder that a cluster shares, which travels as its path."""

    path: Path
    shape: Shape
    dtype: np.dtype[np.generic]

    def __getitem__(self, rows: Ints | slice) -> Array:
        return np.asarray(np.load(self.path, mmap_mode="r")[rows])


Keep = Callable[[Array], Array | Spooled]
"""What a task does with an array, so that later tasks can read it."""


class Chunk(NamedTuple):
    """The features that one task made."""

    rows: Ints
    """The samples, by their rows in the protocol."""
    values: Array | Spooled
    """A dense stack or, with `offsets`, the values of a `Ragged`."""
    offsets: Ints | None = None

    @classmethod
    def of(cls, rows: Ints, features: Stack, keep: Keep) -> "Chunk":
        """Keep a stack of features, which has an array for each of `rows`."""
        if isinstance(features, Ragged):
            return cls(rows, keep(features.values), features.offsets)
        return cls(rows, keep(features))

    def arrays(self) -> dict[str, Array]:
        """Return the features as the cache holds them."""
        return {"values": self.values[:]} | ({} if self.offsets is None else {"offsets": self.offsets})

    def shapes(self) -> Iterator[tuple[Shape, int]]:
        """Yield each shape that a sample's features have, with a row that has it."""
        if self.offsets is None:
            yield self.values.shape[1:], int(self.rows[0])
            return
        for length, first in zip(*np.unique(np.diff(self.offsets), return_index=True), strict=True):
            yield (int(length), *self.values.shape[1:]), int(self.rows[first])

    def copy_to(self, out: Array, positions: Ints) -> None:
        """Write the dense features at these positions in the chunk to `out`."""
        values = self.values
        is_alike = values.dtype == out.dtype and values.shape[1:] == out.shape[1:]
        if is_alike and isinstance(values, np.ndarray) and values.flags.c_contiguous:
            values.take(positions, axis=0, out=out, mode="wrap")  # in this mode, with no copy in between
        else:
            out[:] = self.take(positions)

    def take(self, positions: Ints) -> Stack:
        """Return the features at these positions in the chunk."""
        if self.offsets is None:
            return self.values[as_run(positions)]
        starts = self.offsets[positions]
        places, offsets = spans(starts, self.offsets[positions + 1] - starts)
        return Ragged(self.values[as_run(places)], offsets)


class Features:
    """The features of those of a protocol's samples that were acquired, by their rows."""

    def __init__(self, samples: int, chunks: Sequence[Chunk], cacheable: bool, seconds: float = 0.0) -> None:
        self.cacheable = cacheable
        """Whether every step so far declares `cache`."""
        self.seconds = seconds
        """How long the projectors so far take for one sample."""
        self.derived: dict[Any, Any] = {}
        """The pooled templates and the models that were made of these features, so that each is made once."""
        self._chunks = [chunk for chunk in chunks if len(chunk.rows)]
        self._chunk_of = np.full(samples, -1, np.int32)
        self._position = np.zeros(samples, np.int32)
        for index, chunk in enumerate(self._chunks):
            self._chunk_of[chunk.rows] = index
            self._position[chunk.rows] = np.arange(len(chunk.rows))
        self.shapes: dict[Shape, int] = {}
        """Each shape that a sample's features have, with a row that has it."""
        for shape, row in (found for chunk in self._chunks for found in chunk.shapes()):
            self.shapes.setdefault(shape, row)
        self.dtype = np.result_type(bool, *{it.values.dtype for it in self._chunks if all(it.values.shape)})
        values = sum(int(np.prod(chunk.values.shape)) for chunk in self._chunks)
        count = sum(len(chunk.rows) for chunk in self._chunks)
        self.sample_bytes = max(values * self.dtype.itemsize // max(count, 1), 1)
        """The mean size of one sample's features."""

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"derived": {}}  # a worker needs only what its scorer holds

    @property
    def shape(self) -> Shape:
        """The shape of one sample's dense features, or () if no sample was acquired."""
        return next(iter(self.shapes), ())

    @cached_property
    def key(self) -> str | None:
        """A digest of the features themselves, or None if what is made of them must not be cached."""
        if not self.cacheable:
            return None
        digest = xxhash.xxh3_128(f"{self.dtype}{self.shapes}".encode())
        for array in (part for chunk in self._chunks for part in (chunk.rows, *chunk.arrays().values())):
            digest.update(np.ascontiguousarray(array).reshape(-1).data)
        return digest.hexdigest()

    def block_samples(self, most: int) -> int:
        """Return how many samples' features are small enough to copy at once, but no more than `most`."""
        return min(most, max(1, _BLOCK_BYTES // self.sample_bytes))

    def has(self, rows: Ints) -> Bools:
        """Mark the rows that have features."""
        return self._chunk_of[rows] >= 0

    def take(self, rows: Ints, ragged: bool = False) -> Stack:
        """Return these rows' features in new memory, which a plugin may do with as it likes."""
        chunks, positions = self._chunk_of[rows], self._position[rows]
        taken: Any = [None] * len(rows) if ragged else aligned_empty((len(rows), *self.shape), self.dtype)
        if not ragged and len(rows) and (chunks == chunks[0]).all():
            self._chunks[chunks[0]].copy_to(taken, positions)
            return np.asarray(taken)
        order = np.argsort(chunks, kind="stable")
        for places in np.split(order, np.flatnonzero(np.diff(chunks[order])) + 1) if len(rows) else ():
            chunk, own = self._chunks[chunks[places[0]]], positions[places]
            if ragged:
                for place, array in zip(places.tolist(), chunk.take(own), strict=True):
                    taken[place] = array
            elif isinstance(run := as_run(places), slice):
                chunk.copy_to(taken[run], own)
            else:
                taken[run] = chunk.take(own)
        if not ragged:
            return np.asarray(taken)
        joined = Ragged.of(taken)
        trailing = next((shape[1:] for shape in self.shapes if all(shape)), joined.values.shape[1:])
        # Features that are all empty take the shape of the others.
        values = joined.values.reshape(joined.offsets[-1], *trailing)
        return Ragged(values.astype(self.dtype, copy=False), joined.offsets)
