import json

import numpy as np
import polars as pl
import pytest

import biofw
from tests.scorefiles.synthetic import columns


def search(subjects=40, seed=0, first=0):
    """Two systems with independent noise, on three probes of each subject. `weak` is nearly useless."""
    random = np.random.default_rng(seed)
    probe, gallery = np.indices((3 * subjects, subjects)).reshape(2, -1)
    genuine, noise = probe // 3 == gallery, random.normal(size=(3, len(probe)))
    return pl.DataFrame(
        {
            "probe": [f"p{3 * first + it}" for it in probe],
            "probe_subject": first + probe // 3,
            "gallery_subject": first + gallery,
            "a": 2 * genuine + noise[0],
            "b": 50 + 10 * (2 * genuine + noise[1]),
            "weak": 0.2 * genuine + noise[2],
        }
    )


def write(table, column, path):
    table.drop("a", "b", "weak").with_columns(score=table[column]).write_csv(path)
    return str(path)


def said(result):
    return " ".join(repr(result).split())


def test_files_in_any_order_are_fused_and_the_verdict_says_that_it_helped(tmp_path, cli):
    table = search()
    files = write(table.reverse(), "a", tmp_path / "a.csv"), write(table.sort("b"), "b", tmp_path / "b.csv")
    document = json.loads(cli("metrics", *files, "--fuse", "logistic", "--json").stdout)
    result = biofw.measure(table, score_column=["a", "b"], fuse="logistic")
    assert document["systems"][2]["fusion_of"] == ["a", "b"]
    assert document["systems"][2]["metrics"]["eer"] == pytest.approx(result["fused"].metrics["eer"])
    assert document["record"]["command"][-2:] == ["--fuse", "logistic"]
    assert "Fusion helped: rank-1 is" in said(result)


def test_a_weak_system_with_equal_weight_does_harm():
    result = biofw.measure(search(), score_column=["a", "weak"], fuse="sum = z_score_sum", metric="min_cllr")
    assert "Fusion did harm: minCllr is" in said(result)
    assert result["sum"].metrics["eer"]["value"] > result["a"].metrics["eer"]["value"]


def test_calibration_gives_true_log_likelihood_ratios():
    random = np.random.default_rng(0)
    scores = {"genuine": 7 + random.normal(4, size=30_000), "impostor": 7 + random.normal(size=30_000)}
    result = biofw.measure(**scores, fuse="logistic")
    ratios = result.run.entries[1].tally.genuine.score
    assert ratios == pytest.approx(4 * (scores["genuine"] - 9), rel=0.05, abs=0.2)
    metrics = result["calibrated"].metrics
    assert metrics["cllr"]["value"] == pytest.approx(metrics["min_cllr"]["value"], rel=0.03)
    assert "Calibration helped: Cllr is" in said(result)


def test_no_trial_is_scored_by_a_fit_that_saw_either_of_its_subjects():
    @biofw.fuser
    class Remembers:
        """Its branches are the two subjects' numbers, and it scores 1 if it has met either."""

        def fit(self, training):
            seen = training.held_out()[0]
            return type("Fit", (), {"fuse": lambda _, scores: np.isin(scores, seen).any(axis=0) + 0.0})()

        def fuse(self, scores):
            raise NotImplementedError

    table = search(subjects=12).with_columns(a="probe_subject", b="gallery_subject")
    tally = biofw.measure(table, score_column=["a", "b"], fuse="remembers").run.entries[2].tally
    assert not tally.genuine.score.any()
    assert not tally.false_matches.score.any()


def test_a_development_set_is_what_the_fuser_learns_from():
    table, development = search(), search(seed=1, first=100).with_columns(pl.col("b") * 3)
    result = biofw.measure(table, development=development, score_column=["a", "b"], fuse="z_score_sum")
    others = development.filter(pl.col("probe_subject") != pl.col("gallery_subject"))
    mates = table.filter(pl.col("probe_subject") == pl.col("gallery_subject"))
    expected = sum((mates[it] - others[it].mean()) / others[it].std(ddof=0) for it in "ab")
    assert result.run.entries[2].tally.genuine.score == pytest.approx(expected.to_numpy())
    assert "hter" in result["fused"].metrics


def test_a_failure_in_one_system_fails_the_fusion_and_a_fuser_of_searches_gets_ranks_only():
    table = search().with_columns(a=pl.when(pl.col("probe") == "p0").then(np.nan).otherwise("a"))
    fused = biofw.measure(table, score_column=["a", "b"], fuse="min_max_sum(bounds='probe')")["fused"]
    assert fused.counts["failed_genuine"] == 1
    assert fused.metrics["rank1"]["value"] > 0.6
    assert "closed-set" in fused.metrics["eer"]["reason"]


@pytest.mark.parametrize(
    ("fuser", "change", "message"),
    [
        ("l1", lambda it: it, "l1 is a matcher"),
        ("z_norm", lambda it: it, "cohort"),
        ("logistic", lambda it: it[1:], "4,800 trials and 4,799"),
        (
            "logistic",
            lambda it: it.with_columns(pl.col("probe").replace("p7", "q7")),
            "only one of them has 'p7'",
        ),
    ],
)
def test_what_cannot_be_fused_is_refused_with_its_cause(tmp_path, fuser, change, message):
    files = [write(search(), "a", tmp_path / "a.csv"), write(change(search()), "b", tmp_path / "b.csv")]
    with pytest.raises(biofw.InputError, match=message):
        biofw.measure(files, fuse=fuser)


def test_unnamed_trials_that_were_sorted_are_refused():
    scores = np.random.default_rng(0).normal(size=100)
    with pytest.raises(biofw.InputError, match="sorted by score"):
        biofw.measure({"a": scores, "b": np.sort(scores)}, labels=np.arange(100) < 50, fuse="logistic")


def test_six_subjects_are_enough_to_hold_some_out():
    result = biofw.measure(columns(subjects=6, probes=8), fuse="logistic")
    assert result["calibrated"].metrics["cllr"]["value"] < result[0].metrics["cllr"]["value"]
