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
