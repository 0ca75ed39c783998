"""The figures of an ROC, each with its jackknife."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass, replace
from math import log, sqrt
from typing import Protocol

import numpy as np

from biofw.arrays import Array, Floats, Ints, recoded
from biofw.metrics.ordering import in_order_of
from biofw.metrics.rates import Roc, why_too_rare
from biofw.metrics.variance import (
    JackknifeVariance,
    Population,
    Statistic,
    Statistics,
    by_cluster,
    count_people,
    filled_clusters,
)
from biofw.trials.bins import FAILED, count_cells, distinct, sorted_scores
from biofw.trials.tally import MAX_CLUSTERS, Tally, TrialIndex

_NOT_COUNTED = "the impostor scores were not counted at this threshold"


class RocSide(Protocol):
    """Its trials stand in the order of their scores, after the failures if those count."""

    population: Population

    def rejection_jackknife(self, rate: float) -> JackknifeVariance:
        """Return the variance of the share of its trials below a threshold, where that share is `rate`."""

    def sums(self, counts: Ints, values: Floats) -> Array:
        """Sum a value by cluster. Like the trials' `counts`, it is given for each cell."""

    def rejected_by_cluster(self, rates: Floats) -> Array:
        """Return (clusters, rates): each cluster's trials among the lowest, for some rising shares."""


class ListedSide:
    """Trials whose scores are all known."""

    def __init__(
        self,
        index: TrialIndex,
        scores: Floats,
        subject: Ints,
        *,
        generalised: bool,
        rising: Floats | None = None,
    ) -> None:
        self.rising, cluster = sorted_scores(scores) if rising is None else rising, index.cluster(subject)
        self.failed = generalised * (failures := len(scores) - len(self.rising))
        scored = ~np.isnan(scores) if failures else slice(None)
        self._cluster = in_order_of(scores[scored], self.rising, cluster[scored])
        if self.failed:
            self._cluster = np.concatenate([cluster[np.isnan(scores)], self._cluster])
        people = 0 if index.anonymous else count_people(index, subject if generalised else subject[scored])
        self.population = Population(index, by_cluster(self._cluster), len(self._cluster), people)

    def rejection_jackknife(self, rate: float) -> JackknifeVariance:
        """Return the variance of the share below a threshold. Trials that tie there share what is left."""
        count, start, stop = rate * len(self._cluster), 0, self.failed
        if count > self.failed:
            score = self.rising[int(np.ceil(count)) - 1 - self.failed]
            start = self.failed + int(np.searchsorted(self.rising, score))
            stop = self.failed + int(np.searchsorted(self.rising, score, side="right"))
        share = (count - start) / max(stop - start, 1)
        sums = by_cluster(self._cluster[:start]) + share * by_cluster(self._cluster[start:stop])
        return self.population.rate_jackknife(sums, rate)

    def sums(self, counts: Ints, values: Floats) -> Array:
        return by_cluster(self._cluster, np.repeat(values, counts))

    def rejected_by_cluster(self, rates: Floats) -> Array:
        counts = np.rint(rates * len(self._cluster)).astype(np.int64)
        clusters = filled_clusters(self.population.index)
        found = np.zeros(len(rates) * clusters, np.int64)
        cells = np.repeat(np.arange(0, len(found), clusters, dtype=np.int32), np.diff(counts, prepend=0))
        cells += self._cluster[: len(cells)]
        np.add.at(found, cells, 1)
        return found.reshape(len(rates), clusters).cumsum(axis=0).T


