"""Tries each step on a sample or a few, before the real work.

That finds most faults at once, compiles kernels before workers start, and times each step fairly.
"""

from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from biofw.arrays import Array, Bools, Ints, evenly
from biofw.components.independence import BATCH, COARSE_ROUNDING, FLIPS, depends_on_batch, same
from biofw.components.interfaces import Context
from biofw.components.plugin_files import no_bytecode, plugin_modules
from biofw.components.seeding import generator_states, seed_generators
from biofw.components.traits import Step
from biofw.data.samples import Samples
from biofw.engine.extract.shards import Shard
from biofw.engine.extract.step_runner import Failed, StepRunner, Value
from biofw.errors import AcquisitionError, InputError, PluginError
from biofw.systems.system_tree import Chain

_SAMPLES_TO_TRY = 32
_REPEATS, _SECONDS_FOR_REPEATS = 2, 0.002
_UNDECLARED_REPEATS, _SECONDS_FOR_UNDECLARED_REPEATS = 7, 0.2  # a coin must come up otherwise once


@dataclass(frozen=True)
class DryRun:
    """What a chain made of one sample."""

    value: Value
    shard: Shard | None = None
    """The sample, if it could be read."""
    facts: Mapping[str, str] = field(default_factory=dict)
    """What its reader said of it."""
    seconds: tuple[float, ...] = ()
    """The best time of each step."""
    drawing: frozenset[Step] = frozenset()
    """The steps that drew from the global random generators."""
    unrepeatable: str | None = None
    """The first step that gave the sample two different outputs, though those generators were seeded."""

    @cached_property
    def context(self) -> Context:
        """The sample's context. Making one turns all the metadata into text, so it waits for a step."""
        return self.shard.context(0, self.facts) if self.shard else Context()

    @property
    def sample_bytes(self) -> int:
        """The size of the chain's output."""
        return 0 if isinstance(self.value, Failed) else self.value.nbytes

    def agrees(self, chain: Chain, other_sample: Value | None = None) -> bool:
        """Tell whether the chain gives the same output again, for its own sample or for `other_sample`."""
        if self.shard is None:
            return True
        store, context = self.shard.store, self.context
        value = (
            store.fetch(0).decode().first_value(chain.reads_colour) if other_sample is None else other_sample
        )
        for index in range(len(chain.steps)):
            value = StepRunner.in_chain(chain, index, store.channel).one(value, context, context.name)
        return agree(value, self.value)


def agree(one: Value, other: Value) -> bool:
    """Tell whether two outputs of a step are the same, but for rounding, even in half precision."""
    if isinstance(one, Failed) or isinstance(other, Failed):
        return one == other
    return same([one], [other], of_range=COARSE_ROUNDING)


