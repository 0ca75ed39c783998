"""The stage that fits systems on each fold's training samples. Nothing is fitted on a probe."""

import threading
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from biofw.arrays import Bools, Ints, Ragged
from biofw.components.interfaces import Training
from biofw.components.traits import Fitted, Step
from biofw.engine.cache.keys import digest
from biofw.engine.enrolment import ComparedSide, enrol, pool
from biofw.engine.extract.step_runner import check_shapes, varies_in_length
from biofw.engine.features import Features
from biofw.engine.fit.fuser_training import FuserTraining, Steps, cohort_statistics
from biofw.engine.fit.projection import FittedProjector, RefitDiffersError, SideName, fit_step
from biofw.engine.plan import Job, Plan
from biofw.engine.score.scorers import BranchScorer, FoldScorers, FusionScorer, Scorer
from biofw.engine.settings import Settings
from biofw.errors import InputError
from biofw.protocols.protocol import Fold, Protocol, Templates
from biofw.systems.system_tree import Branch, Chain, Fusion, System, branches, steps

Made = TypeVar("Made")
ByChain = Mapping[Chain, Features]
BATCH_PROJECTIONS = 8
"""How many projections are fitted before any is scored. Their size is not known beforehand."""


def fit_jobs(
    jobs: Sequence[Job], folds: Sequence[Fold], features: ByChain, plan: Plan, settings: Settings
) -> Iterator[tuple[Job, list[FoldScorers]]]:
    """Yield each job with its scorers for each fold, but for the baselines that are skipped."""
    for group in _by_projections([job for job in jobs if not plan.skips(job)]):
        fitted = zip(group, _fit_together(group, folds, features, plan, settings, trust=True), strict=True)
        yield from ((job, scorers) for job, scorers in fitted if not plan.skips(job))


def _by_projections(jobs: Sequence[Job]) -> Iterator[list[Job]]:
    """Yield the jobs in order, in groups that are fitted together and so share what they can."""
    group: list[Job] = []
    projections: set[object] = set()
    for job in jobs:
        own = {(one.gallery, one.probe, one.projectors) for one in branches(job.system) if one.projectors}
        if group and not own <= projections and len(projections | own) > BATCH_PROJECTIONS:
            yield group
            group, projections = [], set()
        group.append(job)
        projections |= own
    yield group


def _fit_together(
    jobs: Sequence[Job], folds: Sequence[Fold], features: ByChain, plan: Plan, settings: Settings, trust: bool
) -> list[list[FoldScorers]]:
    protocol, workers = plan.needs.protocol, settings.workers

    def fit(item: tuple[int, Fold, Fitter]) -> list[FoldScorers]:
        number, fold, fitter = item
        with plan.attempting(job := jobs[number]):
            parts = filter(None, [fold, fold.attacks])
            scorers = (fitter.scorer(job.system, it.probes, it.gallery, job.degradation) for it in parts)
            return [FoldScorers(*scorers)]
        return []

    def fitter(fold: Fold) -> Fitter:
        gallery = fold.gallery if protocol.kind == "search" else None
        return Fitter(protocol, features, settings, protocol.training_rows(fold), gallery, trust)

    every_step = (step for job in jobs for step in steps(job.system))
    on_threads = all(it.traits.releases_gil or it.kind in ("preprocessor", "extractor") for it in every_step)
    scorers: list[list[FoldScorers]] = [[] for _ in jobs]
    try:
        for start in range(0, len(folds), workers.jobs):  # a few at a time, because a projection can be large
            fitters = [(fold, fitter(fold)) for fold in folds[start : start + workers.jobs]]
            items = [(number, *one) for number in range(len(jobs)) for one in fitters]
            outputs = workers.map_here(fit, items, "Fitting", releases_gil=on_threads)
            for item, made in zip(items, outputs, strict=True):
                scorers[item[0]] += made
    except RefitDiffersError:
        return _fit_together(jobs, folds, features, plan, settings, trust=False)
    return scorers


@dataclass(frozen=True)
class TrainingRows:
    """Training samples by their rows. The two sides of one sample may come from two rows of its subject."""

    gallery: Ints
    probe: Ints
    subjects: Ints

    def take(self, gallery: Features, probe: Features, ragged: bool, seed: int) -> Training:
        """Return what a plugin's `fit` gets, from the features of the two sides."""
        left: Any = gallery.take(self.gallery, ragged)
        same_rows = gallery is probe and np.array_equal(self.gallery, self.probe)
        right: Any = left if same_rows else probe.take(self.probe, ragged)
        # Two sides are alike after a projector with one map, too.
        alike = right is left or (not isinstance(left, Ragged) and np.array_equal(left, right))
        return Training(left, left if alike else right, self.subjects.copy(), seed)


