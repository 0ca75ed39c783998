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

    def measure_trials(self, trials: biofw.ScoredTrials) -> biofw.Array:
        return np.asarray(np.logaddexp(0, np.where(trials.genuine, -trials.score, trials.score)) / np.log(2))
