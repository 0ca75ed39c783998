"""The task that reads one shard of samples, and takes it through every chain of steps that wants it."""

import time
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import repeat
from typing import Any

import numpy as np
import xxhash

from biofw.arrays import Array, Ints, Ragged, Stack, stack
from biofw.components.calling import all_finite
from biofw.components.independence import COARSE_ROUNDING, same
from biofw.components.interfaces import Context
from biofw.data.conform import Sample, Scale
from biofw.data.samples import Arrays, Fetched
from biofw.engine.cache.keys import digest
from biofw.engine.cache.store import Cache, worth_storing
from biofw.engine.extract.dry_run import DryRun
from biofw.engine.extract.step_runner import (
    Failed,
    StepRunner,
    StepTree,
    Value,
    holes_error,
    shape_error,
    varies_in_length,
)
from biofw.engine.extract.tasks import READING, ChainOutput, Prepared, Task, TaskResult
from biofw.engine.features import Chunk, Keep
from biofw.errors import AcquisitionError, InputError
from biofw.systems.system_tree import Chain

_NO_CONTEXT = Context()


@dataclass(frozen=True)
class ShardExtractor:
    """The function that workers call with each `Task` of one channel."""

    dry_runs: Mapping[Chain, DryRun]
    """The chains to run, each with what it made of one sample on the client."""
    keys: Sequence[str | None]
    """The cache key of each chain's steps."""
    reader_keys: Mapping[str | None, str | None]
    cache: Cache
    keep: Keep
    batch_size: int | None = None
    fed: frozenset[Chain] = frozenset()
    """The chains that use a device. Workers only prepare their samples, and the client does the rest."""

    def verify(self) -> None:
        """Refuse a worker of a cluster that makes other features than the client does."""
        for chain, dry_run in self.dry_runs.items():
            if not dry_run.unrepeatable and not dry_run.agrees(chain):
                raise InputError(
                    f"A worker makes other features than this machine with {chain}. Give the workers the "
                    "same packages, files and environment variables, and restart them."
                )

    def __call__(self, task: Task) -> TaskResult:
        return self._as_stored(task) or _Work(self, task).result()

    def finish(self, task: Task, result: TaskResult) -> TaskResult:
        """Take what a worker has prepared through the steps that this process holds a device for."""
        work = _Work(self, task)
        work.readings, work.unreadable = result.readings, dict(result.unreadable)
        outputs = [
            work.finish(at, it) if isinstance(it, Prepared) else it for at, it in enumerate(result.outputs)
        ]
        return replace(result, outputs=outputs, seconds=work.step_seconds() + Counter(result.seconds))

    def _as_stored(self, task: Task) -> TaskResult | None:
        """A stack of embeddings that no step changes is its own features: it is not copied, nor cached."""
        store, rows = task.shard.store, task.shard.rows
        if not (isinstance(store, Arrays) and store.is_features) or any(it.steps for it in self.dry_runs):
            return None
        values = np.ascontiguousarray(store.arrays)
        readings = np.zeros(len(rows), READING)
        readings["digest"] = _digests(values)
        blank = values.ndim == 2 and not values[values[:, 0] == 0].any(axis=1).all()
        if blank or not all_finite(values):
            return None
        parts = ((rows[some], values if some.all() else values[some]) for some in task.wanted)
        return TaskResult(readings, [ChainOutput(Chunk.of(*part, self.keep), {}) for part in parts])


def _digests(samples: Array) -> Array:
    seed = xxhash.xxh3_64_intdigest(f"{samples.dtype.str}{samples.shape[1:]}".encode())
    rows: Any = np.ascontiguousarray(samples).reshape(len(samples), samples[0].size)
    return np.fromiter(map(xxhash.xxh3_64_intdigest, rows, repeat(seed)), np.uint64, len(samples))


