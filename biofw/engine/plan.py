"""The stage that checks and tries every job, and groups them into batches whose features fit in memory."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TypeVar

from biofw.arrays import Bools
from biofw.components.steps import Step
from biofw.engine.executors.workers import one_blas_thread
from biofw.engine.extract.dry_run import DryRunner
from biofw.engine.needs import Needs
from biofw.engine.settings import Settings
from biofw.errors import InputError
from biofw.protocols.protocol import Protocol
from biofw.systems.requests import Request
from biofw.systems.system_tree import Chain, System, branches

Key = TypeVar("Key")

BATCH_BYTES = 1 << 30
"""Systems share one pass over the files while their features together stay below this."""


@dataclass(frozen=True)
class Job:
    """One system, to be run once: as it is, or with its probes degraded."""

    request: Request
    system: System
    """The request's system, behind the protocol's own first steps."""
    degradation: tuple[Step, ...] = ()

    @property
    def name(self) -> str:
        """The name of its system."""
        return self.request.name

    @property
    def label(self) -> str:
        """What messages and progress bars call the job."""
        return " under ".join([self.name, *map(str, self.degradation)])


@dataclass
class Plan:
    """The jobs that can run on a protocol, and the samples that they need."""

    needs: Needs
    dry_runner: DryRunner
    memory: float
    """The bytes that features may take."""
    jobs: list[tuple[Job, list[Chain]]] = field(default_factory=list)
    wanted: dict[Chain, Bools] = field(default_factory=dict)
    """The rows that any job needs through each chain."""
    skipped: dict[str, str] = field(default_factory=dict)
    """The reason for each baseline that does not suit the protocol, by its name."""
    not_degraded: dict[str, str] = field(default_factory=dict)
    """For each system that would not notice a degraded probe, by its name, the step that is the cause."""

    @classmethod
    def of(
        cls, protocol: Protocol, jobs: Sequence[Job], settings: Settings, skipped: dict[str, str]
    ) -> "Plan":
        """Check that each job suits the protocol, and try its steps on a sample. It fills in `skipped`."""
        needs = Needs(protocol, settings.keep_going)
        dry_runner = DryRunner(protocol.samples, needs.roles["probe"], settings.seed)
        plan = cls(needs, dry_runner, settings.workers.memory, skipped=skipped)
        with one_blas_thread():
            for job in jobs:
                plan._add(job)
        return plan

    def skips(self, job: Job) -> bool:
        """Tell whether a job is a baseline that has turned out not to suit the protocol."""
        return job.name in self.skipped

    @property
    def read(self) -> dict[str, Bools]:
        """The rows that any job needs of each channel."""
        return _merged((chain.channel, rows) for chain, rows in self.wanted.items())

    @contextmanager
    def attempting(self, job: Job) -> Iterator[None]:
        """Name the job in an `InputError` from the block, or skip it for that reason if it is a baseline."""
        try:
            yield
        except InputError as error:
            if not job.request.optional:
                raise InputError(f"{job.label} cannot run on {self.needs.protocol.name}: {error}") from None
            self.skipped.setdefault(job.name, str(error))

    def _add(self, job: Job) -> None:
        with self.attempting(job):
            self.needs.check(job.system)
            if job.degradation and self._ignores_probes(job):
                return
            own = _merged(self.needs.of(job.system, job.degradation))
            size = sum(self._bytes(chain, rows) for chain, rows in own.items() if chain.steps)
            if size > self.memory:
                raise InputError(
                    f"its features would take {size / 1e9:,.0f} GB, but memory is {self.memory / 1e9:,.0f}. "
                    "Make them smaller, or use --scheduler, which keeps them on disk."
                )
            self.wanted = _merged([*self.wanted.items(), *own.items()])
            self.jobs.append((job, list(own)))

    def batches(self) -> Iterator[tuple[list[Job], list[Chain]]]:
        """Yield the jobs in order, a batch at a time, with the chains that the batch needs."""
        sizes = {chain: self._bytes(chain, rows) for chain, rows in self.wanted.items()}
        batch: list[Job] = []
        chains: list[Chain] = []
        for job, needed in self.jobs:
            together = list(dict.fromkeys([*chains, *needed]))
            if batch and len(together) > len(chains) and sum(map(sizes.__getitem__, together)) > BATCH_BYTES:
                yield batch, chains
                batch, together = [], list(dict.fromkeys(needed))
            batch.append(job)
            chains = together
        if batch:
            yield batch, chains

    def _bytes(self, chain: Chain, rows: Bools) -> int:
        return self.dry_runner.run(chain, rows).sample_bytes * int(rows.sum())

    def _ignores_probes(self, job: Job) -> bool:
        name = job.name
        for chain in () if name in self.not_degraded else {branch.probe for branch in branches(job.system)}:
            probes = self.needs.roles["probe"] & self.needs.present(chain.channel)
            if step := self.dry_runner.step_that_ignores_samples(chain, probes):
                self.not_degraded[name] = step.name
        return name in self.not_degraded


def _merged(parts: Iterable[tuple[Key, Bools]]) -> dict[Key, Bools]:
    masks: dict[Key, Bools] = {}
    for key, rows in parts:
        masks[key] = masks[key] | rows if key in masks else rows
    return masks
