"""The paired test: Student's t on how far each cluster of subjects pulls a difference."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import inf, isfinite, sqrt
from sys import float_info

import numpy as np

from biofw.metrics.intervals import ALPHA, FEW_SUBJECTS, whole_degrees
from biofw.metrics.student import critical_value, two_sided_p
from biofw.metrics.variance import JackknifeVariance, Statistic


@dataclass(frozen=True)
class Difference:
    """One system's statistic less another's, with what its test needs."""

    value: float
    error: float
    """The standard error; infinite with too few subjects to measure it."""
    degrees: int
    limit: float = 1.0
    """No difference of the metric can be larger."""
    correction: float = 1.0
    """The factor on the p-value. The interval's level is raised to match, so the two always agree."""

    @property
    def p_value(self) -> float:
        """The two-sided p-value, after the correction."""
        return min(two_sided_p(min(abs(self.value) / self.error, 1e100), self.degrees) * self.correction, 1.0)

    @property
    def interval(self) -> tuple[float, float]:
        """The interval, which leaves out zero exactly when the p-value is below 5%."""
        margin = critical_value(ALPHA / self.correction, self.degrees) * self.error
        return max(self.value - margin, -self.limit), min(self.value + margin, self.limit)


def paired_difference(first: Statistic, second: Statistic, *, paired: bool = True) -> Difference:
    """Return the difference of two statistics. Unless `paired`, they are taken to be independent."""
    a, b, value = first.jackknife, second.jackknife, first.value - second.value
    # Two more trials on which the systems disagree: to have seen none is no proof that there are none.
    unseen, limit = 2 / min(a.trials, b.trials) ** 2, 1.0
    if first.scale and second.scale:
        unseen = max(
            (first.scale.pull**2 + second.scale.pull**2) * min(a.subjects / a.trials, 1) / 4, float_info.min
        )
        limit = inf if None in first.scale else 1.0
    if min(a.subjects, b.subjects) < FEW_SUBJECTS or not isfinite(a.variance + b.variance):
        return Difference(value, inf, 1, limit)
    variance, degrees = _paired_variance(a, b) if paired else (a.variance + b.variance, _degrees(a, b))
    return Difference(value, sqrt(variance + unseen), degrees, limit)


def corrected(differences: Sequence[Difference], tests: int) -> list[Difference]:
    """Correct some differences by Holm's method, as part of a family of so many `tests`."""
    p_values, result, highest = [each.p_value for each in differences], list(differences), 0.0
    for step, index in enumerate(sorted(range(len(result)), key=p_values.__getitem__)):
        p_value = p_values[index]
        correction = max(tests - step, highest / p_value if p_value else 0)
        result[index], highest = replace(result[index], correction=correction), p_value * correction
    return result


def _paired_variance(a: JackknifeVariance, b: JackknifeVariance) -> tuple[float, int]:
    """With its degrees of freedom. Without dyads what is there twice stays in, which errs wide."""
    squares = float(np.square(a.shifts - b.shifts).sum())
    if not squares or a.dyads is None or b.dyads is None:
        return squares, _degrees(a, b)
    kept = max(1 - float(np.square(a.dyads - b.dyads).sum()) / squares, 0.5)
    return kept * squares, _degrees(a, b, kept**2)  # what is left has all the noise of the whole


def _degrees(a: JackknifeVariance, b: JackknifeVariance, share: float = 1) -> int:
    return whole_degrees(share * min(a.degrees, b.degrees, len(a.shifts) - 1))
