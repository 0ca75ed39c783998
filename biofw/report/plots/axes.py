"""Makes axes, with their ticks in the units that readers know."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np

from biofw.arrays import Floats
from biofw.report.plots.plot import Axis

STEPS = 500
"""A thinned curve strays from the true one by less than an axis's length over this."""
MOST_TICKS = 7
MOST_NAMED_CATEGORIES = 40

_NORMAL = NormalDist()
_DEVIATE_TICKS = (1e-9, 1e-8, 1e-7, 1e-6, 1e-5, 1e-4, 1e-3, 0.01, 0.05, 0.2, 0.5, 0.8, 0.95, 0.99)
_FINE_DEVIATE_TICKS = (0.002, 0.005, 0.02, 0.1)


@dataclass(frozen=True)
class RateAxis:
    """An axis that can place rates, which are fractions."""

    axis: Axis
    rates: Floats
    """At `STEPS` even steps along the axis, both ends included."""

    def positions(self, rates: Floats) -> Floats:
        """Return where some rates lie on the axis."""
        return np.interp(rates, self.rates, _steps(self.axis))


def linear(label: str, values: Iterable[float], percent: bool = False, most_ticks: int = MOST_TICKS) -> Axis:
    """Return an axis from round number to round number around the values; percentages stay in 0 to 100."""
    numbers = list(values) or [0, 100]
    low, high = min(numbers), max(numbers)
    if math.isclose(low, high, rel_tol=1e-12):
        margin = 1 if percent else abs(low) / 10 or 1
        low, high = low - margin, high + margin
    if percent:
        low, high = max(low, 0), min(high, 100)
    power = 10.0 ** math.floor(math.log10((high - low) / (most_ticks - 1)))
    step = next(power * size for size in (1, 2, 5, 10) if power * size * (most_ticks - 1) >= high - low)
    first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
    ticks = [index * step for index in range(first, last + 1)]
    return Axis(label, ticks[0], ticks[-1], [(tick, f"{tick:.14g}") for tick in ticks])


def logarithmic(label: str, low: float, high: float) -> Axis:
    """Return an axis of whole decades around `low` and `high`. Its positions are decimal logarithms."""
    first = math.floor(math.log10(low))
    last = max(math.ceil(math.log10(high)), first + 1)
    every = math.ceil((last - first + 1) / MOST_TICKS)
    multiples = (1, 2, 5) if last - first == 1 or (first, last) == (0, 2) else (1,)
    values = [size * 10.0**power for power in range(last, first - 1, -every) for size in multiples]
    ticks = [(math.log10(value), _plain(value)) for value in sorted(values) if value <= 10.0**last]
    return Axis(label, first, last, ticks)


def categorical(label: str, names: Sequence[str]) -> Axis:
    """Return an axis with the names at 0, 1, 2 and so on. Of very many, only some get a tick."""
    ticks = list(enumerate(names))[:: math.ceil(len(names) / MOST_NAMED_CATEGORIES)]
    return Axis(label, -0.5, len(names) - 0.5, ticks, categories=True)


def cropped(axis: Axis, low: float, high: float) -> Axis:
    """Return the part of an axis between two positions."""
    return replace(axis, low=low, high=high, ticks=[tick for tick in axis.ticks if low <= tick[0] <= high])


def linear_rates(label: str, lowest: float) -> RateAxis:
    """Return a linear axis in percent, for rates from `lowest` to 1."""
    axis = linear(label, [100 * lowest, 100], percent=True)
    return RateAxis(axis, _steps(axis) / 100)


def log_rates(label: str, lowest: float) -> RateAxis:
    """Return a logarithmic axis in percent, for rates from `lowest` to 1."""
    axis = logarithmic(label, 100 * lowest, 100)
    return RateAxis(axis, 10 ** _steps(axis) / 100)


def deviate_rates(label: str, lowest: float, highest: float) -> RateAxis:
    """Return an axis of normal deviates around two rates. Normal scores give a straight DET curve on it."""
    start = max((rate for rate in _DEVIATE_TICKS if rate <= lowest), default=_DEVIATE_TICKS[0])
    stop = min((rate for rate in _DEVIATE_TICKS if rate >= highest), default=_DEVIATE_TICKS[-1])
    low, high = _NORMAL.inv_cdf(start), _NORMAL.inv_cdf(stop)
    ticks: list[tuple[float, str]] = []
    for rate in (*reversed(_DEVIATE_TICKS), *_FINE_DEVIATE_TICKS):
        position, text = _NORMAL.inv_cdf(rate), _plain(100 * rate)
        gap = (high - low) * max(0.09, 0.025 * len(text))  # room for the label
        if low <= position <= high and all(abs(position - other) > gap for other, _ in ticks):
            ticks.append((position, text))
    axis = Axis(label, low, high, sorted(ticks))
    return RateAxis(axis, np.array([_NORMAL.cdf(position) for position in _steps(axis).tolist()]))


def _steps(axis: Axis) -> Floats:
    return np.linspace(axis.low, axis.high, STEPS + 1)


def _plain(number: float) -> str:
    return f"{number:,.10f}".rstrip("0").rstrip(".")
