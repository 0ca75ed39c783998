"""Makes the plot of the detection cost against the prior, for runs that ask for a cost."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from biofw.metrics import curves
from biofw.report.benchmarks import Benchmark
from biofw.report.plots import axes
from biofw.report.plots.curve_plots import Plotted
from biofw.report.plots.plot import Axis, Plot, Series

_OF_ORDER = {"min_dcf", "min_cllr"}
_OF_CALIBRATION = {"act_dcf", "cllr"}
_PRIORS = 0.001, 0.01, 0.1, 0.5, 0.9, 0.99
_TOP = 1.2


def bayes_error(benchmark: Benchmark, systems: Sequence[Plotted]) -> Iterator[Plot]:
    """Yield the plot of each system's minDCF at every prior, and of its actDCF if calibration is judged."""
    called = {info.get("call", "").partition("(")[0] for info in benchmark.catalogue.asked_for.values()}
    if not systems or not called & (_OF_ORDER | _OF_CALIBRATION):
        return
    ticks = [(float(np.log(prior / (1 - prior))), f"{prior:g}") for prior in _PRIORS]
    x, series = Axis("Prior of a genuine trial", ticks[0][0], ticks[-1][0], ticks), []
    log_odds, calibrated = np.linspace(x.low, x.high, 121), bool(called & _OF_CALIBRATION)
    priors = (1 / (1 + np.exp(-log_odds))).tolist()
    for system in systems:
        least, actual = curves.bayes_error(system.roc, log_odds)
        drawn = {"actDCF": (actual, ()), "minDCF": (least, (1, 1.5))}
        for name, (costs, dash) in (drawn if calibrated else {"minDCF": (least, system.style.dash)}).items():
            readings = {"Prior": priors, name: costs.tolist()}
            style, y = replace(system.style, dash=dash), costs.clip(0, _TOP).tolist()
            series.append(Series(system.system["name"], style, "line", log_odds.tolist(), y, readings))
    y_axis = axes.linear("Normalised Bayes error", [0, *(max(one.y) for one in series)])
    note = f"Solid: actDCF, cut off at {_TOP}. Dotted: minDCF." if calibrated else "minDCF at each prior."
    note += " Ignoring the scores costs 1."
    yield Plot("bayes-error", "Bayes error against the prior", x, y_axis, series, note=note)
