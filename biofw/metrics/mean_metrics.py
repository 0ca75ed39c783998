"""Measures the plugins' metrics that are means: of a value for each trial, or for each probe."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import copysign
from typing import Any

import numpy as np

from biofw.arrays import Floats, Ints, Ragged, stretches
from biofw.components.boundaries import ScoredTrials
from biofw.components.calling import as_numbers
from biofw.components.traits import Step
from biofw.errors import PluginError, plugin_errors
from biofw.metrics.catalogue import PERCENT, limits_of, sign_of
from biofw.metrics.variance import OwnScale, PairSums, Statistic, with_two_of_each
from biofw.trials.bins import FAILED
from biofw.trials.tally import Tally, TrialIndex, Trials

_CACHED_TRIALS = 2**15
_UNSEEN = 1.5
"""A loss has a long tail, so trials that were not seen may cost more than any that was."""
_HARDEST = 0.75
"""Subjects have a long tail too, so the interval reaches this share of the hardest one's shift further."""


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
    classes = [sums for sums in (mates, others) if sums.total]
    return _mean_of(
        metric, classes, _gross_errors(metric, tally) if metric.traits.pointwise and classes[1:] else ()
    )


def _gross_errors(metric: Step, tally: Tally) -> Sequence[float]:
    """The values of a genuine trial that scores as the median impostor does, and of the reverse."""
    by_cell, nobody = tally.impostors.by_cell.sum(axis=0)[FAILED + 1 :].cumsum(), np.zeros(2, np.int64)
    if not by_cell[-1] or np.isnan(tally.genuine.score).all():
        return ()
    median = tally.impostors.bins.edges[np.searchsorted(by_cell, by_cell[-1] / 2) // 2]
    scores = np.array([median, np.nanmedian(tally.genuine.score)])
    values = call_trial_metric(metric, ScoredTrials(scores, np.array([True, False]), nobody, nobody, nobody))
    return values.tolist() if np.isfinite(values).all() else ()


def mate_ranks(genuine: Trials, rivals: Ints) -> tuple[Ints, Ragged]:
    """Return the probes that have a mate, and for each the rising ranks of its mates. See `Tally.rivals`."""
    order = np.lexsort((-genuine.score, genuine.probe))
    probes, starts, mates = np.unique(genuine.probe[order], return_index=True, return_counts=True)
    found = np.arange(1, len(order) + 1) - np.repeat(starts, mates)
    ranks = np.where(np.isnan(genuine.score[order]), np.inf, found + rivals[order])
    return probes, Ragged(ranks, np.append(starts, len(order)))


def of_searches(metric: Step, tally: Tally, group: int | None) -> Statistic | str:
    """Return a per-probe metric of all of a tally's probes, or of one group's."""
    if tally.rivals is None:
        return "the probes are not each compared with a whole gallery, so there are no ranks"
    own = slice(None) if group is None else tally.index.probe_group[tally.genuine.probe] == group
    return of_ranks(metric, tally.index, *mate_ranks(tally.genuine.select(own), tally.rivals[own]))


def of_ranks(metric: Step, index: TrialIndex, probes: Ints, ranks: Ragged) -> Statistic | str:
    """Return a per-probe metric, with its variance."""
    if not len(probes):
        return "undefined: no probe has a mate in the gallery"
    values = call_rank_metric(metric, ranks.copy())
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
    return (_select(trials, at) for at in stretches(len(trials.score), size))


def _select(trials: ScoredTrials, rows: Any, copy: bool = False) -> ScoredTrials:
    columns: dict[str, Any] = {name: it[rows] for name, it in vars(trials).items() if np.ndim(it)}
    return replace(trials, **{name: it.copy() if copy else it for name, it in columns.items()})


def _mean_of(metric: Step, classes: Sequence[PairSums], gross: Sequence[float] = ()) -> Statistic:
    """The mean of the means of one class of trial, or of two."""
    means, people = zip(*(sums.mean() for sums in classes), strict=True)
    value = sum(mean.value for mean in means) / len(means)
    jackknife = means[0].jackknife.mean_with(means[1].jackknife) if means[1:] else means[0].jackknife
    if metric.traits.unit == PERCENT:
        spreads = [
            (it.jackknife.independent * it.jackknife.trials, it.value * (1 - it.value)) for it in means
        ]
        grain = min(variance / most if variance > 1e-12 < most else 1 for variance, most in spreads)
        return Statistic(value, replace(jackknife, grain=min(grain, 1)))
    both = zip(classes, means, people, strict=True)
    moved = [with_two_of_each(mean.value, it.least, it.most, own.cautious_trials) for it, mean, own in both]
    pull = float(np.mean(moved)) - value
    unseen = _UNSEEN * pull
    # A good system's sample may hold no gross error, and so no sign of what one costs.
    for error, mean, own in zip(gross, means, people, strict=False):
        unseen = max(abs(unseen), abs(error - mean.value) / (own.trials + 4) / 2)
    sign = sign_of(metric.traits.better)
    best = max(it.most for it in classes) if sign > 0 else min(it.least for it in classes)
    hardest = 0 if jackknife.anonymous else _HARDEST * float((-sign * jackknife.shifts).max())
    scale = OwnScale(pull, *limits_of(metric, float(best)), copysign(unseen, -sign), -sign * hardest)
    return Statistic(value, jackknife, scale=scale)
