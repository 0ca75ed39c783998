from dataclasses import dataclass
from typing import ClassVar

import numpy as np

import biofw


@dataclass(frozen=True)
class Cllr:
    """The cost of the scores as log-likelihood ratios.

    Half the sum of the mean of log2(1 + exp(-s)) over genuine trials and of log2(1 + exp(s)) over impostors.
    Scores of 0 cost one bit. It judges calibration too, so it suits only scores that are meant as natural
    logarithms of likelihood ratios. Brümmer and du Preez, "Application-independent evaluation of speaker
    detection", 2006.
    """

    better: ClassVar = "lower"
    label: ClassVar = "Cllr"
    unit: ClassVar = "bits"
    limits: ClassVar = (0, None)
    pointwise: ClassVar = True

    def measure_trials(self, trials: biofw.ScoredTrials) -> biofw.Array:
        against = np.negative(trials.score, out=trials.score.copy(), where=trials.genuine)
        # ln(1 + exp(x)) in place, which is several times as quick as np.logaddexp.
        loss = np.copysign(against, -1.0)
        np.log1p(np.exp(loss, out=loss), out=loss)
        loss += np.maximum(against, 0, out=against)
        return np.asarray(np.divide(loss, np.log(2), out=loss))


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
        from scipy.optimize import isotonic_regression  # slow to import, and Cllr does not need it

        # Only a point that the FMR falls to can lie on the ROC's convex hull, and most do not.
        corner = np.concatenate([[True], roc.fmr[1:-1] < roc.fmr[:-2], [True]])
        genuine, impostor = np.diff(roc.fnmr[corner]), -np.diff(roc.fmr[corner])
        filled = genuine + impostor > 0
        genuine, weight = genuine[filled], (genuine + impostor)[filled]
        pooled = isotonic_regression(genuine / weight, weights=weight)
        shares = np.stack([pooled.x[pooled.blocks[:-1]], 1 - pooled.x[pooled.blocks[:-1]]])
        return float(np.sum(pooled.weights * shares * np.log2(1 / np.where(shares > 0, shares, 1))) / 2)
