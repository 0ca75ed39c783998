import math
from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np
from msgspec import Meta

import biofw

Cost = Annotated[float, Meta(gt=0, le=1e12)]


@dataclass(frozen=True)
class _Application:
    """The prior and the costs at which decisions are judged."""

    prior: Annotated[float, Meta(gt=0, lt=1)] = 0.01
    miss_cost: Cost = 1.0
    false_cost: Cost = 1.0

    better: ClassVar = "lower"

    @property
    def _odds(self) -> float:
        """How many times as much a rise in the FMR costs as the same rise in the FNMR."""
        return self.false_cost * (1 - self.prior) / (self.miss_cost * self.prior)

    def _cost(self, fmr: biofw.Array, fnmr: biofw.Array) -> float:
        return float((fnmr + self._odds * fmr).min() / min(1, self._odds))

    def _labelled(self, name: str) -> str:
        costs = f", Cmiss={self.miss_cost:g}, Cfa={self.false_cost:g}"
        return f"{name}(p={self.prior:g}{'' if self.miss_cost == self.false_cost else costs})"


@dataclass(frozen=True)
class MinDcf(_Application):
    """The least normalised detection cost.

    The least, over all thresholds, of `miss_cost * prior * FNMR + false_cost * (1 - prior) * FMR`, over the
    cost of the better of accepting all and rejecting all. Tied scores are never split, so a system whose
    scores are all equal has 1.

    prior: the chance that a trial is genuine.
    miss_cost, false_cost: the costs of a false non-match and of a false match.
    """

    limits: ClassVar = (0, 1)

    @property
    def label(self) -> str:
        return self._labelled("minDCF")

    def measure(self, roc: biofw.RocCurve) -> float:
        return self._cost(roc.fmr, roc.fnmr)


@dataclass(frozen=True)
class ActDcf(_Application):
    """The normalised detection cost of taking the scores for log-likelihood ratios.

    The cost of `min_dcf`, at Bayes's threshold `ln(false_cost * (1 - prior) / (miss_cost * prior))`. It
    passes 1 where the scores are so badly calibrated that ignoring them would be better.

    prior: the chance that a trial is genuine.
    miss_cost, false_cost: the costs of a false non-match and of a false match.
    """

    limits: ClassVar = (0, None)

    @property
    def label(self) -> str:
        return self._labelled("actDCF")

    @property
    def thresholds(self) -> tuple[float]:
        return (math.log(self._odds),)

    def measure(self, roc: biofw.RocCurve) -> float:
        point = np.searchsorted(roc.threshold, self.thresholds)
        return self._cost(roc.fmr[point], roc.fnmr[point])
