"""The stage that checks and tries every job, and groups them into batches whose features fit in memory."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar

import numpy as np

from biofw.arrays import Bools, Ints
from biofw.components.traits import Step
from biofw.engine.executors.blas import one_blas_thread
from biofw.engine.executors.resources import size
from biofw.engine.executors.workers import LESS_MEMORY, Workers
from biofw.engine.extract.dry_run import DryRunner
from biofw.engine.footprint import Footprint
from biofw.engine.listed_trials import BYTES_A_LISTED_TRIAL, check_trials_fit
from biofw.engine.settings import Settings
from biofw.errors import InputError, bullets
from biofw.protocols.protocol import Protocol, Templates
from biofw.protocols.role_counts import marks_by_role, trials_due
from biofw.systems.requests import Request
from biofw.systems.system_tree import Chain, Fusion, System, branches, learns, nodes

Key = TypeVar("Key")

BATCH_BYTES = 1 << 30
"""Systems share one pass over the files while their features together stay below this."""


@dataclass(frozen=True)
class Needs:
    """Knows which of a protocol's samples a system needs, and whether the protocol has them."""

    protocol: Protocol
    keep_going: bool = False
    _present_by_channel: dict[str, Bools] = field(default_factory=dict)

    @cached_property
    def roles(self) -> dict[str, Bools]:
        """Marks the samples that play each role, in any fold."""
        return marks_by_role(self.protocol.scored_folds, len(self.protocol.samples))

    @cached_property
    def is_closed_set(self) -> bool:
        """Whether the trials are searches, and every probe has a mate."""
        subject = self.protocol.samples.subject_numbers
        mated = (np.isin(subject[it.probes.rows], subject[it.gallery.rows]) for it in self.protocol.all_folds)
        return self.protocol.kind == "search" and all(map(np.all, mated))

    @cached_property
    def trains_on_gallery(self) -> bool:
        """Whether any enrolled sample is trained on."""
        folds = self.protocol.all_folds if self.protocol.has_gallery else []
        return any(np.isin(self.protocol.training_rows(fold), fold.gallery.rows).any() for fold in folds)

    @cached_property
    def most_trained(self) -> int:
        """The training samples of the fold that has most."""
        return max(len(self.protocol.training_rows(fold)) for fold in self.protocol.all_folds)

    def of(self, system: System, degradation: tuple[Step, ...] = ()) -> list[tuple[Chain, Bools]]:
        """Return each chain of a system, with the samples that must go through it."""
        gallery, probe = self.roles["gallery"], self.roles["probe"]
        learning = (self.roles["train"] | gallery) & learns(system)
        return [
            (chain, rows & self.present(chain.channel))
            for branch in branches(system)
            for chain, rows in (
                (branch.gallery, gallery | learning),
                (branch.probe, learning),
                (branch.probe.after(degradation), probe),
            )
            if rows.any()
        ]

    def check(self, system: System) -> None:
        """Raise `InputError` if a system does not suit the protocol."""
        folds = self.protocol.scored_folds
        for branch in branches(system):
            self._check(branch.gallery.channel, "gallery", [fold.gallery for fold in folds])
            self._check(branch.probe.channel, "probe", [fold.probes for fold in folds])
        if (reason := self.ranks_only(system)) and not self.is_closed_set:
            raise InputError(f"{reason}, which is valid only for ranks in a closed set.")

    def ranks_only(self, system: System) -> str | None:
        """Return the reason why a system's scores are valid for closed-set ranks alone, if they are."""
        for fuser in [node.fuser for node in nodes(system) if isinstance(node, Fusion)]:
            if fuser.traits.gallery_dependent:
                return f"{fuser.name} makes each score depend on the rest of the gallery"
            if "probe" in fuser.traits.cohort_sides and self._trains_on_probed():
                return f"the cohort of {fuser.name} holds the probes' own subjects"
        return None

    def _trains_on_probed(self) -> bool:
        subject, trained = self.protocol.samples.subject_numbers, self.protocol.training_rows
        folds = self.protocol.all_folds
        return any(np.isin(subject[it.probes.rows], subject[trained(it)]).any() for it in folds)

    def present(self, channel: str) -> Bools:
        """Mark the samples that have a channel, or raise `InputError` if there is no such channel."""
        if channel not in self._present_by_channel:
            channels = self.protocol.samples.channels
            if channel not in channels:
                hint = f'Begin the system with channel("{next(iter(channels))}").' if channels else ""
                raise InputError(
                    f"it reads the channel {channel!r}, and the protocol has only: {', '.join(channels)}. "
                    f"{hint if channel == 'image' else ''}".strip()
                )
            self._present_by_channel[channel] = channels[channel].present()
        return self._present_by_channel[channel]

    def lacking(self, channel: str, sides: Sequence[Templates]) -> Ints:
        """Return the first row of each template that has no sample in the channel."""
        present = self.present(channel)
        return np.concatenate([it.first_rows[it.keeping(present[it.rows]).sizes == 0] for it in sides])

    def _check(self, channel: str, role: str, sides: list[Templates]) -> None:
        """Every template must have a sample in the channel that its side reads."""
        lacking = self.lacking(channel, sides)
        if len(lacking) == sum(map(len, sides)):
            raise InputError(f"it reads {channel!r} on the {role} side, and no {role} sample has it.")
        if len(lacking) and not self.keep_going:
            rows = [self.protocol.samples.describe(row) for row in np.unique(lacking)[:1000]]
            problem = f"it reads {channel!r}, which these {role} samples lack (or use --keep-going)"
            raise InputError(f"{problem}:{bullets(rows, 20)}")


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
    workers: Workers
    jobs: list[tuple[Job, list[Chain]]] = field(default_factory=list)
    wanted: dict[Chain, Bools] = field(default_factory=dict)
    """The rows that any job needs through each chain."""
    skipped: dict[str, str] = field(default_factory=dict)
    """The reason for each baseline that does not suit the protocol, by its name."""
    not_degraded: dict[str, str] = field(default_factory=dict)
    """For each system that would not notice a degraded probe, by its name, the step that is the cause."""
    _footprints: list[Footprint] = field(default_factory=list)
    _batch_bytes: float = BATCH_BYTES

    @classmethod
    def of(cls, protocol: Protocol, jobs: list[Job], settings: Settings, skipped: dict[str, str]) -> "Plan":
        """Check that each job suits the protocol, and try its steps on a sample. It fills in `skipped`."""
        if settings.lists_trials:
            trials = sum(trials_due(protocol, protocol.all_folds))
            check_trials_fit(trials, protocol.name, BYTES_A_LISTED_TRIAL, settings.workers.memory)
        needs = Needs(protocol, settings.keep_going)
        dry_runner = DryRunner(protocol.samples, needs.roles["probe"], settings.seed, settings.batch_size)
        plan = cls(needs, dry_runner, settings.workers, skipped=skipped)
        with one_blas_thread():
            for job in jobs:
                plan._add(job)
        plan._share_memory()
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
            self._admit(job, own)
            self.wanted = _merged([*self.wanted.items(), *own.items()])
            self.jobs.append((job, list(own)))

    def _admit(self, job: Job, wanted: dict[Chain, Bools]) -> None:
        """Refuse a job that would not fit in memory even alone, and on one worker."""
        memory, held = self.workers.memory, self.workers.keeps_in_memory
        trained = self.needs.most_trained if learns(job.system) else 0
        footprint = Footprint.of(
            job.system, wanted, self.needs.protocol.samples, self.dry_runner, trained, held
        )
        if sum(footprint) > (free := memory.free()):
            advice = LESS_MEMORY if held else "Make the features smaller, or give the client more memory."
            raise InputError(f"{footprint}, but {memory}, of which {size(max(free, 0))} are left. {advice}")
        self._footprints.append(footprint)

    def _share_memory(self) -> None:
        """What the largest job leaves goes to further workers, and then to larger batches."""
        features, training, task = map(max, zip((0, 0, 1), *self._footprints, strict=True))
        free = self.workers.memory.free()
        if len(self.needs.protocol.all_folds) > 1 or len(self.jobs) > 1:  # several may be fitted at once
            training, task = 0, task + training
        self.workers.make_room((free - features - training) / task)
        self._batch_bytes = min(BATCH_BYTES, free - training - task * self.workers.jobs)

    def batches(self) -> Iterator[tuple[list[Job], list[Chain]]]:
        """Yield the jobs in order, a batch at a time, with the chains that the batch needs."""
        sizes = {chain: self._bytes(chain, rows) for chain, rows in self.wanted.items()}
        batch: list[Job] = []
        chains: list[Chain] = []
        for job, needed in self.jobs:
            together = list(dict.fromkeys([*chains, *needed]))
            grows = batch and len(together) > len(chains)
            if grows and sum(map(sizes.__getitem__, together)) > self._batch_bytes:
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
