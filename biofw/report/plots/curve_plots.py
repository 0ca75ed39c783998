"""Makes the plots that come from tallies: ROC, DET, CMC and score distributions."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from biofw.arrays import Floats, Ints
from biofw.metrics import curves
from biofw.metrics.rates import Roc
from biofw.report.plots import axes
from biofw.report.plots.plot import NEUTRAL, Mark, Plot, Series, Style
from biofw.runs.document import SystemResult
from biofw.trials.tally import Tally

MOST_MARKED_RANKS = 12
FEWEST_BARS, MOST_BARS = 20, 80


@dataclass(frozen=True)
class Plotted:
    """A system with what it takes to draw its curves."""

    system: SystemResult
    tally: Tally
    style: Style

    @cached_property
    def roc(self) -> Roc:
        return Roc.from_tally(self.tally)

    @property
    def sign(self) -> int:
        """From a tally's scores to the matcher's own units."""
        return -1 if self.system["direction"] == "distance" else 1


@dataclass(frozen=True)
class _Roc:
    """Operating points from the strictest threshold to the most lenient, joined by straight segments."""

    source: Plotted
    fmr: Floats
    tmr: Floats
    threshold: Floats


def verification(systems: Sequence[Plotted]) -> Iterator[Plot]:
    """Yield the ROC and the DET, each with a curve for every system, or nothing if there is no system."""
    rocs = [_roc(system) for system in systems]
    if not rocs:
        return
    rarest_match = min(1 / min(roc.source.system["counts"]["impostor"] for roc in rocs), 0.01)
    rarest_miss = min(1 / min(roc.source.system["counts"]["genuine"] for roc in rocs), 0.01)
    x = axes.log_rates("False match rate (%)", rarest_match)
    worst = min(float(np.interp(x.rates[0], roc.fmr, roc.tmr)) for roc in rocs)
    y = axes.linear_rates("True match rate, 1 - FNMR (%)", worst)
    yield Plot("roc", "ROC", x.axis, y.axis, [_trace(roc, x, y, misses=False) for roc in rocs])

    widest = max(float(np.interp(1 - rarest_miss, roc.tmr, roc.fmr)) for roc in rocs)
    x = axes.deviate_rates("False match rate (%)", rarest_match, min(max(widest, 0.2), 0.95))
    y = axes.deviate_rates("False non-match rate (%)", rarest_miss, min(max(1 - worst, 0.2), 0.95))
    yield Plot("det", "DET", x.axis, y.axis, [_trace(roc, x, y, misses=True) for roc in rocs])


def _roc(source: Plotted) -> _Roc:
    fmr, fnmr, threshold = source.roc.curve()
    return _Roc(source, fmr[::-1].copy(), 1 - fnmr[::-1], threshold[::-1])


def _trace(roc: _Roc, x: axes.RateAxis, y: axes.RateAxis, misses: bool) -> Series:
    """The points where the curve crosses either axis's steps.

    This thins a long curve, and it bends a long segment (tied scores) as the axes demand.
    """
    along = roc.fmr + roc.tmr  # rises along the curve
    at_x = np.interp(x.rates, roc.fmr, along)
    at_y = np.interp(1 - y.rates[::-1] if misses else y.rates, roc.tmr, along)
    stops = np.sort(np.concatenate([at_x, at_y]))
    stops = stops[(stops >= max(at_x[0], at_y[0])) & (stops <= min(at_x[-1], at_y[-1]))]
    fmr, tmr = np.interp(stops, along, roc.fmr), np.interp(stops, along, roc.tmr)
    kept = _corners(fmr, tmr)
    nearest = np.interp(stops[kept], along, np.arange(len(along))).round().astype(np.int64)
    readings = {
        "FMR (%)": 100 * roc.fmr[nearest],
        "FNMR (%)": 100 * (1 - roc.tmr[nearest]),
        "Threshold": roc.source.sign * roc.threshold[nearest],
    }
    return Series(
        roc.source.system["name"],
        roc.source.style,
        "line",
        x.positions(fmr[kept]).tolist(),
        y.positions(1 - tmr[kept] if misses else tmr[kept]).tolist(),
        {label: values.tolist() for label, values in readings.items()},
    )


def _corners(x: Floats, y: Floats) -> Ints:
    """The points but for those inside a horizontal or vertical run."""
    inside = np.zeros(len(x), bool)
    inside[1:-1] = (x[:-2] == x[2:]) | (y[:-2] == y[2:])
    return np.flatnonzero(~inside)


def identification(systems: Sequence[Plotted]) -> Iterator[Plot]:
    """Yield the CMC, with a curve for every system, or nothing if there is only one rank."""
    rates = [100 * curves.cmc(system.tally) for system in systems]
    last = max(map(len, rates), default=0)
    if last < 2:
        return
    logarithmic = last > MOST_MARKED_RANKS
    if logarithmic:
        x = axes.cropped(axes.logarithmic("Rank", 1, last), 0, math.log10(last))
    else:
        x = axes.categorical("Rank", [str(rank) for rank in range(1, last + 1)])
    series = []
    for system, rate in zip(systems, rates, strict=True):
        ranks = np.array(sorted(set(np.geomspace(1, len(rate), axes.STEPS).round().astype(int).tolist())))
        positions, values = np.log10(ranks) if logarithmic else ranks - 1, rate[ranks - 1].tolist()
        readings = {"Rank": ranks.tolist(), "Identified (%)": values}
        mark: Mark = "line" if logarithmic else "joined points"
        series.append(Series(system.system["name"], system.style, mark, positions.tolist(), values, readings))
    y = axes.linear("Identification rate (%)", [100, *(float(rate[0]) for rate in rates)], percent=True)
    yield Plot("cmc", "CMC", x, y, series)


def distribution(source: Plotted) -> Plot:
    """Return the histograms of one system's genuine and impostor scores, in its matcher's own units."""
    bars = min(max(2 * math.isqrt(source.system["counts"]["genuine"]), FEWEST_BARS), MOST_BARS)
    bounds, genuine, impostor = curves.distributions(source.roc, bars)
    bounds = source.sign * bounds
    corners = bounds.repeat(2)[1:-1].tolist()  # both ends of each bar
    name, quantity = source.system["name"], source.system["direction"].capitalize()
    series = []
    for label, style, shares in (
        ("impostor", NEUTRAL, impostor),
        ("genuine", Style(source.style.colour), genuine),
    ):
        heights = (100 * shares).repeat(2).tolist()
        readings = {quantity: corners, "Trials (%)": heights}
        series.append(Series(label, style, "area", corners, heights, readings, is_system=False))
    x = axes.cropped(axes.linear(quantity, corners), min(corners), max(corners))
    y = axes.linear("Share of trials (%)", [0, *series[0].y, *series[1].y], percent=True)
    return Plot(f"scores-{name}", name, x, y, series, system=name)
