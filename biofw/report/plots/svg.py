"""Lays plots out for templates/plot.svg, which draws them for the page, the run folder and notebooks.

Lengths are in the SVG's pixels, from its top left corner.
"""

import math
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from markupsafe import Markup

from biofw.report.plots.plot import Axis, Plot, Series
from biofw.report.templating import render

COLUMN_WIDTH, PAGE_WIDTH = 370, 1160
IMAGE_WIDTH, IMAGE_HEIGHT = 560, 340
CHARACTER = 7
"""The width of a digit in the widest of the usual fonts. Text cannot be measured before it is shown."""
LINE = 16
MOST_TICK_CHARACTERS = 28
_CATEGORY_WIDTH, _POINT_WIDTH = 50, 9
_KEY_WIDTH = 46
_ROW, _ROW_UNDER_NAME = 18, 32
_LONGEST_NAME_BESIDE = 22
"""In a plot of rows, a longer name stands above its row."""


@dataclass(frozen=True)
class Scale:
    """An axis laid from the pixel `start` to the pixel `end`."""

    axis: Axis
    start: float
    end: float
    characters: int = MOST_TICK_CHARACTERS

    def pixels(self, values: Sequence[float]) -> list[float]:
        """Return the pixel of each position on the axis, to a tenth."""
        low, span, length = self.axis.low, self.axis.high - self.axis.low, self.end - self.start
        return [round(self.start + (value - low) / span * length, 1) for value in values]

    @property
    def ticks(self) -> list[tuple[float, str]]:
        """Each tick's pixel and label."""
        return [(self.pixels([at])[0], _shortened(text, self.characters)) for at, text in self.axis.ticks]


def inline(plot: Plot, height: int) -> Markup:
    """Return a plot as an element of the page, with the readings that the page's script shows on hover.

    `height` is that of the y axis. The legend leaves the systems to the page, which can hide them.
    """
    needed = max(_CATEGORY_WIDTH * len(plot.x.ticks), _POINT_WIDTH * plot.side_by_side)
    width = min(needed, PAGE_WIDTH) if plot.wide else COLUMN_WIDTH
    legend = [series for series in plot.series if not series.is_system]
    return Markup(_draw(plot, width, height, legend))


def images(plots: Sequence[Plot], protocol: str) -> dict[str, bytes]:
    """Return the ROC and the CMC among `plots` as SVG files, by name, each with a title and a legend."""
    return {
        plot.name: _draw(plot, IMAGE_WIDTH, IMAGE_HEIGHT, plot.legend, f"{plot.title}: {protocol}").encode()
        for plot in plots
        if plot.name in ("roc", "cmc")
    }


