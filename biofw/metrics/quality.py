"""Error against discard: how far the FNMR falls as the pairs of the lowest quality are thrown away.

Grother and Tabassi, "Performance of biometric quality measures", 2007. The partial area is the stepwise one
of Schlett, Rathgeb, Tapia and Busch, "Considerations on the evaluation of biometric quality assessment
algorithms", 2023. Its variance comes from the replicates of `replicates.py`, each with its own threshold.
"""

from itertools import combinations
from math import sqrt

import numpy as np

from biofw.arrays import Array, Bools, Floats, fixed_shuffle
from biofw.metrics.comparisons import corrected, paired_difference
from biofw.metrics.estimates import QualityComparison, QualityFigures
from biofw.metrics.intervals import estimates, own_units
from biofw.metrics.replicates import replicate_shifts, replicate_weights
from biofw.metrics.variance import JackknifeVariance, OwnScale, Statistic
from biofw.trials.bins import allowed, run_starts
from biofw.trials.tally import Tally

START_FNMR = 0.05
MOST_DISCARDED = 0.2
RANDOM = "(random)"
"""Stands for discarding at random, which leaves the FNMR as it is."""

_CLUSTERS = 63


class Discards:
    """The genuine trials that have a score, in the order in which each measure of quality discards them."""

    def __init__(self, tally: Tally) -> None:
        assert tally.quality is not None
        scored = np.flatnonzero(~np.isnan(tally.genuine.score))
        index, values = tally.index, tally.quality.values[:, scored]
        person = index.person(index.probe_subject[tally.genuine.probe[scored]])
        # Ties are settled by all that is known of a trial, so that the order of the rows cannot matter.
        order = np.lexsort((*([] if index.anonymous else [person]), *values, tally.genuine.score[scored]))
        self.scores = tally.genuine.score[rising := scored[order]]
        self.person = fixed_shuffle(len(order)) if index.anonymous else person[order]
        self.threshold = float(self.scores[allowed(START_FNMR, len(rising))]) if len(rising) else np.nan
        self._steps = {}
        measures = dict(zip(tally.quality.names, tally.quality.values[:, rising], strict=True))
        for name, values in (measures | {RANDOM: np.zeros(len(rising))}).items():
            values = np.where(np.isnan(values), -np.inf, values)  # what has no quality goes first
            order = np.argsort(values)
            self._steps[name] = order, np.flatnonzero(run_starts(values[order]))

    def curves(self, weights: Floats | None = None) -> dict[str, tuple[Floats, Floats]]:
        """Return for each measure the shares discarded, and the FNMR of the rest from each of those on."""
        weights = np.ones(len(self.scores)) if weights is None else weights
        reached = np.searchsorted(weights.cumsum(), START_FNMR * weights.sum() * (1 + 1e-12), side="right")
        missed: Bools = self.scores < self.scores[reached]
        found: dict[str, tuple[Floats, Floats]] = {}
        for name, (order, starts) in self._steps.items():
            kept, errors = (_from_each(it[order])[starts] for it in (weights, weights * missed))
            found[name] = 1 - kept / kept[0], errors / kept
        return found

    def areas(self, weights: Floats | None = None) -> Floats:
        """Return the area under each curve, up to `MOST_DISCARDED`."""
        curves = self.curves(weights).values()
        return np.array(
            [np.diff(np.minimum(x, MOST_DISCARDED), append=MOST_DISCARDED) @ y for x, y in curves]
        )


def _from_each(values: Array) -> Array:
    return values[::-1].cumsum()[::-1]


def quality_figures(tally: Tally, distance: bool) -> QualityFigures | None:
    """Return each measure's partial area with its interval, and the paired tests between the measures."""
    if tally.quality is None or not len((discards := Discards(tally)).scores):
        return None
    names, people = [*tally.quality.names, RANDOM], np.unique(discards.person, return_inverse=True)[1]
    sizes, trials = np.bincount(cluster := people % _CLUSTERS), len(people) / tally.index.repeats
    replicates = np.array([discards.areas(weights[cluster]) for weights in replicate_weights(len(sizes))])
    # As in the jackknife, C clusters have only C - 1 independent deviations.
    degrees = float(sizes.sum() ** 2 / np.square(sizes).sum() - 1)
    shifts = replicate_shifts(replicates) * sqrt((degrees + 1) / max(degrees, 1))
    units, one_error, areas = int(people.max()) + 1, MOST_DISCARDED / trials, {}
    for name, area, own in zip(names, discards.areas().tolist(), shifts.T, strict=True):
        jackknife = JackknifeVariance(own, 0, 0, trials, units, degrees, False)
        areas[name] = Statistic(
            area, jackknife, scale=OwnScale(2 * one_error, 0, MOST_DISCARDED, 3 * one_error)
        )
    pairs = list(combinations(names, 2))
    tests = corrected([paired_difference(areas[a], areas[b]) for a, b in pairs], len(pairs))
    comparisons = []
    for (a, b), test in zip(pairs, tests, strict=True):
        (low, high), p_value = test.interval, test.p_value
        winner = a if high < 0 else b if low > 0 else None
        comparisons.append(
            QualityComparison(
                a=a, b=b, difference=test.value, low=low, high=high, p_value=p_value, winner=winner
            )
        )
    return QualityFigures(
        threshold=own_units(discards.threshold, distance),
        fnmr=float(np.mean(discards.scores < discards.threshold)),
        most_discarded=MOST_DISCARDED,
        pauc=estimates(dict(areas)),
        comparisons=comparisons,
    )
