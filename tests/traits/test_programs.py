"""An external program as a matcher, and what the cost table says of a slow start."""

import sys

import numpy as np
import pytest

import biofw
from biofw_plugins.matchers.program import Program
from tests.people import vectors

PAIRS = """
import sys
names = open(sys.argv[1]).read().splitlines() if len(sys.argv) == 2 else sys.argv[1:]
values = [float(open(name).read()) for name in names]
for probe, gallery in zip(values[::2], values[1::2]):
    print(abs(probe - gallery) if probe else "nan", "ignored")
"""


def compare(*command, timeout=60):
    matcher = type("Mine", (Program,), {"command": command, "timeout": timeout})()
    return matcher.compare(biofw.Ragged.of([np.array([5]), np.array([0])]), biofw.Ragged.of([np.ones(1)] * 2))


@pytest.mark.parametrize("arguments", [["{pairs}"], ["{probe}", "{gallery}"]])
def test_a_program_scores_one_pair_or_a_list(arguments):
    assert compare(sys.executable, "-S", "-c", PAIRS, *arguments).tolist() == [[4, 4], [None, None]]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("import sys; sys.exit('no licence')", "status 1:\nno licence"),
        ("print(1)", "each of 4 pairs, but printed 1"),
        ("print('a\\nb\\nc\\nd')", "begins with a score"),
    ],
)
def test_a_programs_fault_is_named(source, message):
    with pytest.raises(biofw.PluginError, match=message):
        compare(sys.executable, "-S", "-c", source, "{pairs}")


def test_a_program_that_is_missing_or_hangs_is_named(tmp_path):
    with pytest.raises(biofw.PluginError, match="cannot be started"):
        compare(tmp_path / "absent", "{pairs}")
    with pytest.raises(biofw.PluginError, match="timeout"):
        compare(sys.executable, "-c", "import time; time.sleep(9)", "{pairs}", timeout=0.1)


def test_the_rate_leaves_out_what_each_call_costs(monkeypatch):
    now = [0.0]
    monkeypatch.setattr("biofw.engine.cost._clock", lambda *_: lambda: now[0])

    @biofw.matcher(direction="distance", batch=True)
    def slow_start(probes, gallery):
        now[0] += 0.3 + 1e-6 * len(probes) * len(gallery)
        return np.abs(probes[:, None, 0] - gallery[:, 0])

    system = biofw.evaluate(vectors(), "slow_start", jobs=1)[0].document
    assert system["cost"]["comparisons_per_second"] == pytest.approx(1e6)
    assert "Each call of its matcher takes 300 ms besides its comparisons." in system["notes"]


def test_a_template_is_as_large_as_its_features_or_its_model():
    series = [np.arange(1.0, 3 + row % 2 * 8, dtype=np.float32) + row for row in range(8)]
    columns = {"subject": list("aabbccdd"), "series": series}
    assert biofw.evaluate(columns, "dtw", jobs=1)[0].document["cost"]["template_bytes"] == 6 * 4
    enrolled = biofw.evaluate(vectors(enrolled=3), "scaled_manhattan", jobs=1)
    assert enrolled[0].document["cost"]["template_bytes"] == 2 * 16 * 8
