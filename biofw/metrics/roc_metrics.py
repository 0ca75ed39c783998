"""Measures a plugin's metric of the ROC.

A metric of the ROC may be any function, so no formula gives its variance. It is measured by Fay's generalised
replication (Fay 1989; Judkins 1990): in each replicate, every cluster of subjects weighs 1 + FAY or 1 - FAY,
by the signs in one row of a Hadamard matrix, and both rates move by those signs times the clusters' shifts.
With m[r] the metric on replicate r's ROC,

    variance = mean((m[r] - mean(m)) ** 2) / FAY ** 2.

For a mean this is exactly the jackknife of `variance.py`. Unlike that, replication also suits quantiles (Shao
and Wu 1992). All systems get the same replicates, so their differences pair up. Nothing is random.
"""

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
from biofw.trials.tally import Tally

FAY = 0.5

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


def of_roc(metric: Step, verification: Verification, tally: Tally) -> Statistic | str:
    """Return a metric of the ROC, with its variance."""
    roc, mates, others = verification.roc, verification.genuine.population, verification.impostors.population
    if reason := roc.why_undefined():
        return reason
    fmr, fnmr, threshold = roc.curve()
    if fmr[0] < 1 or fnmr[0] > 0:  # failures are the first segment, as they are of the built-in figures' ROC
        fmr, fnmr, threshold = np.append(1.0, fmr), np.append(0.0, fnmr), np.append(-np.inf, threshold)
    if not isfinite(value := call_metric(metric, fmr, fnmr, threshold)):
        return f"undefined: {metric.name} gives {value} on these scores"
    if len(fmr) > 2 * len(_KEPT_RATES):
        passing = np.searchsorted(fnmr, _KEPT_RATES), np.searchsorted(-fmr, -_KEPT_RATES)
        pinned = np.searchsorted(threshold, metric.traits.thresholds)
        points = np.concatenate([[0, len(fmr)], *passing, passing[0] - 1, passing[1] - 1, pinned])
        kept = np.unique(points.clip(0, len(fmr) - 1))
        fmr, fnmr, threshold = fmr[kept], fnmr[kept], threshold[kept]
    signs = FAY * hadamard(tally.impostors.clusters)

    def reweighted(side: RocSide, rejected: Floats) -> Floats:
        shifts = side.population.shifts(side.rejected_by_cluster(rejected), rejected)[: signs.shape[1]]
        return np.maximum.accumulate((rejected + signs @ shifts).clip(0, 1), axis=1)

    fmrs, fnmrs = 1 - reweighted(verification.impostors, 1 - fmr), reweighted(verification.genuine, fnmr)
    replicates = np.array([call_metric(metric, *rates, threshold) for rates in zip(fmrs, fnmrs, strict=True)])
    first, last = np.arange(len(fmr)) == 0, np.arange(len(fmr)) == len(fmr) - 1
    cautious_fmr = np.where(first | last, fmr, with_two_of_each(fmr, 0, 1, others.trials))
    cautious_fnmr = np.where(first | last, fnmr, with_two_of_each(fnmr, 0, 1, mates.cautious_trials))
    thinned, sign = call_metric(metric, fmr, fnmr, threshold), sign_of(metric.traits.better)
    pull = call_metric(metric, cautious_fmr, cautious_fnmr, threshold) - thinned
    pull = pull if isfinite(pull) else 0
    best = call_metric(metric, first * 1.0, last * 1.0, threshold)
    is_bound = isfinite(best) and bool((sign * (best - np.append(replicates, value)) >= 0).all())
    with np.errstate(invalid="ignore"):  # an infinite replicate leaves it without an interval
        shifts = (replicates - replicates.mean()) / (FAY * sqrt(len(replicates)))
    # If noise in the rates flatters the metric, as it does a minimum, then so did the noise of this sample.
    optimism = _OPTIMISM * max(sign * (replicates.mean() - thinned), 0) / FAY**2
    trials, units = min(mates.trials, others.trials), min(mates.units, others.units)
    jackknife = JackknifeVariance(shifts, 0, 0, trials, units, min(mates.degrees, others.degrees), False)
    limits = limits_of(metric, best if is_bound else None)
    scale = OwnScale(pull, *limits, copysign(pull, -sign), pull - sign * optimism)
    return Statistic(value, jackknife, scale=scale)


def hadamard(clusters: int) -> Ints:
    """Return (replicates, clusters) signs, whose columns are orthogonal and each sum to zero."""
    rows = np.arange(max(1 << clusters.bit_length(), _FEWEST_REPLICATES))
    return np.where(np.bitwise_count(rows[:, np.newaxis] & np.arange(1, clusters + 1)) & 1, -1, 1)
