"""How far a statistic would move with another draw of subjects: the jackknife over subjects, in closed form.

Subjects are dealt into at most 256 clusters, and all of one person's into the same. Take a mean m of a value
x over N trials. Cluster c takes part in n[c] of them, whose values sum to s[c]. Its shift is

    d[c] = (s[c] - m n[c]) / sqrt(N (N - n[c])).

Leaving the cluster out would move m by -(s[c] - m n[c]) / (N - n[c]). So the sum of d[c] ** 2 is the
delete-one jackknife, with each cluster weighted by 1 - n[c] / N in place of the usual (C - 1) / C. Where
each trial has one cluster, that is the bias-reduced variance CR2 of Bell and McCaffrey (2002).

An impostor trial has two subjects, and is in both of their clusters, so its own noise is in that sum twice.
As in the dyadic variance of Fafchamps and Gubert (2007), one copy is taken out:

    doubled  = var(x) (sum(n[c]) - N) / N ** 2
    variance = max(sum(d[c] ** 2) - doubled, var(x) / distinct trials).

The degrees of freedom are sum(n[c]) ** 2 / sum(n[c] ** 2) - 1, Kish's effective count less one, and at most
the subjects less one. A statistic that is no mean, such as the EER, is taken to first order as a weighted
sum of two means, whose shifts add up with those weights. docs/intervals.md gives the weights.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from biofw.arrays import CACHED_ITEMS, Array, Bools, Floats, Ints, stretches
from biofw.trials.tally import MAX_CLUSTERS, TrialIndex

RULE_OF_THREE = 1.5
"""Where no error was seen, three may be expected. This is the ratio of those to the two of a `pull`."""


@dataclass(frozen=True)
class JackknifeVariance:
    """A statistic's variance, in the parts from which that of a sum or a difference of statistics follows."""

    shifts: Floats
    """How far each cluster of subjects pulls the statistic."""
    doubled: float
    """The part of the squared shifts that is there twice, because a trial has two subjects."""
    independent: float
    """The variance that the statistic would have if its distinct trials were independent."""
    trials: float
    """The distinct trials, which do not count a probe again in each fold that uses it."""
    subjects: int
    degrees: float
    """The degrees of freedom: fewer than the subjects, where a few of them hold most of the trials."""
    anonymous: bool
    """Whether the trials name nobody, and so are taken to be independent."""
    dyads: Floats | None = None
    """How far each pair of clusters pulls the statistic, if known. Its squares add up to `doubled`."""
    grain: float = 1.0
    """The size of a typical error: 1 for a rate, and less for a mean of fractions that seldom are 0 or 1."""
    curved: bool = False
    """Whether the shifts come from replicates of a function that may bend, which understate a large pull."""

    @property
    def variance(self) -> float:
        """The variance itself, which is never less than that of independent trials."""
        if self.anonymous:
            return self.independent
        return max(float(self.shifts @ self.shifts) - self.doubled, self.independent)

    def with_dyads(self, pulls: Floats) -> "JackknifeVariance":
        """Return it with an exact `doubled`, from the pull of the trials between each two clusters."""
        dyads = np.triu(pulls + pulls.T, 1)
        return replace(self, dyads=dyads, doubled=float(np.square(dyads).sum()))

    def plus(self, weight: float, other: "JackknifeVariance", other_weight: float) -> "JackknifeVariance":
        """Return that of a weighted sum of two statistics, on different trials of the same subjects."""
        return replace(
            self,
            shifts=weight * self.shifts + other_weight * other.shifts,
            doubled=weight**2 * self.doubled + other_weight**2 * other.doubled,
            independent=weight**2 * self.independent + other_weight**2 * other.independent,
            subjects=min(self.subjects, other.subjects),
            degrees=min(self.degrees, other.degrees),
            dyads=None,
        )

    def times(self, factor: float) -> "JackknifeVariance":
        """Return that of a multiple of the statistic."""
        return self.plus(factor, self, 0)

    def mean_with(self, other: "JackknifeVariance", share: float = 0.5) -> "JackknifeVariance":
        """Return that of a weighted mean of two rates, in which `other` has that share."""
        return replace(self.plus(1 - share, other, share), trials=min(self.trials, other.trials))


class OwnScale(NamedTuple):
    """What the interval of a plugin's metric needs, since that metric need not be a rate."""

    pull: float
    """How far two more errors and two more successes would move it."""
    least: float | None
    """The least value that it can have, if that is known."""
    most: float | None
    unseen: float = 0.0
    """The least reach of the interval, for errors that were not seen. Its sign is that of the worse side."""
    lean: float = 0.0
    """How much further the interval reaches on one side, for those errors and for a bias."""


@dataclass(frozen=True)
class Statistic:
    """A measured number, with its variance."""

    value: float
    jackknife: JackknifeVariance
    count: int | None = None
    """With `total`, the two counts that it is the ratio of, if it is one."""
    total: int | None = None
    threshold: float | None = None
    scale: OwnScale | None = None
    """None for a rate, or for a mean of fractions."""
    by_species: "Mapping[str, Statistic] | None" = None
    """The rates that it is the highest of, if it is the worst species' rate."""