@dataclass
class Fitter:
    """Fits each part of each system once, on one training set."""

    protocol: Protocol
    features: ByChain
    settings: Settings
    train: Ints
    enrolled: Templates | None
    """The gallery of a search, which is known before any probe is; None for pairs."""
    trust_cache: bool
    _made: dict[Hashable, Any] = field(default_factory=dict, init=False)
    _locks: dict[Hashable, threading.Lock] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        self.samples, self.seed = self.protocol.samples, self.settings.seed

    def on(self, train: Ints, enrolled: Templates) -> "Fitter":
        """Return a fitter for another training set and gallery, which shares nothing that this one learnt."""
        return replace(self, train=train, enrolled=enrolled)

    def scorer(self, system: System, probes: Templates, gallery: Templates, first: Steps = ()) -> Scorer:
        """Fit a system if need be, and bind it to a gallery and to probes that go through `first` steps."""
        if isinstance(system, Branch):
            return self._branch_scorer(system, probes, gallery, first)
        parts = [self.scorer(part, probes, gallery, first) for part in system.parts]
        fuser = self._once(system, partial(self._fit, system))
        return FusionScorer(fuser, parts, cohort_statistics(self, system, fuser, probes, gallery, first))

    def training_rows(self, step: Step) -> Ints:
        """Return the rows that a step may learn from, or raise `InputError` if there are none."""
        if not len(self.train):
            raise InputError(f"{step.name} needs training samples, and the protocol has none.")
        return self.train

    def enrollable(self, system: System, rows: Ints) -> Bools:
        """Mark the rows that have features on the gallery side of every branch."""
        return np.asarray(np.all([self.features[one.gallery].has(rows) for one in branches(system)], 0))

    def _once(self, key: Hashable, make: Callable[[], Made]) -> Made:
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._made:
                self._made[key] = make()
            made: Made = self._made[key]
            return made

    def _branch_scorer(
        self, branch: Branch, probes: Templates, gallery: Templates, first: Steps
    ) -> BranchScorer:
        depth, step, rule = len(branch.projectors), branch.matcher, self.protocol.spec.templates.rule
        left = self._projected(branch, depth, "probe", branch.probe.after(first), probes.rows)
        right = self._projected(branch, depth, "gallery", branch.gallery, gallery.rows)
        ragged = step.traits.variable_length
        varies = varies_in_length({*left.shapes, *right.shapes})
        if left.shapes and right.shapes and varies not in (False, ragged):
            raise InputError(
                f"{step.name} cannot compare probes of shape {left.shape} with a gallery of shape "
                f"{right.shape}. Resize both sides alike, or add a projector such as cca."
            )
        matcher = self._once(branch, partial(self._fit, branch))

        def side(features: Features, templates: Templates, enrols: bool) -> ComparedSide:
            acquired = templates.keeping(features.has(templates.rows))
            apart = ComparedSide(features, acquired, self.samples.names, ragged)
            if enrols:
                return enrol(apart, matcher, self.settings)
            if rule != "mean_feature" or (ragged and apart.templates.sizes.max(initial=0) <= 1):
                return apart
            if varies_in_length(features.shapes):
                raise InputError('the rule "mean_feature" is not for features of variable length.')
            return pool(apart, self.protocol.pooling, self.settings)

        with self._locks.setdefault("enrolment", threading.Lock()):
            sides = side(left, probes, False), side(right, gallery, matcher.traits.enrols)
        return BranchScorer(matcher, *sides, rule, self.seed)

    def _projected(self, branch: Branch, depth: int, side: SideName, chain: Chain, rows: Ints) -> Features:
        features = self.features[chain]
        check_shapes(features, chain, (*branch.projectors, branch.matcher)[0], self.samples)
        for earlier in range(depth):
            key = branch.gallery, branch.probe, branch.projectors[: earlier + 1]
            projector = self._once(key, partial(self._projector, branch, earlier))
            features = projector.project(side, features, rows)
        return features

    def _inputs(self, branch: Branch, depth: int, rows: TrainingRows) -> tuple[Features, Features]:
        gallery = self._projected(branch, depth, "gallery", branch.gallery, rows.gallery)
        return gallery, self._projected(branch, depth, "probe", branch.probe, rows.probe)

    def _projector(self, branch: Branch, depth: int) -> FittedProjector:
        step = branch.projectors[depth]
        rows = self._training_set(branch, step)
        inputs = self._inputs(branch, depth, rows)
        if key := self.settings.keys.step(step):
            chosen = (array.tobytes() for array in (rows.gallery, rows.probe, rows.subjects))
            key = digest(key, *(features.key for features in inputs), str(self.seed), *chosen)
        # Not through self: a cycle would outlive its fold.
        training = partial(rows.take, *inputs, step.traits.variable_length, self.seed)
        return FittedProjector(step, key, training, self.samples, self.settings, self.trust_cache)

    def _training_set(self, branch: Branch, step: Step) -> TrainingRows:
        """A row that lacks one side takes it from the first row of its subject that has it."""
        rows = self.training_rows(step)
        subjects = self.samples.subject_numbers[rows]
        has = [self.features[chain].has(rows) for chain in (branch.gallery, branch.probe)]
        gallery, probe = (np.where(own, rows, _first_of_subject(rows, subjects, own)) for own in has)
        whole = (has[0] | has[1]) & (gallery >= 0) & (probe >= 0)
        if not whole.any():
            raise InputError(f"{step.name} has no training sample that both sides of the system could use.")
        first = np.sort(np.unique(np.stack([gallery, probe])[:, whole], axis=1, return_index=True)[1])
        kept = np.flatnonzero(whole)[first]
        return TrainingRows(gallery[kept], probe[kept], np.unique(subjects[kept], return_inverse=True)[1])

    def _fit(self, system: System) -> Fitted:
        step = system.matcher if isinstance(system, Branch) else system.fuser
        if not step.traits.learns:
            return Fitted(step, step.component)
        if isinstance(system, Fusion):
            return Fitted(step, fit_step(step, FuserTraining(self, system), self.seed))
        rows = self._training_set(system, step)
        inputs = self._inputs(system, len(system.projectors), rows)
        training = rows.take(*inputs, step.traits.variable_length, self.seed)
        return Fitted(step, fit_step(step, training, self.seed))


def _first_of_subject(rows: Ints, subjects: Ints, eligible: Bools) -> Ints:
    """Return for each row the first eligible row of its subject, or -1."""
    first = np.full(subjects.max() + 1, -1)
    found, places = np.unique(subjects[eligible], return_index=True)
    first[found] = rows[eligible][places]
    return first[subjects]
