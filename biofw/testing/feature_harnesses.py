"""The harnesses for projectors, matchers and fusers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from biofw.arrays import Array, Bools, Floats, Ints, Stack, stack
from biofw.components.calling import as_scores, compare, compare_pairs, is_masked
from biofw.components.independence import depends_on_batch, same
from biofw.components.interfaces import Cohort, Training
from biofw.components.traits import Step, traits_of
from biofw.engine.fit.fuser_training import cohort_reduced
from biofw.engine.fit.projection import Projecting
from biofw.errors import AcquisitionError, InputError
from biofw.testing.harness import OWN_SAMPLES, Checks, FaultError, Harness, genuine_higher

PROBES, GALLERY, COHORT, TRAINING_TRIALS = 12, 8, 20, 400


class FeatureHarness(Harness):
    """Trains on all the samples. Every second one is a probe, and the others are the gallery."""

    def __init__(self, component: Any, features: Stack, subjects: Ints) -> None:
        super().__init__(component, len(features) // 2)
        self.features, self.subjects = features, subjects
        self.gallery, self.probes = features[::2], features[1::2]
        self.given = f"it was given {features[0].dtype} features of shape {features[0].shape}. {OWN_SAMPLES}"

    def training(self, other: bool) -> Training:
        features = self.stacked([one[::-1] * 2 for one in self.features]) if other else self.features
        lent = self.lend("the training features", features)
        return Training(lent, lent, self.lend("the training subjects", self.subjects))

    def stacked(self, arrays: Sequence[Array]) -> Stack:
        """Return some features as the component takes them."""
        return stack(arrays, self.traits.variable_length)


class ProjectorHarness(FeatureHarness):
    """Projects each probe as the gallery's side does, and as the probes' side does."""

    def run(self, fitted: Any, rows: Sequence[int]) -> list[Array]:
        step, features = Step(self.name, self.kind, self.component), self.probes[list(rows)]
        sides = [Projecting(step, fitted, side) for side in ("gallery", "probe")]
        gallery, probe = (it.unchecked(self.lend("the features", features), "the samples") for it in sides)
        if gallery.shape != probe.shape:
            raise FaultError(f"the gallery gets shape {gallery.shape[1:]}, but probes get {probe.shape[1:]}")
        return list(np.stack([gallery, probe], axis=1))


class MatcherHarness(FeatureHarness):
    """Compares each probe with the gallery."""

    caution = "equal, all-zero or empty features would stop a run. Give them a finite score."

    def run(self, fitted: Any, rows: Sequence[int]) -> list[Array]:
        # One template fewer than there are probes, so that a transposed matrix shows.
        return list(self._compare(fitted, self.probes[list(rows)], self.gallery[: len(self.rows) - 1]))

    def check_batches(self, fitted: Any) -> None:
        matrix = self._compare(fitted, self.probes, self.gallery)

        def scores_of(templates: Ints) -> Array:
            return self._compare(fitted, self.probes, self.gallery[templates]).T

        if depends_on_batch(scores_of, len(self.gallery)):
            raise FaultError("a score depends on the other templates in the gallery")
        rows, others = self.rows, self.rows[::-1]
        lent = self._lent(fitted, self.probes, self.gallery[others])
        pairs = self._scores(compare_pairs(fitted, traits_of(fitted, "matcher"), *lent), (len(rows),))
        if not same([matrix[rows, others]], [pairs]):
            raise FaultError("pairs get other scores than the same samples get in a matrix")

    def checks(self) -> Checks:
        return super().checks() | {"score direction": self._check_direction}

    def copes(self) -> bool:
        one = self.features[0]
        awkward = self.stacked([one, np.zeros_like(one), *[one[:0]] * self.traits.variable_length])
        try:
            return bool(np.isfinite(self._compare(self.fit(), awkward, awkward)).all())
        except AcquisitionError:  # a failure to enrol stops no run
            return True

    def _check_direction(self) -> None:
        genuine = self.subjects[1::2, np.newaxis] == self.subjects[::2]
        if genuine.all() or not genuine.any():
            raise InputError("it needs two or more subjects, each with two or more samples in a row.")
        fitted = self.fit()
        scores = np.ma.asarray(compare(fitted, *self._lent(fitted, self.probes, self.gallery)))
        scored = ~np.ma.getmaskarray(scores)
        if not (scored & genuine).any():
            raise InputError("it failed every comparison of one subject's samples.")
        if genuine[scored].all():  # it gives up on all impostors, which leaves no direction to judge
            return
        higher = genuine_higher(scores.data[scored], genuine[scored])
        declared = self.traits.direction
        if higher == 0:
            raise FaultError("one subject's samples score no differently from two subjects'")
        if (found := "similarity" if higher > 0 else "distance") != declared:
            way = "higher" if higher > 0 else "lower"
            raise FaultError(f"it declares a {declared}, but alike samples score {way}, as with a {found}")

    def _lent(self, fitted: Any, probes: Stack, gallery: Stack) -> tuple[Stack, Any]:
        if not traits_of(fitted, "matcher").enrols:
            return self.lend("the probes", probes), self.lend("the gallery", gallery)
        templates = (self.lend("a template's samples", gallery[[row]]) for row in range(len(gallery)))
        return self.lend("the probes", probes), list(map(fitted.enrol, templates))

    def _compare(self, fitted: Any, probes: Stack, gallery: Stack) -> Array:
        lent = self._lent(fitted, probes, gallery)
        return self._scores(compare(fitted, *lent), (len(probes), len(gallery)))

    def _scores(self, output: Any, shape: tuple[int, ...]) -> Array:
        """A failed comparison breaks no rule, so it counts as 0."""
        return as_scores(output.filled(0) if is_masked(output) else output, self.name, shape)


@dataclass(frozen=True)
class TrainingScores:
    """A `ScoreTraining` of made-up scores."""

    scores: Floats
    genuine: Bools

    def impostors(self) -> Floats:
        return self.scores[:, ~self.genuine]

    def held_out(self) -> tuple[Floats, Bools]:
        return self.scores, self.genuine


class FuserHarness(Harness):
    """Fuses made-up scores of some number of branches."""

    caution = "it goes wrong on negative scores, and every distance reaches a fuser negated."

    def __init__(self, component: Any, branches: int, shift: float = 0) -> None:
        super().__init__(component, PROBES)
        self.branches, self.shift = branches, shift
        self.genuine = np.arange(PROBES)[:, np.newaxis] % GALLERY == np.arange(GALLERY)
        self.scores = self._scores(self.genuine, seed=0)

    def run(self, fitted: Any, rows: Sequence[int]) -> list[Array]:
        return list(self._fuse(fitted, np.array(rows)[:, np.newaxis], np.arange(GALLERY)[np.newaxis]))

    def training(self, other: bool) -> TrainingScores:
        genuine = np.arange(TRAINING_TRIALS) % GALLERY == 0
        scores = self._scores(genuine, seed=1) * (2 if other else 1)
        return TrainingScores(self.lend("the training scores", scores), genuine)

    def checks(self) -> Checks:
        own = {"score direction": self._check_direction, "gallery dependence": self._check_dependence}
        return super().checks() | own

    def copes(self) -> bool:
        below_zero = FuserHarness(self.component, self.branches, shift=-2 * self.scores.max())
        fused = np.stack(below_zero.results())
        return bool(np.isfinite(fused).all()) and genuine_higher(fused, self.genuine) > 0

    def _check_direction(self) -> None:
        if genuine_higher(np.stack(self.results()), self.genuine) <= 0:
            raise FaultError("higher must mean more alike, but genuine trials do not come out higher")

    def _check_dependence(self) -> None:
        if self.traits.gallery_dependent:
            return
        fitted = self.fit()
        probes, templates = np.indices((PROBES, GALLERY)).reshape(2, -1, 1)
        as_pairs = self._fuse(fitted, probes, templates).reshape(PROBES, GALLERY)
        if not same([np.stack(self.results(fitted))], [as_pairs]):
            raise FaultError("a score depends on the rest of the gallery, so declare gallery_dependent=True")

    def _scores(self, genuine: Array, seed: int) -> Array:
        """Return (branches, *genuine.shape): positive, higher where genuine, and each on its own scale."""
        standard = np.random.default_rng(seed).normal(size=(self.branches, *genuine.shape)) + 3 * genuine
        scaled: Array = np.stack([(0.4 + 0.06 * one) * (1 + at) for at, one in enumerate(standard)])
        return scaled + self.shift

    def _fuse(self, fitted: Any, probes: Ints, templates: Ints) -> Array:
        """The trials that these two arrays of indices broadcast to."""
        scores = self.lend("the scores", self.scores[:, probes, templates])
        gallery = self._statistics(fitted, "gallery", GALLERY, templates)
        probe = self._statistics(fitted, "probe", PROBES, probes)
        cohort = [] if gallery is None and probe is None else [Cohort(gallery, probe)]
        return as_scores(fitted.fuse(scores, *cohort), self.name, scores.shape[1:])

    def _statistics(self, fitted: Any, side: str, count: int, chosen: Ints) -> Array | None:
        if side not in traits_of(fitted, "fuser").cohort_sides:
            return None
        scores = self._scores(np.zeros((count, COHORT), bool), seed=count)
        scores[:, 0, 0] = np.nan  # a template's own subject
        reduce = getattr(fitted, f"{side}_statistics")
        return cohort_reduced(self.name, reduce, self.lend("the cohort's scores", scores))[:, :, chosen]
