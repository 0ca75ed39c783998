"""Measures a plugin's metric of the ROC, with its variance from the replicates of `replicates.py`."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from math import copysign, isfinite

import numpy as np

from biofw.arrays import Floats
from biofw.components.boundaries import RocCurve
from biofw.components.calling import as_numbers
from biofw.components.traits import Step
from biofw.errors import PluginError, plugin_errors
from biofw.metrics.catalogue import limits_of, sign_of
from biofw.metrics.replicates import FAY, independent_shifts, replicate_shifts, replicate_weights
from biofw.metrics.variance import RULE_OF_THREE, JackknifeVariance, OwnScale, Statistic, with_two_of_each
from biofw.metrics.verification import Verification

_KEPT_RATES = np.concatenate([np.geomspace(1e-9, 0.05, 300), np.linspace(0.05, 1, 300)])
"""Replicates keep the points of a long ROC at which either rate passes these."""


def call_metric(metric: Step, rates: Sequence[tuple[Floats, Floats]], threshold: Floats) -> Floats:
    """Return a metric's value on each of some ROCs, given as their FMR and FNMR. It gets copies."""
    with plugin_errors(metric.name, "on the ROC"), np.errstate(all="ignore"):
        outputs = [metric.component.measure(RocCurve(*map(np.copy, (*it, threshold)))) for it in rates]
    for at, output in enumerate(outputs):
        if not isinstance(output, float):
            if (value := as_numbers(output, metric.name, "for the ROC")).size != 1:
                raise PluginError(
                    f"The metric {metric.name} must return one number, not the shape {value.shape}."
                )
            outputs[at] = value.item()
    return np.array(outputs, np.float64)


class ReplicatedRoc:
    """An ROC and its replicates, which all the metrics share. `pinned` are the thresholds that they read."""

    def __init__(self, verification: Verification, pinned: Sequence[float]) -> None:
        sides = verification.impostors, verification.genuine
        others, mates = self._people = [side.population for side in sides]
        fmr, fnmr, threshold = verification.roc.curve()
        if fmr[0] < 1 or fnmr[0] > 0:  # failures are the first segment, as of the built-in figures' ROC
            fmr, fnmr, threshold = np.append(1.0, fmr), np.append(0.0, fnmr), np.append(-np.inf, threshold)
        self._whole = RocCurve(fmr, fnmr, threshold)
        fmr, fnmr, self._threshold = _thinned(self._whole, pinned)
        first, last = np.arange(len(fmr)) == 0, np.arange(len(fmr)) == len(fmr) - 1
        cautious = (
            np.where(first | last, fmr, with_two_of_each(fmr, 0, 1, others.trials)),
            np.where(first | last, fnmr, with_two_of_each(fnmr, 0, 1, mates.cautious_trials)),
        )
        self._fixed = [(fmr, fnmr), cautious, (first * 1.0, last * 1.0)]
        rejected = 1 - fmr, fnmr
        shifts = [
            it.population.shifts(it.rejected_by_cluster(at), at)
            for it, at in zip(sides, rejected, strict=True)
        ]
        self._by_cluster, self._by_trial = _replicated(rejected, shifts), None
        if (
            mates.index.anonymous
        ):  # their clusters follow the order of the rows, and serve only to pair systems
            self._by_trial = _replicated(
                rejected, independent_shifts(rejected, (others.trials, mates.trials))
            )

    def measure(self, metric: Step) -> Statistic | str:
        """Return a metric of the ROC, with its variance."""
        whole, on = self._whole, partial(call_metric, metric, threshold=self._threshold)
        if not isfinite(value := call_metric(metric, [(whole.fmr, whole.fnmr)], whole.threshold).item()):
            return f"undefined: {metric.name} gives {value} on these scores"
        (thinned, cautious, best), replicates = on(self._fixed).tolist(), on(self._by_cluster)
        jackknife = self._jackknife(replicates)
        if self._by_trial is not None:
            own = self._jackknife(replicates := on(self._by_trial)).variance
            jackknife = replace(jackknife, independent=own, anonymous=True)
        sign, pull = sign_of(metric.traits.better), cautious - thinned if isfinite(cautious) else 0
        is_bound = isfinite(best) and bool((sign * (best - np.append(replicates, value)) >= 0).all())
        with np.errstate(invalid="ignore"):  # an infinite replicate leaves it without an interval
            # If noise in the rates flatters the metric, as it does a minimum, so did this sample's noise.
            optimism = max(sign * float(replicates.mean() - thinned), 0) / FAY**2
        limits = limits_of(metric, best if is_bound else None)
        scale = OwnScale(pull, *limits, copysign(RULE_OF_THREE * pull, -sign), pull - sign * optimism)
        return Statistic(value, jackknife, scale=scale)

    def _jackknife(self, replicates: Floats) -> JackknifeVariance:
        trials, units = min(it.trials for it in self._people), min(it.units for it in self._people)
        degrees = min(it.degrees for it in self._people)
        return JackknifeVariance(
            replicate_shifts(replicates), 0, 0, trials, units, degrees, False, curved=True
        )


def _thinned(roc: RocCurve, pinned: Sequence[float]) -> tuple[Floats, Floats, Floats]:
    points = len(roc.fmr)
    if points <= 2 * len(_KEPT_RATES):
        return roc.fmr, roc.fnmr, roc.threshold
    passing = (
        np.searchsorted(roc.fnmr, _KEPT_RATES),
        points - np.searchsorted(roc.fmr[::-1], _KEPT_RATES, "right"),
    )
    ends = [0, points, *np.searchsorted(roc.threshold, pinned)]
    kept = np.unique(np.concatenate([ends, *passing, passing[0] - 1, passing[1] - 1]).clip(0, points - 1))
    return roc.fmr[kept], roc.fnmr[kept], roc.threshold[kept]


def _replicated(rejected: Sequence[Floats], shifts: Sequence[Floats]) -> list[tuple[Floats, Floats]]:
    """The FMR and the FNMR of each replicate, from the shares of impostors and of genuine trials rejected."""
    moves = replicate_weights(len(shifts[0])) - 1
    others, mates = sides = [moves @ own for own in shifts]
    for moved, rates in zip(sides, rejected, strict=True):
        moved += rates
        np.maximum.accumulate(moved.clip(0, 1, out=moved), axis=1, out=moved)
    return list(zip(np.subtract(1, others, out=others), mates, strict=True))
