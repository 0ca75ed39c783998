"""The published figures for keystrokes, signatures, voices and fingerprints, and ours beside them."""

import numpy as np
import pytest

import biofw
from biofw.runs.score_export import export_scores


def eers(metrics):
    return metrics["subject_eer"]["value"], metrics["eer"]["value"]


def test_killourhy_and_maxions_table(real_data, tmp_path):
    run = biofw.evaluate("keystroke", data=real_data / "keystroke", jobs=1)
    table = [(0.170627, 0.204157), (0.152922, 0.194745), (0.096196, 0.113804)]
    np.testing.assert_allclose([eers(run[at].metrics) for at in range(3)], table, atol=1e-6)
    assert eers(run["keystroke_robust"].metrics)[0] < 0.055
    again = biofw.measure(export_scores(run.run, tmp_path)[1], by="subject")[0]
    by_subject = [row["metrics"]["eer"]["value"] for row in again.document["groups"]["rows"]]
    assert (np.mean(by_subject), again.metrics["eer"]["value"]) == pytest.approx(table[1], abs=1e-6)


def test_signatures_against_forgers_and_other_writers(real_data):
    plain, ours = biofw.evaluate("svc2004", data=real_data / "svc2004", jobs=1)
    assert eers(plain.metrics) == pytest.approx((0.001282, 0.005), abs=1e-6)
    assert eers(plain.document["attacks"]["skilled"]) == pytest.approx((0.07375, 0.19), abs=1e-6)
    assert eers(ours.document["attacks"]["skilled"])[0] < 0.045


def test_a_gaussian_for_each_speaker(real_data):
    metrics = biofw.evaluate("fsdd", "voice_gaussian", data=real_data / "fsdd", jobs=1)[0].metrics
    assert (metrics["eer"]["value"], metrics["rank1"]["value"]) == pytest.approx((0.146667, 0.74), abs=1e-6)


def test_fingerprints_by_fvcs_rule_and_in_all_pairs(real_data):
    sets = sorted((real_data / "fvc2002").glob("DB?_B"))
    counts = biofw.evaluate("fvc", data=sets[0], jobs=1)[0].document["counts"]
    assert (counts["genuine"], counts["impostor"]) == (280, 45)
    runs = [biofw.evaluate("fvc", data=folder, all_pairs=True, jobs=1)[0] for folder in sets]
    assert [run.document["counts"]["impostor"] for run in runs] == [2880] * 4
    assert np.mean([run.metrics["eer"]["value"] for run in runs]) < 0.036
