"""The stage that reads a protocol's samples and extracts their features, a channel at a time."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from biofw.arrays import Array, Bools, Ints
from biofw.components.traits import Step
from biofw.data.samples import Arrays, Files, Samples
from biofw.engine.extract.dry_run import DryRun, DryRunner
from biofw.engine.extract.shard_task import ShardExtractor
from biofw.engine.extract.shards import Shard, cut_shards
from biofw.engine.extract.tasks import READING, ChainOutput, Task
from biofw.engine.features import Features
from biofw.engine.settings import Settings
from biofw.systems.system_tree import Chain

AUDITED_SAMPLES = 4
"""How many of a chain's samples are computed in every run, to see that the cache is right."""


@dataclass
class Extraction:
    """Extracts the features of one protocol, and keeps what it learns of the samples on the way."""

    samples: Samples
    dry_runner: DryRunner
    settings: Settings
    readings: dict[str, Array] = field(default_factory=dict)
    """For each channel, a `READING` for each sample."""
    unreadable: dict[tuple[int, str], str] = field(default_factory=dict)
    """The cause for each file that could not be read, by its row and channel."""
    failures: dict[Chain, dict[int, str]] = field(default_factory=dict)
    """For each chain, the reason for each failed sample, by its row."""
    readers: set[str] = field(default_factory=set)
    """The names of the readers that were used."""
    seconds: Counter[str] = field(default_factory=Counter)
    """The time that each step has taken over all workers, by its call."""
    stale: set[Chain] = field(default_factory=set)
    """The chains whose cached features turned out to be wrong, and were computed again."""

    def run(self, wanted: Mapping[Chain, Bools], read: Mapping[str, Bools]) -> dict[Chain, Features]:
        """Return the features of the rows that each chain wants. Those in `read` are read in any case."""
        features: dict[Chain, Features] = {}
        for channel in dict.fromkeys([*(chain.channel for chain in wanted), *read]):
            chains = {chain: rows for chain, rows in wanted.items() if chain.channel == channel}
            also = [read[channel]] if channel in read else []
            features |= self._channel(channel, chains, np.logical_or.reduce([*chains.values(), *also]))
        return features

    def _channel(self, channel: str, wanted: Mapping[Chain, Bools], read: Bools) -> dict[Chain, Features]:
        store, settings = self.samples.channels[channel], self.settings
        dry_runs = {chain: self.dry_runner.run(chain, rows) for chain, rows in wanted.items()}
        keys = [self._key(chain, dry_runs[chain], rows) for chain, rows in wanted.items()]
        readers = store.readers if isinstance(store, Files) else ()
        reader_keys: dict[str | None, str | None] = {one.name: settings.keys.step(one) for one in readers}
        reader_keys[None] = ""  # for arrays in memory
        steps = [step for chain in wanted for step in chain.steps]
        on_device = frozenset(chain for chain in wanted if any(step.traits.on_device for step in chain.steps))
        extractor = ShardExtractor(
            dry_runs,
            keys,
            reader_keys,
            settings.writer.cache,
            settings.workers.keep,
            settings.batch_size,
            on_device if settings.workers.shares_devices else frozenset(),
        )
        as_read = self.dry_runner.run(Chain(channel), store.present())
        shards = cut_shards(
            self.samples.name_hashes, read, as_read.sample_bytes, _batch_size(steps, settings)
        )
        audited = [_some_of(rows) & bool(key) for rows, key in zip(wanted.values(), keys, strict=True)]

        def task(rows: Ints) -> Task:
            shard = Shard.of(self.samples, channel, rows, settings.seed)
            return Task(shard, [marks[rows] for marks in wanted.values()], [marks[rows] for marks in audited])

        results = settings.workers.map(
            extractor,
            _Tasks(shards, task),
            f"Extracting from {channel}",
            releases_gil=isinstance(store, Arrays) and store.is_features and not any(c.steps for c in wanted),
            seconds=sum(sum(dry_runs[chain].seconds[-1:]) * rows.sum() for chain, rows in wanted.items()),
        )
        readings = self.readings.setdefault(channel, np.zeros(len(self.samples), READING))
        outputs: dict[Chain, list[ChainOutput]] = {chain: [] for chain in wanted}
        for rows, result in zip(shards, results, strict=True):
            if extractor.fed:
                result = extractor.finish(task(rows), result)
            readings[rows] = result.readings
            self.unreadable |= {(row, channel): cause for row, cause in result.unreadable.items()}
            self.readers |= result.readers
            self.seconds.update(result.seconds)
            for chain, output in zip(wanted, result.outputs, strict=True):
                assert isinstance(output, ChainOutput)
                outputs[chain].append(output)
                if output.to_store:
                    settings.writer.put(output.to_store[0], output.to_store[1] | output.chunk.arrays())
        declared = all(reader_keys[name] is not None for name in self.readers & reader_keys.keys())
        features, again = {}, {}
        for (chain, found), key in zip(outputs.items(), keys, strict=True):
            if key and any(output.stale for output in found):
                settings.writer.cache.drop(key)
                self.stale.add(chain)
                again[chain] = wanted[chain]
            self.failures[chain] = {row: cause for output in found for row, cause in output.failures.items()}
            cacheable = declared and settings.keys.chain(chain, store.channel) is not None
            features[chain] = Features(len(self.samples), [output.chunk for output in found], cacheable)
        return features | self.run(again, {})

    def _key(self, chain: Chain, dry_run: DryRun, rows: Bools) -> str | None:
        fits = dry_run.sample_bytes * int(rows.sum()) <= self.settings.writer.cache.max_bytes
        if not fits or dry_run.unrepeatable or chain in self.stale:
            return None
        return self.settings.keys.chain(chain, self.samples.channels[chain.channel].channel)


def _batch_size(steps: Sequence[Step], settings: Settings) -> int | None:
    """The size of the largest batches that the user has asked for, in an option or as a step's parameter."""
    asked = (
        getattr(it.component, "batch_size", None) or settings.batch_size for it in steps if it.traits.batch
    )
    return max((size for size in asked if isinstance(size, int) and size > 0), default=None)


def _some_of(rows: Bools) -> Bools:
    """Mark a few of the rows: others in each run, so this generator alone is not seeded."""
    candidates, chosen = np.flatnonzero(rows), np.zeros_like(rows)
    chosen[np.random.default_rng().choice(candidates, min(AUDITED_SAMPLES, len(candidates)), False)] = True
    return chosen


@dataclass(frozen=True)
class _Tasks(Sequence[Task]):
    """The tasks are made one by one, because a shard of a stack in memory may be a copy."""

    shards: Sequence[Ints]
    make: Callable[[Ints], Task]

    def __len__(self) -> int:
        return len(self.shards)

    def __getitem__(self, number: Any) -> Any:
        return self.make(self.shards[number])
