"""The mean of a value over trials that each have two subjects, or one twice, with its variance."""

from collections.abc import Sequence
from math import frexp, ldexp
from typing import NamedTuple

import numpy as np

from biofw.arrays import Array, Ints
from biofw.metrics.variance import Population, Statistic, count_people, filled_clusters
from biofw.trials.tally import MAX_CLUSTERS, TrialIndex


class Part(NamedTuple):
    """Some trials, at least one."""

    values: Array
    subject: Ints
    partner: Ints


class PairMean(NamedTuple):
    """A mean, the trials that it is taken over, and the range of their values."""

    mean: Statistic
    people: Population
    least: float
    most: float


def mean_over_pairs(index: TrialIndex, parts: Sequence[Part]) -> PairMean:
    """Return the mean over all the parts' trials. Not even its last digit depends on their order."""
    size, total = filled_clusters(index), sum(len(it.values) for it in parts)
    least, most = float(min(it.values.min() for it in parts)), float(max(it.values.max() for it in parts))
    # Whole numbers add up alike in any order, so values are counted in the finest unit that cannot overflow.
    bits = 62 - total.bit_length()
    unit = ldexp(1, max(frexp(max(-least, most))[1] - bits, -1000))
    counts, sums = np.zeros((2, size * size), np.int64)
    seen, squares = np.zeros(len(index.subjects), bool), 0
    for values, subject, partner in parts:
        dyad = index.cluster(subject).astype(np.intp) * size + index.cluster(partner)
        units = np.rint(np.multiply(values, 1 / unit, dtype=np.float64))
        np.add.at(counts, dyad, 1)
        np.add.at(sums, dyad, units.astype(np.int64))
        units *= units * ldexp(1, -bits)
        squares += int(units.astype(np.int64).sum())
        if not seen.all():
            seen[subject] = seen[partner] = True
    mean = min(max(int(sums.sum()) / total * unit, least), most)
    variance = max(ldexp(squares / total, bits) * unit * unit - mean * mean, 0)
    trials, totals = counts.reshape(size, size), sums.reshape(size, size) * unit
    sizes, own = (
        np.pad(it.sum(axis=0) + it.sum(axis=1) - it.diagonal(), (0, MAX_CLUSTERS - size))
        for it in (trials, totals)
    )
    people = Population(index, sizes, total, count_people(index, np.flatnonzero(seen)))
    jackknife = people.jackknife(own, mean, variance).with_dyads((totals - mean * trials) / total)
    return PairMean(Statistic(mean, jackknife), people, least, most)
