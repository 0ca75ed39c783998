"""Makes the plots that come from tallies: ROC, DET, CMC and score distributions."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from biofw.arrays import Floats
from biofw.metrics import curves
from biofw.metrics.rates import Roc
from biofw.report.plots import axes
from biofw.report.plots.plot import NEUTRAL, Mark, Plot, Series, Style
from biofw.runs.document import SystemResult
from biofw.runs.true_accepts import true_accepts_of
from biofw.trials.tally import Tally

MOST_MARKED_RANKS = 12
_OF_MATCHERS = "False match rate (%)", "False non-match rate (%)", "True match rate, 1 - FNMR (%)"
_WITH_FAR = "False accept rate, FAR (%)", "False reject rate, 1 - TAR (%)", "True accept rate, TAR (%)"
_OF_DETECTORS = "Pooled APCER (%)", "BPCER (%)", "Bona fide accepted, 1 - BPCER (%)"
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

    @cached_property
    def curve(self) -> tuple[Floats, Floats, Floats]:
        """The FMR, the true match rate and the threshold, from the strictest point to the most lenient."""
        fmr, fnmr, threshold = self.roc.curve()
        return fmr[::-1].copy(), 1 - fnmr[::-1], threshold[::-1]

    @property
    def sign(self) -> int:
        """From a tally's scores to the matcher's own units."""
        return -1 if self.system["direction"] == "distance" else 1


def verification(systems: Sequence[Plotted]) -> Iterator[Plot]:
    """Yield the ROC and the DET, each with a curve for every system, or nothing if there is no system."""
    if not systems:
        return
    rarest_match = min(1 / min(roc.roc.impostors for roc in systems), 0.01)
    rarest_miss = min(1 / min(roc.system["counts"]["genuine"] for roc in systems), 0.01)
    words = _WITH_FAR if any(true_accepts_of(it.system["metrics"]) for it in systems) else _OF_MATCHERS
    across, up, true_matches = _OF_DETECTORS if all(it.tally.of_a_detector for it in systems) else words
    x = axes.log_rates(across, rarest_match)
    worst = min(float(np.interp(x.rates[0], *roc.curve[:2])) for roc in systems)
    y = axes.linear_rates(true_matches, worst)
    yield Plot("roc", "ROC", x.axis, y.axis, [_trace(roc, x, y, misses=False) for roc in systems])

    widest = max(float(np.interp(1 - rarest_miss, *roc.curve[1::-1])) for roc in systems)
    x = axes.deviate_rates(across, rarest_match, min(max(widest, 0.2), 0.95))
    y = axes.deviate_rates(up, rarest_miss, min(max(1 - worst, 0.2), 0.95))
    yield Plot("det", "DET", x.axis, y.axis, [_trace(roc, x, y, misses=True) for roc in systems])


def _trace(roc: Plotted, x: axes.RateAxis, y: axes.RateAxis, misses: bool) -> Series:
    """The points where the curve crosses either axis's steps.

    This thins a long curve, and it bends a long segment (tied scores) as the axes demand.
    """
    fmrs, tmrs, thresholds = roc.curve
    along = fmrs + tmrs  # rises along the curve
    at_x = np.interp(x.rates, fmrs, along)
    at_y = np.interp(1 - y.rates[::-1] if misses else y.rates, tmrs, along)
    stops = np.sort(np.concatenate([at_x, at_y]))
    stops = stops[(stops >= max(at_x[0], at_y[0])) & (stops <= min(at_x[-1], at_y[-1]))]
    fmr, tmr = np.interp(stops, along, fmrs), np.interp(stops, along, tmrs)
    kept = np.ones(len(fmr), bool)
    kept[1:-1] = (fmr[:-2] != fmr[2:]) & (tmr[:-2] != tmr[2:])  # not within a straight run
    nearest = np.interp(stops[kept], along, np.arange(len(along))).round().astype(np.int64)
    values = 100 * fmrs[nearest], 100 * (1 - tmrs[nearest]), roc.sign * thresholds[nearest]
    titles = "FMR (%)", "FNMR (%)", "Threshold"
    if roc.tally.of_a_detector:
        titles = "APCER (%)", "BPCER (%)", "Threshold"
    elif true_accepts_of(roc.system["metrics"]):
        titles, values = ("FAR (%)", "TAR (%)", "Threshold"), (values[0], 100 * tmrs[nearest], values[2])
    readings = dict(zip(titles, (it.tolist() for it in values), strict=True))
    across, up = x.positions(fmr[kept]), y.positions(1 - tmr[kept] if misses else tmr[kept])
    return Series(roc.system["name"], roc.style, "line", across.tolist(), up.tolist(), readings)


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
    own = Style(source.style.colour)
    labels = ("attack", "bona fide") if source.tally.of_a_detector else ("impostor", "genuine")
    for label, style, shares in zip(labels, (NEUTRAL, own), (impostor, genuine), strict=True):
        heights = (100 * shares).repeat(2).tolist()
        readings = {quantity: corners, "Trials (%)": heights}
        series.append(Series(label, style, "area", corners, heights, readings, is_system=False))
    x = axes.cropped(axes.linear(quantity, corners), min(corners), max(corners))
    y = axes.linear("Share of trials (%)", [0, *series[0].y, *series[1].y], percent=True)
    return Plot(f"scores-{name}", name, x, y, series, system=name)