class DryRunner:
    """Makes the dry runs of one protocol. A step that chains share is tried once."""

    def __init__(self, samples: Samples, probes: Bools, seed: int, batch_size: int | None = None) -> None:
        self._samples, self._probes, self._seed, self._batch_size = samples, probes, seed, batch_size
        self._done: dict[tuple[Chain, int], DryRun] = {}

    def run(self, chain: Chain, wanted: Bools) -> DryRun:
        """Try a chain on the first wanted sample that it can use, and raise what its steps raise."""
        rows = self._rows(wanted)
        tried = (self._on_row(chain, row, rows) for row in rows[:_SAMPLES_TO_TRY].tolist())
        return next((run for run in tried if not isinstance(run.value, Failed)), DryRun(Failed("no sample")))

    def step_that_ignores_samples(self, chain: Chain, wanted: Bools) -> Step | None:
        """Return the step that looks its output up by the context, if the chain reads nothing else."""
        asking = [step for step in chain.steps if "context" in step.traits.takes]
        run, rows = self.run(chain, wanted), self._rows(wanted)
        if not asking or run.shard is None:
            return None
        own = self._on_row(chain.start(0), int(run.shard.rows[0]), rows).value
        assert not isinstance(own, Failed)
        # Only geometry and tone change, so that a step that reads the sample can still use it.
        changed = np.flip(np.roll(own, own.size // 3)) * np.linspace(0.5, 1, own.size).reshape(own.shape)
        return asking[-1] if run.agrees(chain, changed.astype(own.dtype)) else None

    def colour_lost(self, chain: Chain, wanted: Bools) -> tuple[Step, Step] | None:
        """Return the step that makes a colour picture grey, and a later one that would take its colour."""
        greying = next((at for at, step in enumerate(chain.steps) if not step.traits.rgb), len(chain.steps))
        if not (later := [step for step in chain.steps[greying:] if step.traits.rgb is True]):
            return None
        read = self.run(Chain(chain.channel, to_colour=True), wanted).value
        has_colour = not isinstance(read, Failed) and read.shape[2:] == (3,) and np.ptp(read, axis=2).any()
        return (chain.steps[greying], later[0]) if has_colour else None

    def _rows(self, wanted: Bools) -> Ints:
        """Probes if possible: every run has them, so every run tries and times the same sample."""
        return np.flatnonzero(probes if (probes := wanted & self._probes).any() else wanted)

    def _on_row(self, chain: Chain, row: int, rows: Ints) -> DryRun:
        if (chain, row) not in self._done:
            self._done[chain, row] = self._try(chain, row, rows) if chain.steps else self._read(chain, row)
        return self._done[chain, row]

    def _read(self, chain: Chain, row: int) -> DryRun:
        shard = Shard.of(self._samples, chain.channel, np.array([row]), self._seed)
        try:
            sample = shard.store.fetch(0).decode()
        except (InputError, AcquisitionError) as error:  # reported later, with all others of its kind
            return DryRun(Failed(str(error)))
        return DryRun(sample.first_value(chain.reads_colour), shard, sample.facts)

    def _try(self, chain: Chain, row: int, rows: Ints) -> DryRun:
        step, earlier = chain.steps[-1], chain.start(-1)
        before = self._on_row(earlier, row, rows)
        if before.shard is None or isinstance(before.value, Failed):
            return before
        runner = StepRunner.in_chain(chain, len(earlier.steps), before.shard.store.channel)
        runner.batch_size = self._batch_size
        call = partial(runner.one, before.value, before.context, before.shard.samples.describe(0))
        # A plugin file may import the modules beside it only now.
        with no_bytecode() if type(step.component).__module__ in plugin_modules() else nullcontext():
            value = call()
        after = generator_states()
        seed_generators(before.context.seed, step.name)
        drawing = before.drawing | {step} if after != generator_states() else before.drawing
        if isinstance(value, Failed):
            return DryRun(value)
        repeats, budget = (_REPEATS, _SECONDS_FOR_REPEATS)
        if not step.traits.cache:
            repeats, budget = _UNDECLARED_REPEATS, _SECONDS_FOR_UNDECLARED_REPEATS
        timings: list[float] = []
        steady = True
        while len(timings) < repeats and sum(timings) < budget:
            runner.seconds = 0
            steady &= agree(call(), value)
            timings.append(runner.seconds)
        if step.traits.batch and steady:
            self._check_batch(runner, earlier, before, rows)
        unrepeatable = before.unrepeatable or (None if steady else step.name)
        seconds = (*before.seconds, min(timings))
        return replace(before, value=value, seconds=seconds, drawing=drawing, unrepeatable=unrepeatable)

    def _check_batch(self, runner: StepRunner, earlier: Chain, first: DryRun, rows: Ints) -> None:
        spread = rows[evenly(len(rows), BATCH // 2)][1:].tolist()
        others = [self._on_row(earlier, row, rows) for row in spread]
        assert not isinstance(first.value, Failed)
        runs = [first, *others, replace(first, value=np.flip(first.value))]  # of its shape, in any case

        def extract(chosen: Ints) -> list[Array]:
            some = [runs[index] for index in chosen]
            contexts = [run.context for run in some]
            outputs = runner.many([run.value for run in some], contexts, [one.name for one in contexts])
            return [np.empty(0) if isinstance(output, Failed) else output for output in outputs]

        if depends_on_batch(extract, len(runs), COARSE_ROUNDING, FLIPS):
            raise PluginError(
                f"The plugin {runner.step.name} gives {first.context.name} other features in a batch than "
                "alone. Is a network in training mode? What learns from many samples is a projector."
            )
