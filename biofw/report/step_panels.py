"""Draws what each step of a system makes of one sample."""

import math
import textwrap
from collections.abc import Callable, Mapping, Sequence
from typing import Literal

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from biofw.arrays import Array
from biofw.report.cleaning import printable_text
from biofw.report.plots.paper import SETTINGS
from biofw.report.plots.plot import COLOURS

PANELS_IN_A_ROW = 4
PANEL_INCHES = 3.1
TITLE_CHARACTERS = 40
MOST_BARS = 128
MOST_REGIONS = 24
"""Along one side. A larger grid is drawn as a stack of images."""
HOLE_COLOUR = COLOURS[3]
MOST_LINES = 10
MOST_PIXELS = 1500
"""Along one side of a panel. Of a larger picture, only every second, third or later pixel is drawn."""

Drawer = Callable[[Axes, Array], object]


def draw_steps(
    panels: Sequence[tuple[str, Array]], in_colour: Sequence[bool] = (), drawers: Mapping[int, Drawer] = {}
) -> Figure:
    """Return a matplotlib figure with a panel for each (step, output), headed by shape, type and range.

    `in_colour` marks the outputs whose three planes, if they have three, are red, green and blue. `drawers`
    draw the outputs at their places instead.
    """
    rows = math.ceil(len(panels) / PANELS_IN_A_ROW)
    columns = math.ceil(len(panels) / rows)
    with mpl.rc_context(SETTINGS):
        figure = Figure((PANEL_INCHES * columns, PANEL_INCHES * rows), dpi=130, layout="constrained")
        for place, (step, array) in enumerate(panels, 1):
            panel = figure.add_subplot(rows, columns, place)
            panel.set_title(f"{textwrap.fill(printable_text(step), TITLE_CHARACTERS)}\n{_summary(array)}")
            if draw := drawers.get(place - 1):
                draw(panel, array.copy())
            elif in_colour and in_colour[place - 1] and array.shape[2:] == (3,) and array.size:
                _draw_colour(panel, array)
            else:
                _draw(panel, np.squeeze(array).astype(np.float64))
    return figure


def draw_series(panel: Axes, array: Array) -> None:
    """Draw what is no picture, with its first axis across: a line for each column, or an image of many."""
    if array.ndim > 2 or not array.size:
        _draw(panel, array.astype(np.float64))
    elif array.ndim == 1:
        _draw(panel, array.astype(np.float64))
        panel.set_xlabel("point")
    elif array.shape[1] > MOST_LINES:
        _draw_image(panel, array.T.astype(np.float64))
        panel.set(xlabel="row", ylabel="column", aspect="auto")
    else:
        low, span = array.min(axis=0), np.ptp(array.astype(np.float64), axis=0)
        lanes = np.arange(array.shape[1])
        panel.plot(
            lanes + 0.4 - 0.8 * (array - low) / np.where(span, span, 1), color=COLOURS[0], linewidth=0.7
        )
        panel.set(xlabel="row", ylabel="column, each on its own scale", yticks=lanes)
        panel.invert_yaxis()


def _summary(array: Array) -> str:
    finite = array[np.isfinite(array)]
    parts = [f"{' x '.join(map(str, array.shape)) or 'one'} {array.dtype}"]
    if finite.size:
        parts.append(f"{float(finite.min()):.4g} to {float(finite.max()):.4g}")
    if holes := array.size - finite.size:
        parts.append(f"{holes:,} not finite")
    return ", ".join(parts)


def _draw(panel: Axes, array: Array) -> None:
    if array.ndim < 2 or not array.size:
        panel.set_xlabel("feature")
        if array.size <= MOST_BARS:
            panel.bar(range(array.size), np.where(np.isinf(array), np.nan, array).ravel(), color=COLOURS[0])
        else:
            panel.plot(array, color=COLOURS[0], linewidth=0.5)
    elif array.ndim == 3 and max(array.shape[:2]) <= MOST_REGIONS:
        _draw_regions(panel, np.nan_to_num(array, posinf=0, neginf=0))
    else:
        _draw_image(panel, array if array.ndim == 2 else _side_by_side(array))


def _draw_image(panel: Axes, image: Array) -> None:
    colours = mpl.colormaps["gray"].with_extremes(bad=HOLE_COLOUR)
    aspect: Literal["auto", "equal"] = "auto" if max(image.shape) > 4 * min(image.shape) else "equal"
    thinned, extent = _thinned(image)
    drawn = panel.imshow(thinned, cmap=colours, interpolation="nearest", aspect=aspect, extent=extent)
    panel.figure.colorbar(drawn, cax=panel.inset_axes((1.03, 0, 0.04, 1)))


def _draw_colour(panel: Axes, image: Array) -> None:
    """From 0 to 255, unless a step has put it on a scale of its own."""
    thinned, extent = _thinned(image)
    image = np.nan_to_num(thinned.astype(np.float32), posinf=0, neginf=0)
    low, high = float(image.min()), float(image.max())
    if low >= 0 and 1 < high <= 255:
        low, high = 0, 255
    panel.imshow(((image - low) * (255 / (high - low or 1))).round().astype(np.uint8), extent=extent)


def _thinned(image: Array) -> tuple[Array, tuple[float, float, float, float]]:
    """As much of an image as a panel can show, and the extent that keeps the axes in its own pixels."""
    height, width = image.shape[:2]
    down, across = math.ceil(height / MOST_PIXELS), math.ceil(width / MOST_PIXELS)
    return image[::down, ::across], (-0.5, width - 0.5, height - 0.5, -0.5)


def _draw_regions(panel: Axes, features: Array) -> None:
    """Each region's features as a bar chart in the region's place, all to one scale."""
    rows, columns, count = features.shape
    low, high = min(features.min(), 0), max(features.max(), 0)
    scale = 0.9 / (high - low or 1)
    edges = np.linspace(0.06, 0.94, count + 1).repeat(2)[1:-1]
    for row, column in np.ndindex(rows, columns):
        zero = row + 0.95 + low * scale
        tops = zero - scale * features[row, column].repeat(2)
        panel.fill_between(column + edges, zero, tops, color=COLOURS[0], linewidth=0.3)
    panel.set(xlim=(0, columns), ylim=(rows, 0), box_aspect=1, xlabel=f"{count} features in each region")
    panel.set_xticks(range(columns + 1), [])
    panel.set_yticks(range(rows + 1), [])
    panel.tick_params(length=0)
    panel.spines[:].set_visible(False)
    panel.grid(color="#cccccc")


def _side_by_side(stack: Array) -> Array:
    """The planes along the shortest axis, tiled into one image."""
    stack = stack.reshape(-1, *stack.shape[-2:])
    planes = np.moveaxis(stack, int(np.argmin(stack.shape)), 0)
    across = math.ceil(math.sqrt(len(planes)))
    padded = np.pad(planes, ((0, -len(planes) % across), (0, 0), (0, 0)), constant_values=np.nan)
    return np.block([[*padded[start : start + across]] for start in range(0, len(padded), across)])
