from dataclasses import dataclass
from typing import Annotated, ClassVar

from msgspec import Meta

import biofw

Cost = Annotated[float, Meta(gt=0)]


@dataclass(frozen=True)
class MinDcf:
    """The least normalised detection cost.

    The least, over all thresholds, of `miss_cost * prior * FNMR + false_cost * (1 - prior) * FMR`, over the
    cost of the better of accepting all and rejecting all. Tied scores are never split, so a system whose
    scores are all equal has 1.

    prior: the chance that a trial is genuine.
    miss_cost, false_cost: the costs of a false non-match and of a false match.
    """

    prior: Annotated[float, Meta(gt=0, lt=1)] = 0.01
    miss_cost: Cost = 1.0
    false_cost: Cost = 1.0

    better: ClassVar = "lower"
    label: ClassVar = "minDCF"

    def measure(self, roc: biofw.RocCurve) -> float:
        miss, false = self.miss_cost * self.prior, self.false_cost * (1 - self.prior)
        return float((miss * roc.fnmr + false * roc.fmr).min() / min(miss, false))