class BinnedSide:
    """A tally's impostors, of one group or of all, whose clusters are known only on its grid."""

    def __init__(self, tally: Tally, group: int | None, *, generalised: bool) -> None:
        index, counts = tally.index, tally.impostors_of(group)
        self.cells = counts.by_cell.sum(axis=0)
        self._slots = np.zeros((MAX_CLUSTERS, counts.bins.slots))
        self._slots[: counts.clusters] = counts.by_cluster.sum(axis=0)
        if not generalised:
            self.cells[FAILED] = self._slots[:, FAILED] = 0
        self._starts = counts.bins.slot_bounds[:-1]
        self._totals = np.add.reduceat(self.cells, self._starts)
        subjects = count_people(index, index.probe_subject if group is None else index.members(group))
        sizes = self._slots.sum(axis=1).astype(np.int64)
        self.population = Population(index, sizes, int(self._totals.sum()), subjects)

    def rejection_jackknife(self, rate: float) -> JackknifeVariance:
        return self.population.rate_jackknife(self.lowest(rate * self.population.total), rate)

    def rejected_by_cluster(self, rates: Floats) -> Array:
        return self.lowest(rates * self.population.total, filled_clusters(self.population.index))

    def lowest(self, count: float | Floats, clusters: int = MAX_CLUSTERS) -> Array:
        """Count by cluster the `count` lowest trials. Those in one slot share what is left."""
        slots, reached = self._slots[:clusters], self._totals.cumsum()
        slot = np.searchsorted(reached, count).clip(max=len(reached) - 1)
        beyond = (reached[slot] - count) / np.maximum(self._totals[slot], 1)
        return np.asarray(slots.cumsum(axis=1)[:, slot] - slots[:, slot] * beyond)

    def sums(self, counts: Ints, values: Floats) -> Array:
        by_slot = np.add.reduceat(counts * values, self._starts)
        return np.asarray(self._slots @ (by_slot / np.maximum(self._totals, 1)))


