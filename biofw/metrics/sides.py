"""The genuine or the impostor side of an ROC: whose trials a threshold rejects."""

from typing import Protocol

import numpy as np

from biofw.arrays import Array, Floats, Ints
from biofw.metrics.spread import Population, Spread, by_cluster, count_subjects
from biofw.tally.bins import FAILED
from biofw.tally.impostors import MAX_CLUSTERS, cluster_of
from biofw.tally.model import Cast, Tally


class Side(Protocol):
    """Its trials stand in the order of their scores, after the failures if those count."""

    population: Population

    def rejection_spread(self, rate: float) -> Spread:
        """Of the share of its trials that lie below a threshold, where that share is `rate`."""

    def sums(self, counts: Ints, values: Floats) -> Array:
        """By cluster, the sum of a value that is given, like the trials' counts, for each cell."""


class Listed:
    """Trials whose scores are all known."""

    def __init__(self, cast: Cast, scores: Floats, subject: Ints, *, generalised: bool) -> None:
        failed = np.isnan(scores)
        scored = np.flatnonzero(~failed)
        order = scored[np.argsort(scores[scored])]
        self.rising = scores[order]
        if generalised:
            order = np.concatenate([np.flatnonzero(failed), order])
        self.failed = len(order) - len(scored)
        self.order, subject = order, subject[order]
        self._cluster = cluster_of(subject)
        self.population = Population(cast, by_cluster(self._cluster), len(order), count_subjects(subject))

    def rejection_spread(self, rate: float) -> Spread:
        """Tied trials share what is left."""
        count, start, stop = rate * len(self._cluster), 0, self.failed
        if count > self.failed:
            score = self.rising[int(np.ceil(count)) - 1 - self.failed]
            start = self.failed + int(np.searchsorted(self.rising, score))
            stop = self.failed + int(np.searchsorted(self.rising, score, side="right"))
        share = (count - start) / max(stop - start, 1)
        sums = by_cluster(self._cluster[:start]) + share * by_cluster(self._cluster[start:stop])
        return self.population.rate_spread(sums, rate)

    def sums(self, counts: Ints, values: Floats) -> Array:
        return by_cluster(self._cluster, np.repeat(values, counts))


class Binned:
    """A tally's impostors, of one group or of all, whose clusters are known only on its grid."""

    def __init__(self, tally: Tally, group: int | None, *, generalised: bool) -> None:
        cast, counts = tally.cast, tally.impostors_of(group)
        self.cells = counts.by_cell.sum(axis=0)
        self._slots = np.zeros((MAX_CLUSTERS, counts.bins.slots))
        self._slots[: counts.clusters] = counts.by_cluster.sum(axis=0)
        if not generalised:
            self.cells[FAILED] = self._slots[:, FAILED] = 0
        self._starts = counts.bins.slot_bounds[:-1]
        self._totals = np.add.reduceat(self.cells, self._starts)
        subjects = count_subjects(cast.probe_subject if group is None else cast.members(group))
        sizes = self._slots.sum(axis=1).astype(np.int64)
        self.population = Population(cast, sizes, int(self._totals.sum()), subjects)

    def rejection_spread(self, rate: float) -> Spread:
        return self.population.rate_spread(self.lowest(rate * self.population.total), rate)

    def lowest(self, count: float) -> Array:
        """By cluster, the `count` lowest trials. Those in one slot share what is left."""
        before = self._totals.cumsum() - self._totals
        return self._weighted(np.clip(count - before, 0, self._totals))

    def sums(self, counts: Ints, values: Floats) -> Array:
        return self._weighted(np.add.reduceat(counts * values, self._starts))

    def _weighted(self, by_slot: Array) -> Array:
        return np.asarray(self._slots @ (by_slot / np.maximum(self._totals, 1)))
