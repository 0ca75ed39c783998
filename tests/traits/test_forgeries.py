"""Genuine trials against one species of attack, and people in score files."""

import numpy as np
import pytest

import biofw
from biofw.runs.score_export import export_scores
from tests.people import vectors
from tests.traits.test_people import with_twins


def test_a_species_gets_the_eer_and_the_metrics_of_its_own_attacks():
    rows = [("0", "0", "crude", 9.0)]  # claims someone who has no other trial, and who sorts first
    for level, who in enumerate("abcdef"):
        rows += [(who, who, "", 10 * level + gain) for gain in (2, 3)] + [(who, "z", "", -5)]
        rows += [(who, who, "skilled", 10 * level + gain) for gain in (1, 2)] + [(who, who, "crude", np.nan)]
    names = "gallery_subject", "probe_subject", "attack", "score"
    table = dict(zip(names, map(list, zip(*rows, strict=True)), strict=True))
    attacks = biofw.measure(table, metric="subject_eer")[0].document["attacks"]
    genuine = [row[3] for row in rows if row[0] == row[1] and not row[2]]
    pooled = biofw.eer(genuine, [row[3] for row in rows if row[2] == "skilled"])
    assert attacks["skilled"]["eer"]["value"] == pytest.approx(pooled)
    assert (attacks["skilled"]["subject_eer"]["value"], attacks["crude"]["subject_eer"]["value"]) == (0.25, 0)


def test_exported_scores_keep_their_people(tmp_path):
    run = biofw.evaluate(with_twins(vectors(), 3), "embedding", jobs=1)
    again = biofw.measure(export_scores(run.run, tmp_path))
    assert again[0].metrics["eer"] == pytest.approx(run[0].metrics["eer"], rel=0.02)


def test_a_subject_of_two_people_is_refused_in_a_score_file():
    sides = {"probe_subject": ["L", "L"], "gallery_subject": ["L", "R"], "score": [2, 1]}
    with pytest.raises(biofw.InputError, match="'L' belongs to two people"):
        biofw.measure(sides | {"probe_person": ["a", "b"], "gallery_person": ["a", "a"]})


def test_a_persons_other_eye_is_not_trained_on():
    columns = with_twins(vectors(subjects=3), 2)
    columns["role"][:4] = ["train"] * 4
    with pytest.raises(biofw.InputError, match="among the training subjects: s00000"):
        biofw.evaluate(columns, "l1")


def test_systems_are_compared_against_the_forgeries_also_from_a_saved_run(tmp_path):
    columns = vectors(subjects=20, each=8, enrolled=3, noise=0.3)
    forged = np.arange(160) % 8 >= 6
    columns["embedding"][forged] *= 2  # which the cosine cannot see
    columns["attack"] = ["skilled" * it for it in forged.tolist()]
    run = biofw.evaluate(columns, ["embedding", "l1"], metric="subject_eer", out=tmp_path / "run", jobs=1)
    tests = {it["metric"]: it for it in run.comparisons}
    assert tests["subject_eer"]["winner"] is None
    assert "l1 beats embedding" in tests["subject_eer against skilled"]["verdict"]
    assert "EER per subject against skilled attacks" in tests["subject_eer against skilled"]["verdict"]
    assert biofw.compare(tmp_path / "run").comparisons == run.comparisons
