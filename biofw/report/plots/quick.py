"""Draws the line plots of every run folder with pygal, which takes a tenth of matplotlib's time."""

import textwrap
from collections.abc import Sequence
from xml.etree.ElementTree import Element

import pygal

from biofw.report.plots.plot import Axis, Plot, Style

WIDTH, HEIGHT = 620, 460
LINE_WIDTH = 2
LEGEND_CHARACTERS = 80
LEGEND_LINE = 17
_CSS = """
text { font: 12px Helvetica, Arial, sans-serif; fill: #222222 }
path { fill: none }
.title { font-size: 14px }
.title, .x text { text-anchor: middle }
.y text { text-anchor: end }
.axis path { stroke: #e0e0e0 }
.background { fill: none }
.tooltip { display: none }
"""


class _Chart(pygal.XY):  # type: ignore[misc]
    """Without pygal's script and style sheets: it looks for those in the working folder first."""

    def _draw(self) -> None:
        super()._draw()
        self.svg.pre_render = lambda: None


def drawings(figures: Sequence[Plot], protocol: str) -> dict[str, bytes]:
    """The ROC and the CMC among `figures` as SVG, by name."""
    return {one.name: _svg(one, f"{one.title}: {protocol}") for one in figures if one.name in ("roc", "cmc")}


def _svg(plot: Plot, heading: str) -> bytes:
    chart = _Chart(
        title=heading,
        x_title=plot.x.label,
        y_title=plot.y.label,
        xrange=(plot.x.low, plot.x.high),
        range=(plot.y.low, plot.y.high),
        x_labels=_labels(plot.x),
        y_labels=_labels(plot.y),
        show_x_guides=True,
        show_dots=False,
        show_legend=False,
        truncate_label=-1,
        width=WIDTH,
        height=HEIGHT,
    )
    for series in plot.series:
        chart.add(series.label, list(zip(series.x, series.y, strict=True)))
    chart.add_xml_filter(lambda root: _finish(root, plot))
    drawing: bytes = chart.render()
    return drawing


def _labels(axis: Axis) -> list[dict[str, float | str]]:
    return [{"value": position, "label": text} for position, text in axis.ticks]


def _finish(root: Element, plot: Plot) -> Element:
    """Adds the styles and a legend. pygal's own legend shows no dashes and wraps no name."""
    pens = (f".serie-{index} {{ {_pen(series.style)} }}\n" for index, series in enumerate(plot.series))
    _child(root, "style").text = _CSS + "".join(pens)
    y = HEIGHT
    for series in plot.series:
        _child(root, "path", d=f"M70 {y - 4}h32", style=_pen(series.style))
        for line in textwrap.wrap(series.label, LEGEND_CHARACTERS) or [""]:
            _child(root, "text", x="110", y=str(y)).text = line
            y += LEGEND_LINE
    root.insert(0, root.makeelement("rect", {"width": "100%", "height": "100%", "fill": "white"}))
    root.set("viewBox", f"0 0 {WIDTH} {y}")
    return root


def _pen(style: Style) -> str:
    dashes = " ".join(f"{LINE_WIDTH * length:g}" for length in style.dash) or "none"
    return f"stroke: {style.colour}; stroke-width: {LINE_WIDTH}; stroke-dasharray: {dashes}"


def _child(parent: Element, tag: str, **attributes: str) -> Element:
    """Not `SubElement`, because pygal builds lxml's elements where lxml is installed."""
    parent.append(child := parent.makeelement(tag, attributes))
    return child
