"""Finds from a pilot how many subjects a precision needs, or a difference between two systems.

The study is taken to be like the pilot, with as many trials for each subject, so a variance falls as one over
the subjects. The pilot's variance is itself a measurement, and so each answer is a range.
"""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import replace
from math import ceil, exp, sqrt
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from biofw.arrays import Floats
from biofw.metrics.comparisons import paired_difference
from biofw.metrics.intervals import ALPHA, FEW_SUBJECTS, critical_value, estimate, whole_degrees
from biofw.metrics.variance import Statistic
from biofw.trials.tally import MAX_CLUSTERS

POWER = 0.8
MOST_SUBJECTS = 10**9

_RANGE = 2.5
"""The range's ends are this many standard errors of the logarithm of the variance from its middle."""


class Subjects(NamedTuple):
    """How many subjects are needed. It is safe to plan for `high`."""

    low: int
    likely: int
    high: int


def for_precision(pilot: Statistic, within: float, like: Statistic | None = None) -> Subjects | str:
    """Return the subjects at which half of the interval's width is `within`, or the reason for no answer.

    A plugin's metric may hide how few the errors are, so it takes that from a rate `like` it.
    """
    jackknife = pilot.jackknife
    if reason := _why_not(pilot):
        return reason
    shown = [jackknife.shifts, *([] if like is None else [like.jackknife.shifts])]
    doubt = max(_relative_variance(shifts, jackknife.degrees) for shifts in shown)
    if jackknife.anonymous:  # its shifts follow the order of the rows
        doubt = _of_independent_trials(like or pilot)

    def suffices(subjects: int, factor: float) -> bool:
        found = estimate(_grown(pilot, subjects / jackknife.subjects, factor))
        return (
            found["low"] is not None
            and found["high"] is not None
            and found["high"] - found["low"] <= 2 * within
        )

    return _range(suffices, jackknife.subjects, doubt)


def for_difference(first: Statistic, second: Statistic, difference: float, tests: int) -> Subjects | str:
    """Return the subjects at which a paired test, one of so many, has `POWER` to find this difference."""
    if reason := _why_not(first) or _why_not(second):
        return reason
    pilot, had = paired_difference(first, second), min(first.jackknife.subjects, second.jackknife.subjects)
    doubt = _relative_variance(first.jackknife.shifts - second.jackknife.shifts, pilot.degrees)

    def suffices(subjects: int, factor: float) -> bool:
        needed = critical_value(ALPHA / tests, whole_degrees(subjects - 1)) + NormalDist().inv_cdf(POWER)
        return needed * pilot.error * sqrt(factor * had / subjects) <= difference

    return _range(suffices, had, doubt)


def _why_not(pilot: Statistic) -> str | None:
    if pilot.jackknife.subjects < FEW_SUBJECTS:
        return f"the pilot needs {FEW_SUBJECTS} subjects or more"
    if not 0 < pilot.jackknife.variance < np.inf:
        return "the figure does not vary in the pilot, which needs some errors and some successes"
    return None


def _relative_variance(shifts: Floats, degrees: float) -> float:
    """That of a sum of squared shifts. It is large where a few subjects make most of the errors."""
    squares = np.square(shifts[shifts != 0])
    measured = float(np.square(squares).sum() / squares.sum() ** 2) if squares.any() else 0
    return max(measured, 2 / max(degrees, 1))


def _of_independent_trials(rate: Statistic) -> float:
    """What `_relative_variance` comes to on average: one over the errors, and the clusters' own noise."""
    errors = min(rate.value, 1 - rate.value) ** 2 / rate.jackknife.variance if rate.jackknife.variance else 0
    return 1 / max(errors, 1) + 3 / MAX_CLUSTERS


def _range(suffices: Callable[[int, float], bool], had: int, doubt: float) -> Subjects | str:
    def fewest(errors: float) -> int:
        def enough(subjects: int) -> bool:
            # The study will measure its own variance, with a doubt of its own.
            return suffices(subjects, exp(errors * sqrt(doubt * (1 + min(had / subjects, 3)))))

        return bisect_left(range(MOST_SUBJECTS), True, lo=FEW_SUBJECTS, key=enough)

    found = Subjects(*map(fewest, (-_RANGE, 0, _RANGE)))
    if found.high >= MOST_SUBJECTS:
        return f"it could take more than {MOST_SUBJECTS:,} subjects"
    return Subjects(*map(_rounded_up, found))


def _rounded_up(count: int) -> int:
    """To two digits, which is all that a pilot can tell."""
    step = 10 ** max(len(str(count)) - 2, 0)
    return int(ceil(count / step) * step)


def _grown(pilot: Statistic, growth: float, factor: float) -> Statistic:
    """The same figure from `growth` times the subjects, who vary `factor` times as much as the pilot's."""
    own, scale = pilot.jackknife, pilot.scale
    jackknife = replace(
        own.times(sqrt(factor / growth)),
        trials=own.trials * growth,
        subjects=round(own.subjects * growth),
        degrees=(own.degrees + 1) * growth - 1,
    )
    if scale is not None:
        scale = scale._replace(unseen=scale.unseen / growth, lean=scale.lean / growth ** (2 / 3))
    return Statistic(pilot.value, jackknife, scale=scale)
