from dataclasses import dataclass
from typing import ClassVar

import biofw
from biofw_plugins.fusers.scaling import Weights, branch_weights, check_weights, weighted_sum


@dataclass(frozen=True)
class WeightedSum:
    """Sum of the scores as they are, each times a weight.

    It learns nothing, so it runs on any protocol. The weights must bring the branches to one scale. A
    distance counts negatively. Kittler, Hatef, Duin and Matas, "On combining classifiers", 1998.

    weights: one for each branch; all 1 by default.
    """

    weights: Weights = None

    gallery_dependent: ClassVar[bool] = False
    releases_gil: ClassVar[bool] = True

    def __post_init__(self) -> None:
        check_weights(self.weights)

    def fuse(self, scores: biofw.Array) -> biofw.Array:
        return weighted_sum(scores.astype(float), branch_weights(self.weights, len(scores)))
