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
from biofw.metrics.pair_means import PairMean, Part, mean_over_pairs
from biofw.metrics.rates import Roc
from biofw.metrics.variance import RULE_OF_THREE, OwnScale, Statistic, with_two_of_each
from biofw.trials.tally import Tally, TrialIndex, Trials

_CACHED_TRIALS = 2**16


def of_trials(metric: Step, tally: Tally, roc: Roc, generalised: bool) -> Statistic | str:
    """Return a per-trial metric, with its variance. `roc` is the tally's, without the failures."""
    assert tally.scored is not None
    mates: list[Part] = []
    others: list[Part] = []
    for trials in _parts(tally.scored, metric.traits.pointwise):
        if (failed := np.isnan(trials.score)).any():
            trials = replace(trials, score=np.where(failed, -np.inf, trials.score))  # always rejected
            trials = _select(trials, np.flatnonzero(~failed | generalised))
        values = call_trial_metric(metric, _as_given(trials, tally.index))
        if not (counts := np.isfinite(values)).all() and np.isinf(values).any():
            return f"undefined: {metric.name} is infinite for some trials"
        for parts, chosen in (mates, trials.genuine & counts), (others, ~trials.genuine & counts):
            if chosen.any():
                rows = slice(None) if chosen.all() else np.flatnonzero(chosen)
                parts.append(
                    Part(values[rows].copy(), trials.probe_subject[rows], trials.gallery_subject[rows])
                )
    if not (classes := [mean_over_pairs(tally.index, parts) for parts in (mates, others) if parts]):
        nameless = ", and the scores name no subjects" * tally.index.anonymous
        return f"undefined: {metric.name} gives no trial a value{nameless}"
    return _mean_of(
        metric, classes, _gross_errors(metric, roc) if metric.traits.pointwise and classes[1:] else ()
    )


def _gross_errors(metric: Step, roc: Roc) -> Sequence[float]:
    """The values of a genuine trial that scores as the median impostor does, and of the reverse."""
    if roc.why_undefined():
        return ()
    sides, nobody = (roc.rejected_impostors, roc.rejected_genuine), np.zeros(2, np.int64)
    scores = np.array([roc.threshold(int(np.searchsorted(it, (it[-1] + 1) // 2)) - 1) for it in sides])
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
    subject = index.probe_subject[probes]
    return _mean_of(metric, [mean_over_pairs(index, [Part(values, subject, subject)])])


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


def _select(trials: ScoredTrials, rows: Any) -> ScoredTrials:
    return replace(trials, **{name: it[rows] for name, it in vars(trials).items() if np.ndim(it)})


def _as_given(trials: ScoredTrials, index: TrialIndex) -> ScoredTrials:
    """A copy for the plugin. Where nobody is named, each trial has a probe and a subject of its own."""
    people = [trials.probe, trials.probe_subject, trials.gallery_subject]
    if index.anonymous:
        people = [np.arange(len(trials.score), dtype=np.int32)] * 3
    probe, probed, claimed = (it.copy() for it in people)
    return ScoredTrials(trials.score.copy(), trials.genuine.copy(), probe, probed, claimed, trials.unordered)


def _mean_of(metric: Step, classes: Sequence[PairMean], gross: Sequence[float] = ()) -> Statistic:
    """The mean of the means of one class of trial, or of two."""
    means, people = [it.mean for it in classes], [it.people for it in classes]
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
    unseen, sign = RULE_OF_THREE * abs(pull), sign_of(metric.traits.better)
    if gross:  # a good system's sample may hold no gross error, and so no sign of what one costs
        costs = zip(gross, means, people, strict=True)
        unseen = max(abs(error - mean.value) / (own.trials + 4) / 2 for error, mean, own in costs)
    best = max(it.most for it in classes) if sign > 0 else min(it.least for it in classes)
    # Losses have a long tail, so the interval allows for one more subject, or trial, like the hardest.
    hardest = float((-sign * jackknife.shifts).max())
    if jackknife.anonymous:
        furthest = (
            abs((it.least if sign > 0 else it.most) - it.mean.value) / it.people.total for it in classes
        )
        hardest = max(furthest) / len(classes)
    lean = -sign * (hardest + min(unseen, abs(pull)))
    return Statistic(
        value, jackknife, scale=OwnScale(pull, *limits_of(metric, best), copysign(unseen, -sign), lean)
    )
