import json
import re
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest

from biofw.report.plots import axes, svg
from biofw.report.plots.plot import NEUTRAL, Plot, Series, Style

READINGS = {"Threshold": [1 / 3, float("inf")]}
MINE = Series(
    "mine", Style("#0072b2", (4, 2)), "joined points", [0, 1], [20, 60], READINGS, [(0, 40), (40, 100)]
)
PLOT = Plot("cmc", "CMC", axes.categorical("Rank", ["a", "b"]), axes.linear("Rate", [0, 100]), [MINE])


def texts(root):
    return {text.text: text for text in root.findall(".//{*}text")}


def numbers(text):
    return np.array(re.findall(r"[\d.]+", text), float)


def test_points_and_intervals_lie_at_their_ticks():
    root = ElementTree.fromstring(svg.inline(PLOT, 200))
    x = {name: float(texts(root)[name].get("x")) for name in "ab"}
    y = {rate: float(texts(root)[str(rate)].get("y")) for rate in (0, 20, 40, 60, 100)}
    assert y[0] - y[100] == 200
    line = root.find(".//{*}polyline")
    assert numbers(line.get("points")) == pytest.approx([x["a"], y[20], x["b"], y[60]])
    assert (line.get("stroke"), line.get("stroke-dasharray").split()) == ("#0072b2", ["8", "4"])
    bars = numbers(root.find(".//*[@class='intervals']").get("d"))
    assert bars == pytest.approx([x["a"], y[0], y[40], x["b"], y[40], y[100]])


def test_readings_are_short_and_strict_json():
    series = ElementTree.fromstring(svg.inline(PLOT, 200)).find(".//*[@class='series']")
    assert json.loads(series.get("data-readings")) == [["Threshold", [1 / 3, None]]]


def test_the_page_leaves_systems_out_of_a_legend_and_a_file_does_not():
    plot = replace(PLOT, series=[MINE, replace(MINE, label="development", style=NEUTRAL, is_system=False)])
    assert {"mine", "development"} & {*texts(ElementTree.fromstring(svg.inline(plot, 200)))} == {
        "development"
    }
    image = ElementTree.fromstring(svg.images([plot], "faces")["cmc"])
    assert {"mine", "development", "CMC: faces"} <= {*texts(image)}


@pytest.mark.parametrize(
    ("names", "slanted"), [(["left", "right"], False), ([f"camera {n}" for n in range(9)], True)]
)
def test_labels_slant_only_where_they_would_overprint(names, slanted):
    root = ElementTree.fromstring(svg.inline(replace(PLOT, x=axes.categorical("Group", names)), 200))
    assert {"transform" in texts(root)[name].attrib for name in names} == {slanted}
