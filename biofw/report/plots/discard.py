"""Makes the plots of error against discard."""

from collections.abc import Iterator, Sequence

import numpy as np

from biofw.metrics.quality import MOST_DISCARDED, RANDOM, Discards
from biofw.report.plots import axes
from biofw.report.plots.curve_plots import Plotted
from biofw.report.plots.plot import NEUTRAL, Plot, Series, styles

_SHOWN = 2.5 * MOST_DISCARDED


def error_against_discard(systems: Sequence[Plotted]) -> Iterator[Plot]:
    """Yield a plot for each system that has measures of quality, with a curve for each."""
    for system in (it for it in systems if "quality" in it.system):
        curves, name = Discards(system.tally).curves(), system.system["name"]
        looks, series = styles(curves) | {RANDOM: NEUTRAL}, []
        shares = np.linspace(0, _SHOWN, axes.STEPS + 1)
        for measure, (discarded, fnmr) in curves.items():
            x, y = (
                (100 * shares).tolist(),
                (100 * fnmr[np.searchsorted(discarded, shares, "right") - 1]).tolist(),
            )
            readings = {"Discarded (%)": x, "FNMR (%)": y}
            series.append(Series(measure, looks[measure], "line", x, y, readings, is_system=False))
        across = axes.linear("Genuine pairs discarded (%)", [0, 100 * _SHOWN], percent=True)
        up = axes.linear("FNMR (%)", [0, *(max(one.y) for one in series)], percent=True)
        yield Plot(f"discard-{name}", f"{name}: error against discard", across, up, series, system=name)
