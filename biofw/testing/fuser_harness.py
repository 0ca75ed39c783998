"""The harness for fusers."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from biofw.arrays import Array, Ints
from biofw.components.independence import same
from biofw.components.interfaces import Cohort
from biofw.components.traits import traits_of
from biofw.testing import made_up
from biofw.testing.harness import FaultError, Harness, genuine_higher, numbers

PROBES, GALLERY, COHORT, TRAINING_TRIALS = 12, 8, 20, 400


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

    def training(self, other: bool) -> made_up.TrainingScores:
        genuine = np.arange(TRAINING_TRIALS) % GALLERY == 0
        scores = self._scores(genuine, seed=1) * (2 if other else 1)
        return made_up.TrainingScores(self.lend("the training scores", scores), genuine)

    def own_checks(self) -> dict[str, Callable[[], None]]:
        return {"score direction": self._check_direction, "gallery dependence": self._check_dependence}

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
        return made_up.scores(self.branches, genuine, seed) + self.shift

    def _fuse(self, fitted: Any, probes: Ints, templates: Ints) -> Array:
        """The trials that these two arrays of indices broadcast to."""
        scores = self.lend("the scores", self.scores[:, probes, templates])
        gallery = self._statistics(fitted, "gallery", GALLERY, templates)
        probe = self._statistics(fitted, "probe", PROBES, probes)
        cohort = [] if gallery is None and probe is None else [Cohort(gallery, probe)]
        return numbers(fitted.fuse(scores, *cohort), "fuse", scores.shape[1:])

    def _statistics(self, fitted: Any, side: str, count: int, chosen: Ints) -> Array | None:
        method = f"{side}_statistics"
        if side not in traits_of(fitted, "fuser").cohort_sides:
            return None
        scores = self._scores(np.zeros((count, COHORT), bool), seed=count)
        scores[:, 0, 0] = np.nan  # a template's own subject
        found = numbers(getattr(fitted, method)(self.lend("the cohort's scores", scores)), method)
        return numbers(found, method, (len(found), self.branches, count))[:, :, chosen]
