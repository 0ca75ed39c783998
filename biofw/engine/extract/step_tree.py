"""Chains of one channel, merged where they begin alike, so that a shared step runs once for each sample."""

from collections.abc import Collection, Sequence

from biofw.components.boundaries import Channel
from biofw.components.interfaces import Context
from biofw.components.steps import Step
from biofw.engine.extract.step_runner import StepRunner, Value
from biofw.systems.system_tree import Chain


class StepTree:
    """The runners of some chains. Of the steps that declare `cache`, only those in `drawing` are seeded."""

    def __init__(self, chains: Sequence[Chain], channel: Channel, drawing: Collection[Step]) -> None:
        self.one_by_one: list[list[StepRunner]] = []
        """For each chain, the steps before its first batch step. Chains that begin alike share these."""
        self.in_batches: list[list[StepRunner]] = []
        """For each chain, its first batch step and all that follow."""
        shared: dict[tuple[Step, ...], StepRunner] = {}
        for chain in chains:
            steps = chain.steps
            runners = [StepRunner(step, channel, step in drawing or not step.traits.cache) for step in steps]
            first = next((index for index, step in enumerate(steps) if step.traits.batch), len(steps))
            self.one_by_one.append([shared.setdefault(steps[: at + 1], runners[at]) for at in range(first)])
            self.in_batches.append(runners[first:])

    def runners(self, chain: int) -> list[StepRunner]:
        """Return all the runners of a chain, which is given by its number."""
        return [*self.one_by_one[chain], *self.in_batches[chain]]

    def uses_context(self, chain: int) -> bool:
        """Tell whether a chain's output may depend on a sample's name, metadata or seed."""
        return any(runner.seeded or runner.step.traits.takes for runner in self.runners(chain))

    def run(
        self, chain: int, value: Value, done: dict[StepRunner, Value], context: Context, sample: str
    ) -> Value:
        """Take a sample through a chain's `one_by_one` steps. `done` keeps their outputs for others."""
        for runner in self.one_by_one[chain]:
            if runner not in done:
                done[runner] = runner.one(value, context, sample)
            value = done[runner]
        return value
