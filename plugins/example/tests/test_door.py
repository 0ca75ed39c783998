"""These run the biofw command, which finds the package only once it is installed."""

import json
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from biofw_edge_energy.metrics import lockout
from biofw_edge_energy.terminal import door_frame

import biofw


@pytest.fixture
def export(tmp_path):
    folder = tmp_path / "export"
    subprocess.run([sys.executable, Path(__file__).with_name("make_export.py"), folder], check=True)
    return folder


@pytest.fixture
def run(export):
    def run(command, status=0):
        words = [sys.executable, "-m", "biofw", *command.split()]
        done = subprocess.run(words, cwd=export.parent, capture_output=True, text=True, check=False)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stderr if status else done.stdout

    return run


def test_the_protocol_runs_its_system_on_the_nights_frames_with_the_metric(run):
    results = json.loads(run("evaluate door_night --data export --metric lockout --json"))
    edges, rival = results["systems"]
    assert (edges["name"], rival["name"]) == ("door_edges", "lbp_hist")
    assert edges["counts"]["genuine"] == 20 * 2
    assert edges["metrics"]["auc"]["low"] > 0.5
    figure = edges["metrics"]["lockout"]
    assert 0 <= figure["low"] <= figure["value"] < figure["high"] <= 1


def test_a_log_is_recognised_and_a_frame_without_a_face_fails_to_acquire(run, export):
    (export / "frames/2.door").write_bytes(b"DOOR" + bytes(6))
    (edges,) = json.loads(run("evaluate export/door.log -s door_edges --json"))["systems"]
    assert edges["counts"]["genuine"] == 20 * 3 - 1
    assert edges["metrics"]["fta"]["value"] == pytest.approx(1 / 60)


def test_a_damaged_frame_is_named(run, export):
    (export / "frames/3.door").write_bytes(b"DOOR")
    assert "3.door" in run("evaluate door_night --data export", status=2)


def test_a_damaged_line_is_named(run, export):
    (export / "door.log").write_text("# door log\n2024-03-01T09:00 leave ann frames/1.door\n")
    assert "line 2" in run("evaluate door_night --data export", status=2)


def test_every_plugin_keeps_the_rules_of_its_kind(run):
    report = run("plugins check biofw-edge-energy --samples export --samples export/door.log")
    assert report.endswith("6 passed, 0 failed\n")
    assert "skipped" not in report


def test_a_frame_is_read_row_by_row():
    picture, facts = door_frame(Path("1.door"), b"DOOR" + struct.pack("<3H", 2, 3, 40) + bytes(range(6)))
    assert picture.pixels.tolist() == [[0, 1, 2], [3, 4, 5]]
    assert facts == {"exposure_ms": 40}


def test_two_tries_square_the_fnmr_at_a_stricter_threshold():
    roc = biofw.RocCurve(fmr=np.array([1, 0.1, 0]), fnmr=np.array([0, 0.3, 1]), threshold=np.arange(3.0))
    assert lockout(roc, tries=2, break_in=1 - 0.9**2) == pytest.approx(0.3**2)
