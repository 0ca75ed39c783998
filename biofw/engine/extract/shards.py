"""A few samples of one channel: all that a task needs to know about them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TypeVar

import numpy as np

from biofw.arrays import Array, Bools, Ints
from biofw.components.interfaces import Context
from biofw.components.seeding import derive_seed
from biofw.data.samples import Samples, Store
from biofw.data.text import Deferred

Item = TypeVar("Item")

_SHARDS = 32
_SHARD_SAMPLES = 16, 4096
_SHARD_BYTES = 8 << 20


@dataclass(frozen=True)
class Shard:
    """Some samples of one channel, with all that a task needs to read them and to name them."""

    rows: Ints
    """In the protocol's samples."""
    samples: Samples
    """Those rows alone, without their subjects."""
    channel: str
    seed: int

    @classmethod
    def of(cls, samples: Samples, channel: str, rows: Ints, seed: int) -> "Shard":
        """Return the shard of these rows."""

        def pick(column: Sequence[Item]) -> Sequence[Item]:
            return Deferred(len(rows), lambda: [column[row] for row in rows.tolist()])

        metadata = {name: pick(column) for name, column in samples.metadata.items()}
        store, lines = samples.channels[channel].select(rows), samples.lines and pick(samples.lines)
        few = Samples(pick(samples.names), (), {channel: store}, metadata, samples.origin, lines)
        return cls(np.asarray(rows), few, channel, seed)

    @property
    def store(self) -> Store:
        """The store of its channel."""
        return self.samples.channels[self.channel]

    def context(self, index: int, facts: Mapping[str, str] = {}) -> Context:
        """Return the context of one of its samples. The manifest's cells win over the reader's `facts`."""
        metadata = {name: column[index] for name, column in self.samples.metadata.items()}
        name = self.samples.names[index]
        return Context(name, self.channel, {**facts, **metadata}, derive_seed(self.seed, name))


def cut_shards(hashes: Array, read: Bools, sample_bytes: int, batch_size: int | None = None) -> list[Ints]:
    """Return the rows to read, in shards. They depend on the data alone, so each run finds them cached.

    A shard ends at a name whose hash, among `hashes`, says so. Adding or removing a sample then changes few
    shards. With a `batch_size`, shards hold whole batches instead.
    """
    size = int(np.clip(min(len(read) // _SHARDS, _SHARD_BYTES // max(sample_bytes, 1)), *_SHARD_SAMPLES))
    size = 1 << size.bit_length() - 1
    if batch_size:
        size, rows = max(size // batch_size, 1) * batch_size, np.flatnonzero(read)
        return [rows[start : start + size] for start in range(0, len(rows), size)]
    bounds = [0]
    for row in [*np.flatnonzero(hashes % (size // 2) == 0).tolist(), len(read)]:
        while row - bounds[-1] > 2 * size:
            bounds.append(bounds[-1] + size)
        if row - bounds[-1] >= size // 2 or row == len(read):
            bounds.append(row)
    every = (start + np.flatnonzero(read[start:stop]) for start, stop in pairwise(bounds))
    return sorted(filter(len, every), key=len, reverse=True)  # the small ones last, so workers end together
