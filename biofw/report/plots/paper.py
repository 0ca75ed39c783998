"""Draws plots as figures for a paper with matplotlib, one column wide or two."""

import io
import math
import textwrap
from dataclasses import replace
from typing import Any

import matplotlib as mpl
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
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
_ROW_INCHES = 0.2
_MARKERS = {"circle": "o", "square": "s", "triangle": "^", "diamond": "D"}
_UNDATED = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}


def files(plot: Plot, title: str) -> dict[str, bytes]:
    """Return a plot, under `title`, as the bytes of a PDF and an SVG file, by extension."""
    with mpl.rc_context(SETTINGS):
        figure = _draw(plot, title)
        box, drawings = figure.get_tightbbox().padded(0.1), {}  # "tight" would draw each file twice
        for extension, metadata in _UNDATED.items():
            figure.savefig(stream := io.BytesIO(), format=extension, metadata=metadata, bbox_inches=box)
            drawings[extension] = stream.getvalue()
    return drawings


def _draw(plot: Plot, title: str) -> Figure:
    columns = 2 if plot.wide else 1
    height = _ROW_INCHES * (len(plot.y.ticks) + 1) if plot.has_rows else HEIGHT_INCHES
    figure = Figure((columns * COLUMN_INCHES, height), dpi=72)
    FigureCanvasSVG(figure)  # it measures text without rasterising it
    panel = figure.add_axes((0.14, 0.14, 0.6 if plot.has_rows else 0.82, 0.82))
    handles = {(it.label, it.style): _draw_series(panel, it, plot.has_rows) for it in _layers(plot)}
    panel.set(xlim=(plot.x.low, plot.x.high), ylim=(plot.y.low, plot.y.high), ylabel=plot.y.label)
    panel.set_xlabel("\n".join(textwrap.fill(line, LINE_CHARACTERS) for line in plot.x.label.splitlines()))
    panel.set_title(textwrap.fill(title, LINE_CHARACTERS), y=1, pad=16 if plot.guide else 6)
    labels = [text for _, text in plot.x.ticks]
    crowded = plot.x.categories and max(map(len, labels)) * len(labels) > columns * LINE_CHARACTERS
    slant: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
    panel.set_xticks([position for position, _ in plot.x.ticks], labels, **slant)
    panel.set_yticks([position for position, _ in plot.y.ticks], [text for _, text in plot.y.ticks])
    panel.grid(axis="y" if plot.x.categories else "x" if plot.has_rows else "both")
    if plot.guide:
        at, words = plot.guide
        panel.axvline(at, color="#555555", linewidth=0.7, linestyle="-" if plot.has_rows else "--")
        panel.annotate(
            words, (at, 1), (0, 3), ("data", "axes fraction"), "offset points", ha="center", size=7
        )
    if plot.legend:
        _add_legend(
            panel, [handles[it.label, it.style] for it in plot.legend], [it.label for it in plot.legend]
        )
    return figure


def _layers(plot: Plot) -> list[Series]:
    """Return the series to draw. Those of the look `OTHERS` are one, with gaps, which is far quicker."""
    others = [] if plot.has_rows else [series for series in plot.series if series.is_other]
    if not others:
        return [*reversed(plot.series)]
    x, y = ([it for one in others for it in (*getattr(one, axis), math.nan)] for axis in "xy")
    intervals = [it for one in others if one.intervals for it in (*one.intervals, (math.nan, math.nan))]
    own = [series for series in reversed(plot.series) if not series.is_other]
    return [replace(plot.legend[-1], x=x, y=y, intervals=intervals), *own]


def _add_legend(panel: Axes, handles: list[Artist], names: list[str]) -> None:
    """Under the plot, where it hides no curve."""
    names = [textwrap.fill(name, LINE_CHARACTERS) for name in names]
    columns = max(1, min(3, (LINE_CHARACTERS + 10) // (max(map(len, names)) + _HANDLE_CHARACTERS)))
    bottom = (panel.xaxis.get_tightbbox() or panel.bbox).transformed(panel.transAxes.inverted()).y0
    panel.legend(handles, names, ncols=columns, loc="upper center", bbox_to_anchor=(0.5, bottom))


def _draw_series(panel: Axes, series: Series, in_a_row: bool) -> Artist:
    colour = series.style.colour
    if series.mark == "area":
        return panel.fill_between(series.x, series.y, fc=(colour, 0.35), ec=colour, linewidth=0.8)
    if series.intervals:
        lines, places = (panel.hlines, series.y) if in_a_row else (panel.vlines, series.x)
        lines(places, *zip(*series.intervals, strict=True), color=colour, linewidth=0.7, alpha=0.7)
    for y, words in zip(series.y, series.labels, strict=False):
        panel.text(1.03, y, words, transform=panel.get_yaxis_transform(), va="center", size=7)
    dashes = (0, series.style.dash) if series.style.dash else "-"
    line = "none" if series.mark == "points" else dashes
    marker = "none" if series.mark == "line" else _MARKERS[series.style.marker]
    look: dict[str, Any] = {"color": colour, "mfc": "white" if series.style.hollow else colour}
    # Every point is within the axes, and without clipping a line along an edge keeps its width.
    return panel.plot(series.x, series.y, ls=line, marker=marker, clip_on=False, zorder=3, **look)[0]
