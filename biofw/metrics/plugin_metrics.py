"""Gives a plugin's metric its value, and the variance by subject that its interval and paired tests need.

A metric of the ROC may be any function, so no formula gives its variance. It is measured by Fay's generalised
replication (Fay 1989; Judkins 1990): in each replicate, every cluster of subjects weighs 1 + FAY or 1 - FAY,
by the signs in one row of a Hadamard matrix, and both rates move by those signs times the clusters' shifts.
With m[r] the metric on replicate r's ROC,

    variance = mean((m[r] - mean(m)) ** 2) / FAY ** 2.

For a mean this is exactly the jackknife of `variance.py`. Unlike that, replication also suits quantiles (Shao
and Wu 1992). All systems get the same replicates, so their differences pair up. Nothing is random.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from math import isfinite, sqrt

import numpy as np

from biofw.arrays import Floats, Ints
from biofw.components.boundaries import RocCurve, ScoredTrials
from biofw.components.calling import as_numbers
from biofw.components.traits import Step
from biofw.errors import PluginError, plugin_errors
from biofw.metrics.catalogue import PERCENT, Catalogue, MetricInfo, sign_of
from biofw.metrics.counts import has_failures
from biofw.metrics.variance import (
    JackknifeVariance,
    OwnScale,
    Population,
    Statistic,
    Statistics,
    mean_over_pairs,
)
from biofw.metrics.verification import RocSide, Verification
from biofw.trials.tally import Tally

FAY = 0.5

_FEWEST_REPLICATES = 32
_KEPT_RATES = np.concatenate([np.geomspace(1e-9, 0.05, 300), np.linspace(0.05, 1, 300)])
"""Replicates keep the points of a long ROC at which either rate passes these."""


@dataclass(frozen=True)
class Measured:
    """What the plugins' metrics make of one tally, each under its key."""

    plain: Statistics = field(default_factory=dict)
    fair: Statistics = field(default_factory=dict)
    """With each failure as a rejection. Systems are compared on these."""
    groups: Mapping[tuple[int, bool], Statistics] = field(default_factory=dict)
    """By the group's number, and by whether failures count."""


def catalogue_of(metrics: Mapping[str, Step]) -> Catalogue:
    """Return the catalogue of a run that asks for these metrics, each under its key."""
    return Catalogue({key: _describe(key, metric) for key, metric in metrics.items()})


def _describe(key: str, metric: Step) -> MetricInfo:
    traits, is_named = metric.traits, key.partition("(")[0].strip() != metric.name
    label = key if is_named or not traits.label else traits.label + key.removeprefix(metric.name)
    return MetricInfo(label=label, unit=traits.unit, better=traits.better, call=str(metric))


def measure_metrics(metrics: Mapping[str, Step], tally: Tally, ranks_only: str | None = None) -> Measured:
    """Measure each metric on a tally. `ranks_only` is the reason why its scores support none, if so."""
    if not metrics or ranks_only:
        reasons: Statistics = dict.fromkeys(metrics, ranks_only or "")
        return Measured(reasons, reasons)

    def measure(generalised: bool, group: int | None = None) -> Statistics:
        verification = Verification.of(tally, generalised=generalised, group=group)
        return {
            key: _of_trials(metric, tally, generalised)
            if metric.traits.per_trial
            else _of_roc(metric, verification, tally)
            for key, metric in metrics.items()
            if group is None or not metric.traits.per_trial
        }

    kinds = {False, has_failures(tally)}
    whole = {generalised: measure(generalised) for generalised in kinds}
    groups = {(at, kind): measure(kind, at) for at in range(len(tally.index.groups)) for kind in kinds}
    for key, it in whole[False].items():
        if metrics[key].traits.unit == PERCENT and not (isinstance(it, str) or -1e-9 < it.value < 1 + 1e-9):
            raise PluginError(f'The metric {key} gives {it.value:g}, but the unit "%" is for fractions of 1.')
    return Measured(whole[False], whole[max(kinds)], groups)


def call_metric(metric: Step, fmr: Floats, fnmr: Floats, threshold: Floats) -> float:
    """Return a metric's value on one ROC, of which it gets a copy."""
    with plugin_errors(metric.name, "on the ROC"), np.errstate(all="ignore"):
        output = metric.component.measure(RocCurve(fmr.copy(), fnmr.copy(), threshold.copy()))
    if (value := as_numbers(output, metric.name, "for the ROC")).size != 1:
        raise PluginError(f"The metric {metric.name} must return one number, not the shape {value.shape}.")
    return float(value.item())