class _Work:
    """The state of one task. A sample's index is its place in the shard, and a chain goes by its number."""

    def __init__(self, extractor: ShardExtractor, task: Task) -> None:
        self.extractor, self.task, self.shard = extractor, task, task.shard
        self.chains = list(extractor.dry_runs)
        drawing = {step for dry_run in extractor.dry_runs.values() for step in dry_run.drawing}
        self.tree = StepTree(self.chains, self.shard.store.channel, drawing, extractor.batch_size)
        self.wanted = [np.flatnonzero(wanted).tolist() for wanted in task.wanted]
        self.readings = np.zeros(len(self.shard.rows), READING)
        self.unreadable: dict[int, str] = {}
        self.decoded: set[int] = set()
        self.decoding_seconds = 0.0

    @cached_property
    def fetched(self) -> list[Fetched | None]:
        return [self._fetch(index) for index in range(len(self.shard.rows))]

    def result(self) -> TaskResult:
        keys = [self._key(number) for number in range(len(self.chains))]
        entries = [self.extractor.cache.get(key) for key in keys]
        audited = (np.flatnonzero(marks).tolist() for marks in self.task.audited)
        needed = [
            few if entry else all_ for all_, entry, few in zip(self.wanted, entries, audited, strict=True)
        ]
        values, contexts = self._one_by_one(needed)
        outputs: list[ChainOutput | Prepared] = []
        for number, chain in enumerate(self.chains):
            seconds = self.decoding_seconds + sum(runner.seconds for runner in self.tree.one_by_one[number])
            prepared = Prepared(values[number], contexts, keys[number], entries[number], seconds)
            outputs.append(prepared if chain in self.extractor.fed else self.finish(number, prepared))
        for index in np.flatnonzero(self.readings["digest"] == 0).tolist():
            if index not in self.decoded:  # no chain of this pass wants it
                self._decode(index)
        unreadable = {int(self.shard.rows[index]): cause for index, cause in self.unreadable.items()}
        readers = frozenset(one.reader for one in self.fetched if one and one.reader)
        return TaskResult(self.readings, outputs, unreadable, readers, self.step_seconds())

    def finish(self, number: int, prepared: Prepared) -> ChainOutput:
        indices, outputs = list(prepared.values), list(prepared.values.values())
        for runner in self.tree.in_batches[number]:
            names = [self.shard.samples.describe(index) for index in indices]
            outputs = runner.many(outputs, [prepared.contexts[index] for index in indices], names)
        values = dict(zip(indices, outputs, strict=True))
        if prepared.entry:
            return self._cached(number, prepared.entry, values)
        seconds = prepared.seconds + sum(runner.seconds for runner in self.tree.in_batches[number])
        return self._computed(number, values, prepared.key, seconds)

    def step_seconds(self) -> Any:
        seconds: Any = Counter()
        for runner in {runner for number in range(len(self.chains)) for runner in self.tree.runners(number)}:
            seconds[str(runner.step)] += runner.seconds
        return seconds

    def _fetch(self, index: int) -> Fetched | None:
        try:
            return self.shard.store.fetch(index)
        except InputError as error:
            self.unreadable[index] = str(error)
            return None

    def _decode(self, index: int) -> Sample | Failed:
        self.decoded.add(index)
        started = time.perf_counter()
        try:
            sample = fetched.decode() if (fetched := self.fetched[index]) else None
        except AcquisitionError as error:
            return Failed(str(error))
        except InputError as error:
            sample, self.unreadable[index] = None, str(error)
        if sample is None:  # results name a sample, and not where it lies
            store, cause = self.shard.store, self.unreadable[index]
            name = self.shard.samples.names[index]
            return Failed(cause if isinstance(store, Arrays) else cause.replace(store.paths[index], name))
        array, is_unsure = sample.array, sample.scale > Scale.KNOWN
        # A copy of a picture is one whatever its type, but float32 would blur the bits of a long code.
        as_float = is_unsure and (array.dtype.kind == "f" or -(2**24) < array.min() <= array.max() < 2**24)
        identity = _digests((array.astype(np.float32, copy=False) if as_float else array)[np.newaxis])[0]
        self.readings[index] = identity if array.size else 0, array.max() if is_unsure else 0, sample.scale
        self.decoding_seconds += time.perf_counter() - started
        return sample

    def _key(self, number: int) -> str | None:
        """Begins with the key of the chain's steps, so that all of a chain's entries can be dropped."""
        steps, indices = self.extractor.keys[number], self.wanted[number]
        fetched = [one for index in indices if (one := self.fetched[index])] if steps else []
        if not fetched or len(fetched) < len(indices):
            return None
        contexts = [self.shard.context(index) for index in indices] if self.tree.uses_context(number) else []
        readers = [one.reader for one in fetched]
        samples = digest(
            b"".join(one.digest for one in fetched),
            ascii([readers, contexts]),
            *(self.extractor.reader_keys[reader] for reader in dict.fromkeys(readers)),
        )
        return samples and f"{steps}-{samples}"

    def _one_by_one(self, needed: Sequence[list[int]]) -> tuple[list[dict[int, Value]], dict[int, Context]]:
        """One sample at a time up to the first batch step, so that large photographs do not pile up."""
        numbers = [number for number, indices in enumerate(needed) if indices]
        with_context = any(map(self.tree.uses_context, numbers))
        members = [set(indices) for indices in needed]
        values: list[dict[int, Value]] = [{} for _ in needed]
        contexts: dict[int, Context] = {}
        colours = {number: self.chains[number].reads_colour for number in numbers}
        any_colour = any(colours.values())
        grey: Value = Failed("")
        coloured = grey
        previous, done = -1, dict[StepRunner, Value]()
        for index in sorted(set().union(*members)):
            if not with_context and self._repeats(previous, index):
                self.readings[index], contexts[index] = self.readings[previous], _NO_CONTEXT
            else:
                sample = self._decode(index)
                grey, facts = (sample, {}) if isinstance(sample, Failed) else (sample.array, sample.facts)
                coloured = sample.first_value(True) if any_colour and isinstance(sample, Sample) else grey
                contexts[index] = self.shard.context(index, facts) if with_context else _NO_CONTEXT
                done = {}
            previous, name = index, self.shard.samples.describe(index)
            for number in numbers:
                if index in members[number]:
                    value = coloured if colours[number] else grey
                    values[number][index] = self.tree.run(number, value, done, contexts[index], name)
        return values, contexts

    def _repeats(self, previous: int, index: int) -> bool:
        """A subject's range image often stands in row after row, and is then taken through its steps once."""
        one, other = self.fetched[previous], self.fetched[index]
        return bool(previous >= 0 and one and other and one[::2] == other[::2] and self.readings[previous][0])

    def _computed(
        self, number: int, values: Mapping[int, Value], key: str | None, seconds: float
    ) -> ChainOutput:
        arrays = {index: value for index, value in values.items() if not isinstance(value, Failed)}
        shapes = {array.shape: index for index, array in arrays.items()}
        if (ragged := varies_in_length(shapes)) is None:
            raise shape_error(self.chains[number], self.shard.samples, shapes)
        for index, array in arrays.items() if self.shard.store.channel.kind == "range" else ():
            if not all_finite(array):
                raise holes_error(self.shard.samples.describe(index), "a matcher")
        features = stack([*arrays.values()], ragged)
        reasons = [value.reason if isinstance(value, Failed) else None for value in values.values()]
        entry = {
            "failed": np.array([reason is not None for reason in reasons], bool),
            "reasons": np.array([reason for reason in reasons if reason is not None], str),
            "readings": self.readings[self.wanted[number]],
        }
        size = sum(array.nbytes for array in arrays.values())
        is_kept = key is not None and not self.unreadable and worth_storing(seconds, size)
        return ChainOutput(*self._split(number, features, entry), (key, entry) if key and is_kept else None)

    def _cached(self, number: int, entry: dict[str, Array], audited: Mapping[int, Value]) -> ChainOutput:
        features: Stack = Ragged(entry["values"], entry["offsets"]) if "offsets" in entry else entry["values"]
        self.readings[self.wanted[number]] = entry["readings"]
        acquired = np.array(self.wanted[number])[~entry["failed"]].tolist()
        tolerance = COARSE_ROUNDING if self.tree.in_batches[number] else 0  # the batch was another

        def is_right(index: int, value: Value) -> bool:
            if isinstance(value, Failed) or index not in acquired:
                return isinstance(value, Failed) and index not in acquired
            stored = features[acquired.index(index)]
            return not (value.size or stored.size) or same([value], [stored], of_range=tolerance)

        stale = not all(is_right(index, value) for index, value in audited.items())
        return ChainOutput(*self._split(number, features, entry), stale=stale)

    def _split(self, number: int, features: Stack, entry: dict[str, Array]) -> tuple[Chunk, dict[int, str]]:
        rows: Ints = self.shard.rows[self.wanted[number]]
        failures = dict(zip(rows[entry["failed"]].tolist(), entry["reasons"].tolist(), strict=True))
        return Chunk.of(rows[~entry["failed"]], features, self.extractor.keep), failures
