"""A threshold, read back as it is printed, gives the rates that stand beside it."""

import json
import re

import numpy as np
import pytest

import biofw
from biofw.metrics.catalogue import condition_label
from tests.people import vectors


@pytest.mark.parametrize("kind", [np.float32, np.float64])
@pytest.mark.parametrize("distance", [False, True])
def test_printed_thresholds_reproduce_their_rates(tmp_path, kind, distance):
    random, sign, genuine = np.random.default_rng(0), -1 if distance else 1, np.arange(4000) < 1000
    scores = (46 + sign * random.normal(2 * genuine) / 1000).astype(kind)
    table = {"score": scores, "label": genuine, "side": np.arange(4000) % 2}
    result = biofw.measure(table, distance=distance, fmr=[0.01, 0.1, 0.3], by="side")
    result.export(tmp_path)

    def errors(text):
        accepted = sign * scores.astype(float) >= sign * float(text)
        return np.sum(accepted & ~genuine), np.sum(~accepted & genuine)

    (thresholds,), (groups,) = (tmp_path.rglob(f"*{name}*.md") for name in ("thresholds", "groups"))
    printed = re.findall(r"\d\d\.\d+", thresholds.read_text())[1:]
    for text, fmr in zip(printed, (0.01, 0.1, 0.3), strict=True):
        assert errors(text)[0] <= fmr * 3000
        assert errors(text)[1] == result[0].metrics[f"fnmr@fmr={fmr}"]["count"]
    rows = result[0].document["groups"]["rows"]
    counts = tuple(sum(row["metrics"][rate]["count"] for row in rows) for rate in ("fmr", "fnmr"))
    assert errors(re.search(r"are at (\S+),", groups.read_text())[1]) == counts


def test_the_thresholds_of_a_curves_tooltips_reproduce_their_rates(tmp_path):
    result = biofw.evaluate(vectors(subjects=30), 'channel("embedding") | l1', out=tmp_path / "run", jobs=1)
    distances = -result.run.entries[0].tally.genuine.score.astype(float)
    page = (tmp_path / "run" / "report.html").read_text()
    readings = dict(json.loads(re.search(r"data-readings='([^']*Threshold[^']*)'", page)[1]))
    for threshold, fnmr in zip(readings["Threshold"], readings["FNMR (%)"], strict=True):
        assert threshold is None or 100 * np.mean(distances > threshold) == pytest.approx(fnmr, abs=1e-3)


def test_a_given_threshold_is_shown_in_full():
    assert condition_label("threshold=46.390132904052734") == "threshold 46.390132904052734"
    assert condition_label("threshold=3.0") == "threshold 3"
