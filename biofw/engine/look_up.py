"""The stage that gives stored features a channel of their own, so that no file is read for them."""

from collections import ChainMap
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from typing import Any, cast

import numpy as np

from biofw.arrays import Array, Ints
from biofw.components.boundaries import Channel
from biofw.data.samples import Arrays, Store, array_digest
from biofw.engine.plan import Job
from biofw.errors import AcquisitionError, InputError, plugin_errors
from biofw.protocols.protocol import Protocol
from biofw.protocols.role_counts import marks_by_role
from biofw.systems.system_tree import Chain, with_sides


@dataclass(frozen=True)
class _Stored(Arrays):
    source: Store | None = None
    """The channel whose samples these features are of."""

    def select(self, rows: Ints) -> Arrays:
        return Arrays(self.arrays, self.channel).select(rows)


def is_output(store: Store) -> bool:
    """Tell whether a channel holds what a system made of the samples, and not the samples themselves."""
    return isinstance(store, _Stored) or store.channel.name == "embedding"


def identities(store: Store, digests: Array) -> Array:
    """Return a digest for each sample that is equal only for copies, from those of what was read.

    Two samples may have equal stored features. Their files tell them apart, if those can be read.
    """
    if not isinstance(store, _Stored) or store.source is None:
        return digests
    _, group, sizes = np.unique(digests, return_inverse=True, return_counts=True)
    digests = digests.copy()
    for row in np.flatnonzero((sizes[group] > 1) & (digests != 0) & store.source.present()).tolist():
        with suppress(InputError, AcquisitionError):
            digests[row] = int.from_bytes(array_digest(store.source.fetch(row).decode().array)[:8])
    return digests


def looked_up(protocol: Protocol, jobs: Sequence[Job]) -> tuple[Protocol, list[Job]]:
    """Return the protocol and the jobs, with a channel in place of each first step that has `look_up`."""
    samples, stores = protocol.samples, dict[str, Store]()

    def from_store(job: Job, side: Chain) -> Chain:
        if not side.steps or not (step := side.steps[0]).traits.looks_up or job.degradation:
            return side
        if str(step) not in stores:
            used = np.any([*marks_by_role(protocol.scored_folds, len(samples)).values()], axis=0)
            with plugin_errors(step.name):
                found = step.component.look_up([*compress(samples.names, used)])
            # A row that plays no part may have any features.
            rows = (used.cumsum() - 1).clip(0)
            arrays = Arrays(found, channel := Channel(str(step), "array")).select(rows).arrays
            stores[str(step)] = _Stored(arrays, channel, samples.channels.get(side.channel))
        return Chain(str(step), side.steps[1:])

    jobs = [replace(job, system=with_sides(job.system, partial(from_store, job))) for job in jobs]
    channels = ChainMap(stores, cast(Any, samples.channels))
    return replace(protocol, samples=replace(samples, channels=channels)) if stores else protocol, jobs
