from dataclasses import dataclass
from typing import ClassVar

import numpy as np

import biofw


@dataclass(frozen=True)
class MeanAveragePrecision:
    """The mean average precision of the searches.

    With a probe's mates at the ranks r1 < r2 < ..., its average precision is the mean of i / ri. A tie counts
    against the mate, and a mate without a score adds 0.
    """

    better: ClassVar = "higher"
    label: ClassVar = "mAP"
    unit: ClassVar = "%"

    def measure_ranks(self, ranks: biofw.Ragged) -> biofw.Array:
        starts, mates = ranks.offsets[:-1], np.diff(ranks.offsets)
        found = np.arange(1, len(ranks.values) + 1) - np.repeat(starts, mates)
        return np.asarray(np.add.reduceat(found / ranks.values, starts) / mates)


@dataclass(frozen=True)
class MeanInverseNegativePenalty:
    """The mean precision at the last mate of each search.

    With the last of a probe's R mates at rank r, its inverse negative penalty is R / r. Ye, Shen, Lin, Xiang,
    Shao and Hoi, "Deep learning for person re-identification: a survey and outlook", 2021.
    """

    better: ClassVar = "higher"
    label: ClassVar = "mINP"
    unit: ClassVar = "%"

    def measure_ranks(self, ranks: biofw.Ragged) -> biofw.Array:
        return np.asarray(np.diff(ranks.offsets) / ranks.values[ranks.offsets[1:] - 1])