Statistics = dict[str, Statistic | str]
"""By its key, each statistic or else the reason why the data cannot support it."""


@dataclass(frozen=True)
class Population:
    """The trials that a mean is taken over."""

    index: TrialIndex
    sizes: Ints
    """The trials that each cluster takes part in."""
    total: int
    subjects: int

    @property
    def trials(self) -> float:
        """The distinct trials."""
        return self.total / self.index.repeats

    @property
    def units(self) -> int:
        """The independent units of evidence: the subjects, or the trials if they name nobody."""
        return self.total if self.index.anonymous else self.subjects

    @property
    def cautious_trials(self) -> float:
        """The trials that errors which were not seen would count among: sqrt(trials a subject) are one."""
        return float(self.trials / np.sqrt(max(self.trials / self.units, 1)))

    @cached_property
    def degrees(self) -> float:
        """The degrees of freedom."""
        balanced = float(self.sizes.sum()) ** 2 / float(np.square(self.sizes, dtype=float).sum())
        return (self.units if self.index.anonymous else min(balanced, self.units)) - 1

    def jackknife(self, sums: Array, mean: float, variance: float) -> JackknifeVariance:
        """Return the variance of a mean, from its values' `sums` by cluster and `variance` by trial."""
        return JackknifeVariance(
            shifts=(sums - mean * self.sizes) / self._divisors,
            doubled=variance * self._doubled_share,
            independent=variance / self.trials,
            trials=self.trials,
            subjects=self.units,
            degrees=self.degrees,
            anonymous=self.index.anonymous,
        )

    def rate_jackknife(self, sums: Array, rate: float) -> JackknifeVariance:
        """Return the variance of a rate whose numerator has these `sums` by cluster."""
        return self.jackknife(sums, rate, rate * (1 - rate))

    def rate(self, count: int, sums: Array) -> Statistic:
        """Return the rate of `count` trials, which fall into the clusters as `sums` says."""
        return Statistic(count / self.total, self.rate_jackknife(sums, count / self.total), count, self.total)

    def shifts(self, sums: Array, rates: Floats) -> Floats:
        """Return the (clusters, rates) shifts of many rates, whose squares add up to each variance."""
        filled, by_trial = slice(len(sums)), rates * (1 - rates)
        shifts = (sums - np.outer(self.sizes[filled], rates)) / self._divisors[filled, np.newaxis]
        by_cluster = np.square(shifts).sum(axis=0) - by_trial * self._doubled_share
        return with_variances(
            shifts, np.maximum(by_cluster * (not self.index.anonymous), by_trial / self.trials)
        )

    @cached_property
    def _divisors(self) -> Floats:
        return np.asarray(np.sqrt(self.total * np.maximum(self.total - self.sizes, 1.0)))

    @property
    def _doubled_share(self) -> float:
        return (float(self.sizes.sum()) - self.total) / self.total**2


def with_variances(shifts: Floats, variances: Floats) -> Floats:
    """Scale (clusters, rates) shifts so that their squares add up to each rate's variance."""
    squares = np.square(shifts).sum(axis=0)
    return np.asarray(shifts * np.sqrt(variances / np.where(squares > 1e-30, squares, np.inf)))


def filled_clusters(index: TrialIndex) -> int:
    """Count the clusters that an index's subjects fill."""
    return min(len(index.subjects), MAX_CLUSTERS)


def by_cluster(cluster: Ints, weights: Array | None = None) -> Array:
    """Count the trials of each cluster, or sum their weights."""
    parts = stretches(len(cluster) or 1, CACHED_ITEMS)  # np.bincount first widens all that it is given
    found = [np.bincount(cluster[at], None if weights is None else weights[at], MAX_CLUSTERS) for at in parts]
    return np.asarray(np.sum(found, axis=0))


def by_dyad(index: TrialIndex, first: Ints, second: Ints, weights: Array | None = None) -> Array:
    """Do the same for each pair of the clusters that the index fills, as a square matrix."""
    size = filled_clusters(index)
    return np.bincount(first.astype(np.int64) * size + second, weights, size * size).reshape(size, size)


def count_subjects(*subjects: Ints) -> int:
    """Count the distinct subjects in some arrays."""
    seen = np.zeros(max(int(some.max(initial=0)) for some in subjects) + 1, bool)
    for some in subjects:
        seen[some] = True
    return int(np.count_nonzero(seen))


def count_people(index: TrialIndex, *subjects: Ints) -> int:
    """Count the distinct people behind the subjects in some arrays."""
    return count_subjects(*map(index.person, subjects))


def proportion(index: TrialIndex, hit: Bools, subject: Ints) -> Statistic:
    """Return the share of hits among trials that each have one subject."""
    cluster = index.cluster(subject)
    people = Population(index, by_cluster(cluster), len(hit), count_people(index, subject))
    return people.rate(int(np.count_nonzero(hit)), by_cluster(cluster[hit]))


def with_two_of_each(mean: Floats | float, least: float, most: float, trials: float) -> Floats:
    """Return a mean over so many trials with two more at either end, as in Agresti and Coull's interval."""
    return np.asarray((mean * trials + 2 * (least + most)) / (trials + 4))