def _of_roc(metric: Step, verification: Verification, tally: Tally) -> Statistic | str:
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
        points = np.concatenate([[0, len(fmr)], *passing, passing[0] - 1, passing[1] - 1])
        kept = np.unique(points.clip(0, len(fmr) - 1))
        fmr, fnmr, threshold = fmr[kept], fnmr[kept], threshold[kept]
    signs = FAY * _hadamard(tally.impostors.clusters)

    def reweighted(side: RocSide, rejected: Floats) -> Floats:
        shifts = side.population.shifts(side.rejected_by_cluster(rejected), rejected)[: signs.shape[1]]
        return np.maximum.accumulate((rejected + signs @ shifts).clip(0, 1), axis=1)

    fmrs, fnmrs = 1 - reweighted(verification.impostors, 1 - fmr), reweighted(verification.genuine, fnmr)
    replicates = np.array([call_metric(metric, *rates, threshold) for rates in zip(fmrs, fnmrs, strict=True)])
    first, last = np.arange(len(fmr)) == 0, np.arange(len(fmr)) == len(fmr) - 1
    cautious_fmr = np.where(first | last, fmr, _with_two_of_each(fmr, 0, 1, others.trials))
    cautious_fnmr = np.where(first | last, fnmr, _with_two_of_each(fnmr, 0, 1, _cautious_trials(mates)))
    pull = call_metric(metric, cautious_fmr, cautious_fnmr, threshold)
    pull -= call_metric(metric, fmr, fnmr, threshold)
    best = call_metric(metric, first * 1.0, last * 1.0, threshold)
    sign = sign_of(metric.traits.better)
    is_bound = isfinite(best) and bool((sign * (best - np.append(replicates, value)) >= 0).all())
    with np.errstate(invalid="ignore"):  # an infinite replicate leaves it without an interval
        shifts = (replicates - replicates.mean()) / (FAY * sqrt(len(replicates)))
    trials, units = min(mates.trials, others.trials), min(mates.units, others.units)
    jackknife = JackknifeVariance(shifts, 0, 0, trials, units, min(mates.degrees, others.degrees), False)
    scale = _scale(metric, pull if isfinite(pull) else 0, best if is_bound else None)
    return Statistic(value, jackknife, scale=scale)


def _of_trials(metric: Step, tally: Tally, generalised: bool) -> Statistic | str:
    assert tally.scored is not None
    every = tally.scored
    counted = ~np.isnan(every.score) | generalised
    trials = replace(every, **{name: it[counted] for name, it in vars(every).items() if np.ndim(it)})
    trials.score[np.isnan(trials.score)] = -np.inf  # which every threshold rejects
    genuine, first, second = trials.genuine.copy(), trials.probe_subject.copy(), trials.gallery_subject.copy()
    values = call_trial_metric(metric, trials)
    if np.isinf(values).any():
        return f"undefined: {metric.name} is infinite for some trials"
    means = []
    for rows in (genuine & ~np.isnan(values), ~genuine & ~np.isnan(values)):
        if rows.any():
            mean, people = mean_over_pairs(tally.index, values[rows], first[rows], second[rows])
            low, high = (0, 1) if metric.traits.unit == PERCENT else (values[rows].min(), values[rows].max())
            pull = _with_two_of_each(mean.value, low, high, _cautious_trials(people)) - mean.value
            means.append((mean, pull))
    if not means:
        return f"undefined: {metric.name} gives no trial a value"
    (one, one_pull), (other, other_pull) = means[0], means[-1]
    jackknife = one.jackknife if one is other else one.jackknife.mean_with(other.jackknife)
    best = (np.nanmax if metric.traits.better == "higher" else np.nanmin)(values)
    scale = _scale(metric, float(one_pull + other_pull) / 2, float(best))
    return Statistic((one.value + other.value) / 2, jackknife, scale=scale)


def call_trial_metric(metric: Step, trials: ScoredTrials) -> Floats:
    """Return a per-trial metric's value for each trial."""
    with plugin_errors(metric.name, "on the trials"), np.errstate(all="ignore"):
        output = metric.component.measure_trials(trials)
    if (values := as_numbers(output, metric.name, "for the trials")).shape != trials.score.shape:
        raise PluginError(
            f"The metric {metric.name} must return a value for each of the {len(trials.score):,} trials, not "
            f"an array of shape {values.shape}."
        )
    return values.astype(np.float64, copy=False)


def _scale(metric: Step, pull: float, best: float | None) -> OwnScale:
    low, high = (0.0, 1.0) if metric.traits.unit == PERCENT else (None, None)
    if best is not None and metric.traits.unit != PERCENT:
        low, high = (None, best) if metric.traits.better == "higher" else (best, None)
    return OwnScale(pull, low, high)


def _hadamard(clusters: int) -> Ints:
    """Return (replicates, clusters) signs, whose columns are orthogonal and each sum to zero."""
    rows = np.arange(max(1 << clusters.bit_length(), _FEWEST_REPLICATES))
    return np.where(np.bitwise_count(rows[:, np.newaxis] & np.arange(1, clusters + 1)) & 1, -1, 1)


def _cautious_trials(people: Population) -> float:
    """As `intervals.interval` assumes of errors that were not seen: sqrt(trials a subject) count as one."""
    return people.trials / sqrt(max(people.trials / people.units, 1))


def _with_two_of_each(mean: Floats | float, least: float, most: float, trials: float) -> Floats:
    """Return a mean over so many trials with two more at either end, as in Agresti and Coull's interval."""
    return np.asarray((mean * trials + 2 * (least + most)) / (trials + 4))
