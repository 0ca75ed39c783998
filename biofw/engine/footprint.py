"""A forecast of the memory that a job takes, from what its steps made of one sample."""

from collections.abc import Mapping
from typing import NamedTuple

from biofw.arrays import Bools
from biofw.data.samples import Arrays, Samples
from biofw.engine.executors.resources import size
from biofw.engine.extract.dry_run import DryRunner
from biofw.engine.extract.step_runner import Failed
from biofw.systems.system_tree import Chain, System, branches

TASK_BYTES = 128 << 20
"""What any task is taken to need while it runs: a few blocks of features, and a tile of scores."""
_BYTES_FOR_A_SAMPLE = 256  # its places in chunks, templates and tallies
_COPIES_OF_A_SAMPLE = 4  # a step's input, the copy that it gets, its output, and the copy of that


class Footprint(NamedTuple):
    """The bytes that a job adds to those that the process holds before the work."""

    features: int
    training: int
    """For the copies of one fold's training features, while a step is fitted."""
    task: int
    """For each task that runs."""

    @classmethod
    def of(
        cls,
        system: System,
        wanted: Mapping[Chain, Bools],
        samples: Samples,
        runner: DryRunner,
        trained: int,
        held: bool,
    ) -> "Footprint":
        """Forecast a system that wants these rows of its chains, and is fitted on `trained` samples.

        Its features are `held` in memory, or else on a disk.
        """
        made = {chain: runner.run(chain, rows).value for chain, rows in wanted.items()}
        arrays = {chain: value for chain, value in made.items() if not isinstance(value, Failed)}
        features = _BYTES_FOR_A_SAMPLE * len(samples)
        for chain, array in arrays.items() if held else ():
            store = samples.channels[chain.channel]
            if chain.steps or not (isinstance(store, Arrays) and store.is_features):  # those are not copied
                features += array.nbytes * int(wanted[chain].sum())
        copied = 0
        for branch in branches(system):
            if branch.projectors or branch.matcher.traits.learns:
                sides = [arrays[chain] for chain in {branch.gallery, branch.probe} & arrays.keys()]
                in_float64 = 8 if branch.projectors else 0  # a projector's own copy
                copied = max(copied, sum(side.size * (side.itemsize + in_float64) for side in sides))
        read = [runner.run(chain.start(0), rows).sample_bytes for chain, rows in wanted.items()]
        return cls(features, copied * trained, TASK_BYTES + _COPIES_OF_A_SAMPLE * max(read, default=0))

    def __str__(self) -> str:
        training = f", training on them {size(self.training)}" if self.training else ""
        return f"its features would take {size(self.features)}{training} and a worker {size(self.task)}"
