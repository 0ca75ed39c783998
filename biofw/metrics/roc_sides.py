"""The genuine or the impostor side of an ROC: whose trials a threshold rejects."""

from typing import Protocol

import numpy as np

from biofw.arrays import Array, Floats, Ints
from biofw.metrics.variance import JackknifeVariance, Population, by_cluster, count_subjects
from biofw.trials.bins import FAILED
from biofw.trials.impostors import MAX_CLUSTERS, cluster_of
from biofw.trials.tally import Tally, TrialIndex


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

    def __init__(self, index: TrialIndex, scores: Floats, subject: Ints, *, generalised: bool) -> None:
        failed = np.isnan(scores)
        scored = np.flatnonzero(~failed)
        order = scored[np.argsort(scores[scored])]
        self.rising = scores[order]
        if generalised:
            order = np.concatenate([np.flatnonzero(failed), order])
        self.failed = len(order) - len(scored)
        self.order, subject = order, subject[order]
        self._cluster = cluster_of(subject)
        self.population = Population(index, by_cluster(self._cluster), len(order), count_subjects(subject))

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
        step = np.repeat(np.arange(len(rates)), np.diff(counts, prepend=0))
        found = np.bincount(
            step * MAX_CLUSTERS + self._cluster[: len(step)], minlength=len(rates) * MAX_CLUSTERS
        )
        return found.reshape(len(rates), MAX_CLUSTERS).cumsum(axis=0).T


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
        subjects = count_subjects(index.probe_subject if group is None else index.members(group))
        sizes = self._slots.sum(axis=1).astype(np.int64)
        self.population = Population(index, sizes, int(self._totals.sum()), subjects)

    def rejection_jackknife(self, rate: float) -> JackknifeVariance:
        return self.population.rate_jackknife(self.lowest(rate * self.population.total), rate)

    def rejected_by_cluster(self, rates: Floats) -> Array:
        return self.lowest(rates[:, np.newaxis] * self.population.total)

    def lowest(self, count: float | Floats) -> Array:
        """Count by cluster the `count` lowest trials. Those in one slot share what is left."""
        before = self._totals.cumsum() - self._totals
        return self._weighted(np.clip(count - before, 0, self._totals))

    def sums(self, counts: Ints, values: Floats) -> Array:
        return self._weighted(np.add.reduceat(counts * values, self._starts))

    def _weighted(self, by_slot: Array) -> Array:
        return np.asarray(self._slots @ (by_slot / np.maximum(self._totals, 1)).T)
