"""Measures the plugins' metrics that are means: of a value for each trial, or for each probe."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import copysign
from typing import Any

import numpy as np

from biofw.arrays import Floats, Ragged
from biofw.components.boundaries import ScoredTrials
from biofw.components.calling import as_numbers
from biofw.components.traits import Step
from biofw.errors import PluginError, plugin_errors
from biofw.metrics.catalogue import PERCENT, limits_of, sign_of
from biofw.metrics.variance import OwnScale, PairSums, Statistic, with_two_of_each
from biofw.trials.tally import Tally

_CACHED_TRIALS = 2**15
_UNSEEN = 3
"""A loss has a long tail, so trials that were not seen may cost several times the most that one did."""


def of_trials(metric: Step, tally: Tally, generalised: bool) -> Statistic | str:
    """Return a per-trial metric, with its variance."""
    assert tally.scored is not None
    mates, others = PairSums(tally.index), PairSums(tally.index)
    for trials in _parts(tally.scored, metric.traits.pointwise):
        if (failed := np.isnan(trials.score)).any():
            trials = replace(trials, score=np.where(failed, -np.inf, trials.score))  # always rejected
            trials = _select(trials, np.flatnonzero(~failed | generalised))
        values = call_trial_metric(metric, _select(trials, slice(None), copy=True))
        if np.isinf(values).any():
            return f"undefined: {metric.name} is infinite for some trials"
        counts = ~np.isnan(values)
        for sums, chosen in (mates, trials.genuine & counts), (others, ~trials.genuine & counts):
            rows = slice(None) if chosen.all() else np.flatnonzero(chosen)
            sums.add(values[rows], trials.probe_subject[rows], trials.gallery_subject[rows])
    if not mates.total + others.total:
        return f"undefined: {metric.name} gives no trial a value"
    return _mean_of(metric, [sums for sums in (mates, others) if sums.total])


def of_ranks(metric: Step, tally: Tally, group: int | None = None) -> Statistic | str:
    """Return a per-probe metric of all probes, or of one group's, with its variance."""
    if tally.rivals is None:
        return "the probes are not each compared with a whole gallery, so there are no ranks"
    index, genuine = tally.index, tally.genuine
    order = np.lexsort((-genuine.score, genuine.probe))
    if group is not None:
        order = order[index.probe_group[genuine.probe[order]] == group]
    probes, starts, mates = np.unique(genuine.probe[order], return_index=True, return_counts=True)
    if not len(probes):
        return "undefined: no probe has a mate in the gallery"
    found = np.arange(1, len(order) + 1) - np.repeat(starts, mates)
    ranks = np.where(np.isnan(genuine.score[order]), np.inf, found + tally.rivals[order])
    values = call_rank_metric(metric, Ragged(ranks, np.append(starts, len(order))))
    if not np.isfinite(values).all():
        return f"undefined: {metric.name} is not finite for some probes"
    sums = PairSums(index)
    sums.add(values, index.probe_subject[probes], index.probe_subject[probes])
    return _mean_of(metric, [sums])


def call_trial_metric(metric: Step, trials: ScoredTrials) -> Floats:
    """Return a per-trial metric's value for each trial."""
    return _values(metric, metric.component.measure_trials, trials, len(trials.score), "trials")


def call_rank_metric(metric: Step, ranks: Ragged) -> Floats:
    """Return a per-probe metric's value for each probe."""
    return _values(metric, metric.component.measure_ranks, ranks, len(ranks), "probes")


def _values(metric: Step, method: Any, given: object, count: int, what: str) -> Floats:
    with plugin_errors(metric.name, f"on the {what}"), np.errstate(all="ignore"):
        output = method(given)
    if (values := as_numbers(output, metric.name, f"for the {what}")).shape != (count,):
        raise PluginError(
            f"The metric {metric.name} must return a value for each of the {count:,} {what}, not an array of "
            f"shape {values.shape}."
        )
    return values.astype(np.float64, copy=False)


def _parts(trials: ScoredTrials, pointwise: bool) -> Iterator[ScoredTrials]:
    """Small parts stay in the processor's cache, and need no fresh memory."""
    size = _CACHED_TRIALS if pointwise else max(len(trials.score), 1)
    return (_select(trials, slice(start, start + size)) for start in range(0, len(trials.score), size))


def _select(trials: ScoredTrials, rows: Any, copy: bool = False) -> ScoredTrials:
    columns: dict[str, Any] = {name: it[rows] for name, it in vars(trials).items() if np.ndim(it)}
    return replace(trials, **{name: it.copy() if copy else it for name, it in columns.items()})


def _mean_of(metric: Step, classes: Sequence[PairSums]) -> Statistic:
    """The mean of the means of one class of trial, or of two."""
    means, people = zip(*(sums.mean() for sums in classes), strict=True)
    value = sum(mean.value for mean in means) / len(means)
    jackknife = means[0].jackknife.mean_with(means[1].jackknife) if means[1:] else means[0].jackknife
    if metric.traits.unit == PERCENT:
        spreads = [
            (it.jackknife.independent * it.jackknife.trials, it.value * (1 - it.value)) for it in means
        ]
        grain = max(variance / most if variance > 1e-12 < most else 1 for variance, most in spreads)
        return Statistic(value, replace(jackknife, grain=min(grain, 1)))
    pull = unseen = 0.0
    for sums, mean, own in zip(classes, means, people, strict=True):
        moved = float(with_two_of_each(mean.value, sums.least, sums.most, own.cautious_trials)) - mean.value
        pull += moved / len(classes)
        # The more trials a subject has, the more extreme is the worst that was seen.
        unseen += _UNSEEN * moved / len(classes) / max(own.trials / own.units, 1) ** 0.25
    sign = sign_of(metric.traits.better)
    best = max(it.most for it in classes) if sign > 0 else min(it.least for it in classes)
    scale = OwnScale(pull, *limits_of(metric, float(best)), copysign(unseen, -sign))
    return Statistic(value, jackknife, scale=scale)
