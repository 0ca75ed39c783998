"""How often a matcher accepts each species of attack, at the thresholds that the bona fide trials gave."""

from dataclasses import replace

import numpy as np

from biofw.metrics.variance import Statistic, Statistics, proportion
from biofw.trials.tally import Attacks, TrialIndex


def attack_rates(attacks: Attacks, bona_fide: Statistics) -> dict[str, Statistics]:
    """Return for each species its IAPAR at each threshold of `bona_fide`. A failed attack is a rejected one.

    Plain `iapar` is at the threshold of the EER: the development set's, if there is one.
    """
    thresholds = {
        "iapar" + "".join(name.partition("@")[1:]): statistic.threshold
        for name, statistic in bona_fide.items()
        if isinstance(statistic, Statistic) and statistic.threshold is not None
        if name.partition("@")[0] in ("eer", "fnmr")
    }
    nobody = np.empty(0, np.int64)
    index = TrialIndex((), (), nobody, nobody, (), nobody, anonymous=attacks.subject is None)
    subject = np.arange(len(attacks.score)) if attacks.subject is None else attacks.subject
    rates: dict[str, Statistics] = {}
    for number, species in enumerate(attacks.names):
        rows = attacks.species == number
        scores = attacks.score[rows].astype(np.float64)
        rates[species] = {
            name: replace(proportion(index, scores >= threshold, subject[rows]), threshold=threshold)
            for name, threshold in thresholds.items()
        }
    return rates
