"""Tests whether the gap between groups' error rates is more than chance gives with groups of those sizes."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from itertools import takewhile

import numpy as np

from biofw.arrays import Array, Floats
from biofw.metrics.estimates import Disparity
from biofw.metrics.intervals import ALPHA, FEW_SUBJECTS, interval
from biofw.metrics.variance import Statistic
from biofw.trials.tally import Tally

LEAST_P = 1e-4

_SHUFFLES = 399, 9999
_SHUFFLED_PEOPLE = 10_000_000
"""Of people x shuffles: about a fifth of a second."""
_CELLS_AT_ONCE = 2**18


def chance_of_gap(tally: Tally, name: str, rates: Mapping[int, Statistic]) -> float | None:
    """Return the p-value of the gap in "fmr" or "fnmr", given each group's rate by the group's number.

    Return None unless two groups have enough subjects to tell.
    """
    if sum(rate.jackknife.subjects >= FEW_SUBJECTS for rate in rates.values()) < 2:
        return None
    index, genuine, threshold = tally.index, tally.genuine, next(iter(rates.values())).threshold
    if name == "fnmr" and threshold is not None and not index.anonymous:
        counted = ~np.isnan(genuine.score) & np.isin(index.probe_group, [*rates])[genuine.probe]
        probe = genuine.probe[counted]
        person = np.unique(index.person(index.probe_subject[probe]), return_inverse=True)[1]
        own = np.empty(person.max() + 1, np.int64)
        own[person] = index.probe_group[probe]
        if np.array_equal(own[person], index.probe_group[probe]):
            missed = genuine.score[counted].astype(np.float64) < threshold
            return _by_shuffling(np.bincount(person, missed), np.bincount(person), own)
    return _by_intervals([*rates.values()])


def real_gaps(gaps: Mapping[str, Disparity]) -> list[str]:
    """Return the rates whose gaps are more than chance gives, by Holm's correction for testing them all."""
    rising = sorted((gap["p_value"], name) for name, gap in gaps.items() if "p_value" in gap)
    passed = takewhile(lambda at: rising[at][0] * (len(rising) - at) < ALPHA, range(len(rising)))
    return [rising[at][1] for at in passed]


def _by_shuffling(errors: Array, trials: Array, group: Array) -> float:
    """The share of shuffles of people among the groups in which the highest rate is as far above the lowest.

    The generator has a fixed seed, so the same scores always get the same p-value.
    """
    order = np.argsort(group, kind="stable")
    starts = np.unique(group[order], return_index=True)[1]

    def ratios(orders: Array) -> Floats:
        counts, totals = (np.add.reduceat(it[orders], starts, axis=1) for it in (errors, trials))
        rates = np.maximum(counts, 0.5) / totals  # a group without an error has half of one
        return np.asarray(rates.max(axis=1) / rates.min(axis=1))

    seen, random = ratios(order[np.newaxis])[0], np.random.default_rng(0)
    shuffles, step = (
        int(np.clip(_SHUFFLED_PEOPLE // len(order), *_SHUFFLES)),
        _CELLS_AT_ONCE // len(order) + 1,
    )
    as_large = 0
    for done in range(0, shuffles, step):
        orders = random.permuted(np.tile(order, (min(step, shuffles - done), 1)), axis=1)
        as_large += int(np.count_nonzero(ratios(orders) >= seen * (1 - 1e-12)))
    return (as_large + 1) / (shuffles + 1)


def _by_intervals(rates: Sequence[Statistic]) -> float:
    """The level at which the interval of some difference first leaves out 0, corrected for all the pairs.

    Each difference's interval is made of the two groups' own, as in Newcombe (1998), with the correlation
    that they have if the groups share subjects.
    """
    value, shifts = np.array([it.value for it in rates]), np.stack([it.jackknife.shifts for it in rates])
    lengths = np.linalg.norm(shifts, axis=1, keepdims=True)
    directions = shifts / np.where(lengths > 0, lengths, 1) * (not rates[0].jackknife.anonymous)
    # A correlation is measured on few subjects, so it narrows the interval by only a part of its worth.
    correlation = np.minimum(directions @ directions.T, 0.7 * (directions @ directions.T))
    pairs = len(rates) * (len(rates) - 1) / 2

    def differ(p_value: float) -> bool:
        low, high = np.array([interval(it.value, it.jackknife, p_value / pairs) for it in rates]).T
        down, up = (value - low)[:, np.newaxis], high - value
        margin = np.sqrt(np.maximum(down**2 + up**2 - 2 * correlation * down * up, 0))
        return bool((value[:, np.newaxis] - value > margin).any())

    levels = np.geomspace(LEAST_P, 0.99, 400).tolist()
    first = bisect_left(levels, True, key=differ)
    return float(levels[first]) if first < len(levels) else 1.0