@dataclass(frozen=True)
class Verification:
    """An ROC, with whose trials lie on each of its two sides."""

    roc: Roc
    genuine: RocSide
    impostors: RocSide

    @classmethod
    def of(cls, tally: Tally, *, generalised: bool = False, group: int | None = None) -> "Verification":
        """Return that of a tally, or of one group. If `generalised`, a failure is a rejection."""
        index, trials, edges = tally.index, tally.genuine, tally.impostors.bins.edges
        if group is not None:
            trials = trials.select((index.probe_group == group)[trials.probe])
        subject = recoded(index.probe_subject, trials.probe)
        mates = ListedSide(index, trials.score, subject, generalised=generalised, rising=trials.rising)
        others = BinnedSide(tally, group, generalised=generalised)
        cells = count_cells(edges, mates.rising, mates.failed)
        return cls(Roc.from_cells(edges, cells, others.cells), mates, others)

    @classmethod
    def of_lists(cls, mates: ListedSide, others: ListedSide) -> "Verification":
        """Return that of two lists of scores."""
        edges = distinct(np.sort(np.concatenate([mates.rising, others.rising, [np.inf]])))
        cells = (count_cells(edges, side.rising, side.failed) for side in (mates, others))
        return cls(Roc.from_cells(edges, *cells), mates, others)

    def eer(self) -> Statistic | str:
        """Return the EER. Its variance is that of a mean of both rates, weighted by the ROC's slope."""
        if reason := self.roc.why_undefined():
            return reason
        value, slope = self.roc.eer(), self._slope(self.roc.crossing())
        jackknife = self._fnmr(value).mean_with(self._fmr(value), slope / (1 + slope))
        return Statistic(value, jackknife, threshold=self.roc.equal_error_threshold())

    def auc(self) -> Statistic | str:
        """Return the AUC. Its variance is that of each trial's place among the other side's scores."""
        if reason := self.roc.why_undefined():
            return reason
        value, mates, others = self.roc.auc(), self.roc.rejected_genuine, self.roc.rejected_impostors
        beating = _placed(self.genuine, mates, _midpoints(others), value)
        beaten = _placed(self.impostors, others, 1 - _midpoints(mates), value)
        jackknife = replace(beating.plus(1, beaten, 1), trials=min(beating.trials, beaten.trials))
        return Statistic(value, jackknife)

    def fnmr_at(self, fmr: float, what: str = "impostor scores") -> Statistic | str:
        """Return the FNMR at an FMR. Its variance includes that of the threshold, found on these trials."""
        roc = self.roc
        too_rare = why_too_rare(fmr, roc.impostors, what)
        if reason := roc.why_undefined() or too_rare:
            return reason
        point = roc.point_for(fmr)
        misses = roc.misses(point)
        value = misses / roc.genuine
        fmr = fmr or 1 / (roc.impostors + 1)  # what new impostors would have above the highest one seen
        slope = self._slope(point) * value * (1 - value) / (fmr * (1 - fmr)) if fmr < 1 else 0
        jackknife = self._fnmr(value).plus(1, self._fmr(fmr), slope)
        return Statistic(value, jackknife, misses, roc.genuine, roc.threshold(point))

    def at(self, threshold: float | str) -> Statistics:
        """Return the FMR and the FNMR at a threshold that was fixed beforehand, or the reason for none."""
        if isinstance(threshold, str) or (point := (roc := self.roc).point_at(threshold)) is None:
            return dict.fromkeys(("fmr", "fnmr"), threshold if isinstance(threshold, str) else _NOT_COUNTED)
        figures: Statistics = {"fmr": "there are no impostor scores", "fnmr": "there are no genuine scores"}
        if total := roc.impostors:
            count = roc.false_matches(point)
            figures["fmr"] = Statistic(count / total, self._fmr(count / total), count, total, threshold)
        if total := roc.genuine:
            count = roc.misses(point)
            figures["fnmr"] = Statistic(count / total, self._fnmr(count / total), count, total, threshold)
        return figures

    def threshold_noise(self, threshold: float, equal: bool) -> tuple[JackknifeVariance, float, float]:
        """Return how a threshold that was chosen on these trials varies, and two thresholds around it.

        It was chosen for an FMR, or for `equal` rates. The variance is in units of the gap between those two.
        """
        roc = self.roc

        def balance(at: int) -> float:
            return equal * roc.misses(at) / roc.genuine - roc.false_matches(at) / roc.impostors

        point = 2 * int(np.searchsorted(roc.edges, threshold)) + 2
        fmr = self._fmr(max(roc.false_matches(point), 1) / roc.impostors)
        noise = fmr.plus(1, self._fnmr(max(roc.misses(point), 1) / roc.genuine), -1.0 * equal)
        # Where errors are few, two standard errors would reach past the last of them.
        one_error = 1 / (min(roc.genuine, roc.impostors) if equal else roc.impostors)
        reach = max(min(2 * sqrt(noise.variance), 0.7 * roc.false_matches(point) / roc.impostors), one_error)
        low = max(bisect_right(range(point), balance(point) - reach, key=balance) - 1, 0)
        high = bisect_left(range(roc.last), min(balance(point) + reach, equal), lo=point, key=balance)
        gap = max(balance(high) - balance(low), one_error)
        return noise.times(1 / gap), roc.threshold(low), roc.threshold(high)

    def _fnmr(self, rate: float) -> JackknifeVariance:
        return self.genuine.rejection_jackknife(rate)

    def _fmr(self, rate: float) -> JackknifeVariance:
        """Return the variance of an FMR, which is one minus the share of impostors that are rejected."""
        rejected = self.impostors.rejection_jackknife(1 - rate)
        return replace(rejected, shifts=-rejected.shifts)

    def _slope(self, point: int) -> float:
        """How fast the log odds of FNMR rise as those of FMR fall: on these axes an ROC bends little."""
        roc = self.roc

        def odds(at: int) -> tuple[float, float]:
            return _log_odds(roc.misses(at), roc.genuine), -_log_odds(roc.false_matches(at), roc.impostors)

        def along(distance: float) -> tuple[float, float]:
            wanted = sum(odds(point)) + distance
            return odds(bisect_left(range(roc.last), wanted, key=lambda at: sum(odds(at))))

        fewest = min(roc.misses(point), roc.genuine - roc.misses(point), roc.false_matches(point))
        reach = 0.5 + 4 / sqrt(fewest + 1)
        rise, fall = (after - before for before, after in zip(along(-reach), along(reach), strict=True))
        return (rise + reach / 20) / (fall + reach / 20)


def half_total_error(rates: Statistics) -> Statistic | str:
    """Return the mean of the FMR and the FNMR in `rates`."""
    fmr, fnmr = rates["fmr"], rates["fnmr"]
    if isinstance(fmr, str) or isinstance(fnmr, str):
        return fmr if isinstance(fmr, str) else fnmr
    jackknife = fnmr.jackknife.mean_with(fmr.jackknife)
    return Statistic((fmr.value + fnmr.value) / 2, jackknife, threshold=fmr.threshold)


def _log_odds(count: int, total: int) -> float:
    return log((count + 0.5) / (total - count + 0.5))


def _midpoints(rejected: Ints) -> Floats:
    """For each cell, the share of a side's trials below it, its own counting half."""
    return np.asarray((rejected[1:] + rejected[:-1]) / (2 * rejected[-1]))


def _placed(side: RocSide, rejected: Ints, placement: Floats, auc: float) -> JackknifeVariance:
    """One side's part in the jackknife of the AUC, which is the mean of its trials' placements."""
    counts = np.diff(rejected)
    gaps = placement - auc
    variance = float(np.einsum("i,i,i", counts, gaps, gaps)) / side.population.total
    return side.population.jackknife(side.sums(counts, placement), auc, variance)
