"""The harnesses for projectors and matchers."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from biofw.arrays import Array, Ints, Stack, stack
from biofw.components.calling import compare, compare_pairs, is_masked
from biofw.components.independence import depends_on_batch, same
from biofw.components.interfaces import Training
from biofw.components.traits import traits_of
from biofw.errors import InputError
from biofw.testing.harness import OWN_SAMPLES, FaultError, Harness, genuine_higher, numbers, stack_of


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
        gallery, probe = (self._project(fitted, side, rows) for side in ("project_gallery", "project_probe"))
        if gallery.shape != probe.shape:
            raise FaultError(f"the gallery gets shape {gallery.shape[1:]}, but probes get {probe.shape[1:]}")
        return list(np.stack([gallery, probe], axis=1))

    def _project(self, fitted: Any, method: str, rows: Sequence[int]) -> Array:
        if not hasattr(fitted, method):
            raise FaultError(f"fit returned a {type(fitted).__name__}, which has no method {method}")
        features = self.lend("the features", self.probes[list(rows)])
        return stack_of(len(rows), getattr(fitted, method)(features), method)


class MatcherHarness(FeatureHarness):
    """Compares each probe with the gallery."""

    caution = "equal, all-zero or empty features would stop a run. Give them a finite score."

    def run(self, fitted: Any, rows: Sequence[int]) -> list[Array]:
        # One template fewer than there are probes, so that a transposed matrix shows.
        return list(self._compare(fitted, self.probes[list(rows)], self.gallery[: len(self.rows) - 1]))

    def check_batches(self, fitted: Any) -> None:
        matrix = self._compare(fitted, self.probes, self.gallery)
        if depends_on_batch(
            lambda some: self._compare(fitted, self.probes, self.gallery[some]).T, len(self.gallery)
        ):
            raise FaultError("a score depends on the other templates in the gallery")
        rows, others = self.rows, self.rows[::-1]
        lent = self._lent(fitted, self.probes, self.gallery[others])
        pairs = _unmasked(
            compare_pairs(fitted, traits_of(fitted, "matcher"), *lent), "compare_pairs", (len(rows),)
        )
        if not same([matrix[rows, others]], [pairs]):
            raise FaultError("pairs get other scores than the same samples get in a matrix")

    def own_checks(self) -> dict[str, Callable[[], None]]:
        return {"score direction": self._check_direction}

    def copes(self) -> bool:
        one = self.features[0]
        awkward = self.stacked([one, np.zeros_like(one), *[one[:0]] * self.traits.variable_length])
        return bool(np.isfinite(self._compare(self.fit(), awkward, awkward)).all())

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
        scores = compare(fitted, *self._lent(fitted, probes, gallery))
        if numbers(scores, "compare").ndim > 2:
            raise FaultError(
                f"each pair needs one score, but got shape {np.shape(scores)[2:]}. "
                "A function gets one pair at a time, unless it has batch=True"
            )
        return _unmasked(scores, "compare", (len(probes), len(gallery)))


def _unmasked(scores: Any, method: str, shape: tuple[int, ...]) -> Array:
    """A failed comparison breaks no rule, so it counts as 0."""
    return numbers(scores.filled(0) if is_masked(scores) else scores, method, shape)
