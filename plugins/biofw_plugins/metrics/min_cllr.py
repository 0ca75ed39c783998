from dataclasses import dataclass
from typing import ClassVar

import numpy as np

import biofw


@dataclass(frozen=True)
class MinCllr:
    """The Cllr that remains after the best calibration.

    The Cllr of the scores after the rising map that makes it least, which pooling adjacent violators finds.
    Tied scores stay tied. It depends on the order of the scores alone, and lies from 0 to 1 bit.
    """

    better: ClassVar = "lower"
    label: ClassVar = "minCllr"
    unit: ClassVar = "bits"
    limits: ClassVar = (0, 1)

    def measure(self, roc: biofw.RocCurve) -> float:
        return _on_the_hull(roc.fmr, roc.fnmr)


@biofw.kernel()
def _on_the_hull(fmr: biofw.Array, fnmr: biofw.Array) -> float:
    """Each pool is a segment of the ROC's convex hull, and the segment's slope is its likelihood ratio."""
    genuine, impostor, pools = np.empty(len(fmr)), np.empty(len(fmr)), 0
    for point in range(1, len(fmr)):
        mates, others = fnmr[point] - fnmr[point - 1], fmr[point - 1] - fmr[point]
        while pools and mates * impostor[pools - 1] <= genuine[pools - 1] * others:
            pools -= 1
            mates, others = mates + genuine[pools], others + impostor[pools]
        genuine[pools], impostor[pools] = mates, others
        pools += mates + others > 0
    cost = 0.0
    for pool in range(pools):
        mates, others = genuine[pool], impostor[pool]
        if mates > 0 and others > 0:
            cost += mates * np.log2(1 + others / mates) + others * np.log2(1 + mates / others)
    return cost / 2
