"""Draws plots as figures for a paper with matplotlib, one column wide or two."""

import io
import textwrap
from typing import Any

import matplotlib as mpl
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from biofw.report.plots.plot import Plot, Series

SETTINGS: Any = {
    "text.parse_math": False,  # names are text, even with dollar signs in them
    "text.usetex": False,
    "font.size": 8,
    "axes.titlesize": 8,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#e4e4e4",
    "grid.linewidth": 0.5,
    "legend.fontsize": 7,
    "legend.columnspacing": 1.2,
    "legend.handlelength": 2.6,
    "legend.frameon": False,
    "lines.linewidth": 1.2,
    "lines.markersize": 3.5,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "pdf.fonttype": 42,  # publishers refuse the default Type 3 fonts
    "svg.hashsalt": "biofw",
}
COLUMN_INCHES, HEIGHT_INCHES = 3.4, 2.7
LINE_CHARACTERS = 48
"""About as many as fit across the plot."""
_HANDLE_CHARACTERS = 8
_MARKERS = {"circle": "o", "square": "s", "triangle": "^", "diamond": "D"}
_UNDATED = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}


def files(plot: Plot, title: str) -> dict[str, bytes]:
    """Return a plot, under `title`, as the bytes of a PDF and an SVG file, by extension."""
    with mpl.rc_context(SETTINGS):
        figure = _draw(plot, title)
        drawings = {}
        for extension, metadata in _UNDATED.items():
            figure.savefig(stream := io.BytesIO(), format=extension, metadata=metadata, bbox_inches="tight")
            drawings[extension] = stream.getvalue()
    return drawings


def _draw(plot: Plot, title: str) -> Figure:
    columns = 2 if plot.wide else 1
    figure = Figure((columns * COLUMN_INCHES, HEIGHT_INCHES))
    panel = figure.add_axes((0.14, 0.14, 0.82, 0.82))
    handles = [_draw_series(panel, series) for series in plot.series]
    panel.set(xlim=(plot.x.low, plot.x.high), ylim=(plot.y.low, plot.y.high), ylabel=plot.y.label)
    panel.set_xlabel(textwrap.fill(plot.x.label, LINE_CHARACTERS))
    panel.set_title(textwrap.fill(title, LINE_CHARACTERS))
    labels = [text for _, text in plot.x.ticks]
    crowded = plot.x.categories and max(map(len, labels)) * len(labels) > columns * LINE_CHARACTERS
    slant: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
    panel.set_xticks([position for position, _ in plot.x.ticks], labels, **slant)
    panel.set_yticks([position for position, _ in plot.y.ticks], [text for _, text in plot.y.ticks])
    panel.grid(axis="y" if plot.x.categories else "both")
    if handles:
        _add_legend(panel, handles, [series.label for series in plot.series])
    return figure


def _add_legend(panel: Axes, handles: list[Artist], names: list[str]) -> None:
    """Under the plot, where it hides no curve."""
    names = [textwrap.fill(name, LINE_CHARACTERS) for name in names]
    columns = max(1, min(3, (LINE_CHARACTERS + 10) // (max(map(len, names)) + _HANDLE_CHARACTERS)))
    bottom = (panel.xaxis.get_tightbbox() or panel.bbox).transformed(panel.transAxes.inverted()).y0
    panel.legend(handles, names, ncols=columns, loc="upper center", bbox_to_anchor=(0.5, bottom))


def _draw_series(panel: Axes, series: Series) -> Artist:
    colour = series.style.colour
    if series.mark == "area":
        return panel.fill_between(series.x, series.y, fc=(colour, 0.35), ec=colour, linewidth=0.8)
    if series.intervals:
        panel.vlines(series.x, *zip(*series.intervals, strict=True), color=colour, linewidth=0.7, alpha=0.7)
    dashes = (0, series.style.dash) if series.style.dash else "-"
    line = "none" if series.mark == "points" else dashes
    marker = "none" if series.mark == "line" else _MARKERS[series.style.marker]
    # Every point is within the axes, and without clipping a line along an edge keeps its width.
    return panel.plot(series.x, series.y, color=colour, ls=line, marker=marker, clip_on=False, zorder=3)[0]