def _draw(plot: Plot, width: int, height: int, legend: Sequence[Series], title: str = "") -> str:
    """Stack the title, the axes, the x axis's labels and the legend. A title makes a file of its own."""
    title_lines = _wrap(title, 0.8 * width)  # its letters are larger
    top = (LINE * (len(title_lines) + 1) if title else 12) + 8 * bool(plot.guide)
    y_label = _wrap(plot.y.label, height + 3 * LINE)
    above = plot.has_rows and max(len(text) for _, text in plot.y.ticks) > _LONGEST_NAME_BESIDE
    if plot.has_rows:
        height = len(plot.y.ticks) * (_ROW_UNDER_NAME if above else _ROW + 10 * (len(plot.y.ticks) < 9))
    y = Scale(plot.y, top + height, top, width // CHARACTER)
    y_ticks = 0 if above else max(_width("100"), *(_width(text) for _, text in y.ticks))  # so plots line up
    y_ticks = round(0.9 * y_ticks) if plot.has_rows else y_ticks  # letters are narrower than digits
    ends = max((_width(label) + 4 for series in plot.series for label in series.labels), default=0)
    x, drop = _x_scale(plot.x, LINE * len(y_label) + y_ticks + 12, width - ends)
    x_label = _wrap(plot.x.label, min(x.start + x.end, 2 * width - x.start - x.end))
    x_label_top = y.start + drop + 2 * LINE + 2
    keys, bottom = _legend(legend, x.start, x_label_top + LINE * len(x_label) + 6, width)

    def points(series: Series) -> list[tuple[float, float]]:
        return [*zip(x.pixels(series.x), y.pixels(series.y), strict=True)]

    sizes = {"width": width, "height": bottom - 12, "line": LINE, "x_label_top": x_label_top}
    texts = {"title": title_lines, "x_label": x_label, "y_label": y_label, "keys": keys, "slanted": drop > 0}
    marks = {"above": above, "guide": plot.guide and _guide(*plot.guide, x, width), "pairs": _pairs}
    return render(
        "plot.svg", plot=plot, x=x, y=y, points=points, readings=_readings, **sizes, **texts, **marks
    )


def _guide(position: float, words: str, x: Scale, width: int) -> tuple[float, float, str]:
    """Return the guide's pixel, the middle of its words, which stay within the plot, and those words."""
    (pixel,), words = x.pixels([position]), _shortened(words, MOST_TICK_CHARACTERS)
    half = 0.55 * _width(words)  # they are bold
    return pixel, min(max(pixel, half), width - half), words


def _x_scale(axis: Axis, left: int, width: int) -> tuple[Scale, int]:
    """Return the x axis, and the extra height that its labels need if they must slant to stay apart."""
    overhangs = [0 if axis.categories or not axis.ticks else _width(axis.ticks[at][1]) // 2 for at in (0, -1)]
    start, end = max(left, overhangs[0] + 2), width - max(overhangs[1] + 2, 12)
    for ticks in (axis.ticks, axis.ticks[::2])[: 1 if axis.categories else 2]:  # numbers can be left out
        scale = Scale(replace(axis, ticks=ticks), start, end)
        if all(b - a >= _width(first + second) / 2 + 4 for (a, first), (b, second) in pairwise(scale.ticks)):
            return scale, 0
    # At 45 degrees, a label reaches 0.7 of its width to the left of its tick, and as far down.
    reaches = {pixel: round(0.7 * _width(text)) for pixel, text in Scale(axis, start, end).ticks}
    margin = max(round(reach - (pixel - min(reaches))) for pixel, reach in reaches.items())
    return Scale(axis, max(left, margin), width - 12), max(reaches.values())


def _legend(
    legend: Sequence[Series], left: float, top: float, width: int
) -> tuple[list[tuple[Series, float, float, list[str]]], float]:
    """Return each series with the place and the lines of its name, in columns, and the y below them all."""
    names = [_wrap(series.label, width - left - _KEY_WIDTH) or [""] for series in legend]
    column = _KEY_WIDTH + max((_width(line) for name in names for line in name), default=0)
    across = max(int(width - left) // column, 1)
    keys = []
    for first in range(0, len(legend), across):
        row = range(first, min(first + across, len(legend)))
        keys += [(legend[index], left + column * (index - first), top, names[index]) for index in row]
        top += LINE * max(len(names[index]) for index in row) + 2
    return keys, top


def _width(text: str) -> int:
    return CHARACTER * len(text)


def _shortened(text: str, characters: int) -> str:
    """Return a long text without its middle, since such names often share a start or an end."""
    half = characters // 2
    return text if len(text) <= 2 * half else f"{text[: half - 1]}…{text[-half:]}"


def _pairs(places: Sequence[tuple[float, float]]) -> str:
    return " ".join([f"{x:g},{y:g}" for x, y in places])


def _wrap(text: str, width: float) -> list[str]:
    return [line for part in text.splitlines() for line in textwrap.wrap(part, int(width / CHARACTER))]


def _readings(series: Series) -> list[tuple[str, list[float | str | None]]]:
    """Return a series' readings for JSON, with no more digits than a tooltip can use."""
    return [(label, [_reading(label, it) for it in values]) for label, values in series.readings.items()]


def _reading(label: str, value: float | str | None) -> float | str | None:
    if isinstance(value, float):
        shown = value if label == "Threshold" else float(f"{value:.6g}")  # rounded, it would give other rates
        return shown if math.isfinite(value) else None
    return value
