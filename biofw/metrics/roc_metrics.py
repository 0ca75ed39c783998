"""Measures a plugin's metric of the ROC.

A metric of the ROC may be any function, so no formula gives its variance. It is measured by Fay's generalised
replication (Fay 1989; Judkins 1990): in each replicate, every cluster of subjects weighs 1 + FAY or 1 - FAY,
by the signs in one row of a Hadamard matrix, and both rates move by those signs times the clusters' shifts.
With m[r] the metric on replicate r's ROC,

    variance = mean((m[r] - mean(m)) ** 2) / FAY ** 2.

For a mean this is exactly the jackknife of `variance.py`. Unlike that, replication also suits quantiles (Shao
and Wu 1992). All systems get the same replicates, so their differences pair up. Nothing is random.
"""

from collections.abc import Sequence
from math import copysign, isfinite, sqrt

import numpy as np

from biofw.arrays import Floats, Ints
from biofw.components.boundaries import RocCurve
from biofw.components.calling import as_numbers
from biofw.components.traits import Step
from biofw.errors import PluginError, plugin_errors
from biofw.metrics.catalogue import limits_of, sign_of
from biofw.metrics.variance import JackknifeVariance, OwnScale, Statistic, with_two_of_each
from biofw.metrics.verification import RocSide, Verification

FAY = 0.8
"""Near 1, a replicate all but drops a subject, and so shows how much a curved metric can hang on one."""

_OPTIMISM = 1.5
"""The bias of a minimum grows as the noise to the power 4/3, so the replicates show about 2/3 of it."""
_FEWEST_REPLICATES = 32
_KEPT_RATES = np.concatenate([np.geomspace(1e-9, 0.05, 300), np.linspace(0.05, 1, 300)])
"""Replicates keep the points of a long ROC at which either rate passes these."""


def call_metric(metric: Step, fmr: Floats, fnmr: Floats, threshold: Floats) -> float:
    """Return a metric's value on one ROC, of which it gets a copy."""
    with plugin_errors(metric.name, "on the ROC"), np.errstate(all="ignore"):
        output = metric.component.measure(RocCurve(fmr.copy(), fnmr.copy(), threshold.copy()))
    if (value := as_numbers(output, metric.name, "for the ROC")).size != 1:
        raise PluginError(f"The metric {metric.name} must return one number, not the shape {value.shape}.")
    return float(value.item())


class Replicates:
    """An ROC and its replicates, which all the metrics share. `pinned` are the thresholds that they read."""

    def __init__(self, verification: Verification, clusters: int, pinned: Sequence[float]) -> None:
        mates, others = verification.genuine.population, verification.impostors.population
        fmr, fnmr, threshold = verification.roc.curve()
        if fmr[0] < 1 or fnmr[0] > 0:  # failures are the first segment, as of the built-in figures' ROC
            fmr, fnmr, threshold = np.append(1.0, fmr), np.append(0.0, fnmr), np.append(-np.inf, threshold)
        self._whole = fmr, fnmr, threshold
        if len(fmr) > 2 * len(_KEPT_RATES):
            passing = (
                np.searchsorted(fnmr, _KEPT_RATES),
                len(fmr) - np.searchsorted(fmr[::-1], _KEPT_RATES, "right"),
            )
            ends = [0, len(fmr), *np.searchsorted(threshold, pinned)]
            kept = np.unique(
                np.concatenate([ends, *passing, passing[0] - 1, passing[1] - 1]).clip(0, len(fmr) - 1)
            )
            fmr, fnmr, threshold = fmr[kept], fnmr[kept], threshold[kept]
        signs = FAY * hadamard(clusters)

        def reweighted(side: RocSide, rejected: Floats) -> Floats:
            shifts = side.population.shifts(side.rejected_by_cluster(rejected), rejected)[:clusters]
            return np.maximum.accumulate((rejected + signs @ shifts).clip(0, 1), axis=1)

        fmrs, fnmrs = 1 - reweighted(verification.impostors, 1 - fmr), reweighted(verification.genuine, fnmr)
        first, last = np.arange(len(fmr)) == 0, np.arange(len(fmr)) == len(fmr) - 1
        cautious = (
            np.where(first | last, fmr, with_two_of_each(fmr, 0, 1, others.trials)),
            np.where(first | last, fnmr, with_two_of_each(fnmr, 0, 1, mates.cautious_trials)),
        )
        self._rates = [(fmr, fnmr), cautious, (first * 1.0, last * 1.0), *zip(fmrs, fnmrs, strict=True)]
        self._threshold, self._sides = threshold, (mates, others)

    def measure(self, metric: Step) -> Statistic | str:
        """Return a metric of the ROC, with its variance."""
        if not isfinite(value := call_metric(metric, *self._whole)):
            return f"undefined: {metric.name} gives {value} on these scores"
        thinned, cautious, best, *rest = (
            call_metric(metric, *rates, self._threshold) for rates in self._rates
        )
        replicates, sign, (mates, others) = np.array(rest), sign_of(metric.traits.better), self._sides
        pull = cautious - thinned if isfinite(cautious) else 0
        is_bound = isfinite(best) and bool((sign * (best - np.append(replicates, value)) >= 0).all())
        with np.errstate(invalid="ignore"):  # an infinite replicate leaves it without an interval
            shifts = (replicates - replicates.mean()) / (FAY * sqrt(len(replicates)))
            # If noise in the rates flatters the metric, as it does a minimum, so did this sample's noise.
            optimism = _OPTIMISM * max(sign * float(replicates.mean() - thinned), 0) / FAY**2
        trials, units = min(mates.trials, others.trials), min(mates.units, others.units)
        jackknife = JackknifeVariance(shifts, 0, 0, trials, units, min(mates.degrees, others.degrees), False)
        limits = limits_of(metric, best if is_bound else None)
        scale = OwnScale(pull, *limits, copysign(pull, -sign), pull - sign * optimism)
        return Statistic(value, jackknife, scale=scale)


def hadamard(clusters: int) -> Ints:
    """Return (replicates, clusters) signs, whose columns are orthogonal and each sum to zero."""
    rows = np.arange(max(1 << clusters.bit_length(), _FEWEST_REPLICATES))
    return np.where(np.bitwise_count(rows[:, np.newaxis] & np.arange(1, clusters + 1)) & 1, -1, 1)
