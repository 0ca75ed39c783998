"""What a worker is given to extract, and what it returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from biofw.arrays import Array, Bools
from biofw.components.interfaces import Context
from biofw.engine.extract.shards import Shard
from biofw.engine.extract.step_runner import (
    Value,
)
from biofw.engine.features import Chunk

READING = np.dtype([("digest", np.uint64), ("brightest", np.float32), ("scale", np.uint8)])
"""What is kept of each sample as it was read. Its digest is equal for equal samples, and 0 without one."""


class Task(NamedTuple):
    """One shard, and what is to be done with it."""

    shard: Shard
    wanted: Sequence[Bools]
    """For each chain, which of the shard's samples it wants."""
    audited: Sequence[Bools]
    """For each chain, the samples to compute even if they are in the cache, to see that it is right."""


@dataclass(frozen=True)
class ChainOutput:
    """What one chain made of a shard."""

    chunk: Chunk
    failures: Mapping[int, str]
    """The reason for each failed sample, by its row in the protocol."""
    to_store: tuple[str, dict[str, Array]] | None = None
    """The key of the cache entry to write, and its arrays but for the features, if one is worth writing."""
    stale: bool = False
    """Whether it came from the cache, and differs from what the steps give now."""


class Prepared(NamedTuple):
    """A chain's samples as they are before its steps on batches or a device, by their index in the shard."""

    values: dict[int, Value]
    contexts: Mapping[int, Context]
    key: str | None
    entry: dict[str, Array] | None
    """What the cache holds under that key. If it has any, `values` are only those to audit."""
    seconds: float


@dataclass(frozen=True)
class TaskResult:
    """All that was found in one shard."""

    readings: Array
    """A `READING` for each sample."""
    outputs: Sequence[ChainOutput | Prepared]
    unreadable: Mapping[int, str] = field(default_factory=dict)
    """The cause for each file that could not be read, by its row in the protocol."""
    readers: frozenset[str] = frozenset()
    seconds: Mapping[str, float] = field(default_factory=dict)
    """The time that each step took, by its call."""
