"""Files that would give wrong figures if taken at face value, and honest files that resemble them."""

import numpy as np
import pytest

from biofw import InputError, measure
from tests.scorefiles.synthetic import columns, genuine, values, write

TABLE = columns()
SCORES, LABELS = np.array(TABLE["score"]), genuine(TABLE)
PLAIN = {"label": LABELS, "score": SCORES}
NOISE = np.random.default_rng(1).random(len(SCORES))
EXPECTED = values(measure(PLAIN)[0])


@pytest.mark.parametrize(
    ("guess", "truth"),
    [(SCORES > 1, "ground_truth"), (SCORES > 1, "y_true"), (SCORES > 1, "mine"), (NOISE > 0.5, "actual")],
)
def test_a_matchers_decisions_are_not_taken_for_the_truth(guess, truth):
    table = {"match": guess, "score": SCORES, truth: LABELS.astype(int)}
    with pytest.raises(InputError, match=f"'match' and '{truth}' .* --label"):
        measure(table)
    assert values(measure(table, label_column=truth)[0]) == EXPECTED


@pytest.mark.parametrize("other", ["similarity", "distance", "fused_score"])
def test_another_column_of_scores_is_not_passed_over(other):
    with pytest.raises(InputError, match=f"--columns score=score\n.*--columns {other}=score"):
        measure(PLAIN | {other: NOISE})
    assert values(measure(PLAIN | {other: NOISE}, score_column="score")[0]) == EXPECTED


@pytest.mark.parametrize(
    "extra",
    [
        {"ground_truth": np.where(LABELS, "genuine", "impostor")},
        {"glasses": NOISE > 0.5, "class": (5 * NOISE).astype(int), "type": ["g"] * len(SCORES)},
        {"distance": (1 - SCORES).round(1)},
        {"distance": np.where(NOISE > 0.5, "near", "far"), "probe_distance": NOISE, "det_score": NOISE},
    ],
)
def test_columns_that_agree_or_mean_something_else_are_no_obstacle(extra):
    assert values(measure(PLAIN | extra)[0]) == EXPECTED


def matrix():
    """Each of 8 subjects' 3 samples against each of them."""
    first, second = np.divmod(np.arange(24 * 24), 24)
    scores = np.random.default_rng(0).normal(first // 3 == second // 3)
    return {"img1": first, "img2": second, "subject1": first // 3, "subject2": second // 3, "score": scores}


@pytest.mark.parametrize("diagonal", [9, np.linspace(9, 10, 24), -9, np.nan])
@pytest.mark.parametrize("labelled", [False, True])
def test_a_sample_against_itself_is_no_trial(diagonal, labelled):
    table = matrix()
    own, same = table["img1"] == table["img2"], table["subject1"] == table["subject2"]
    table["score"][own] = diagonal
    if labelled:
        table = {name: table[name] for name in ("img1", "img2", "score")} | {"label": same}
    system = measure(table)[0]
    nearest = np.where(own, -np.inf, table["score"]).reshape(24, 24).argmax(axis=0)
    assert values(system)["rank1"] == np.mean(nearest // 3 == np.arange(24) // 3)
    assert values(system)["eer"] == values(measure(table["score"][~own], labels=same[~own])[0])["eer"]
    assert "Left out: 24 comparisons of a sample with itself." in system.document["notes"]


def test_equal_numbers_from_two_lists_are_trials():
    table = matrix()
    assert measure(table)[0].counts["genuine"] == 72
    one_each = {"label": table["img1"] == table["img2"], "img1": table["img1"], "img2": table["img2"]}
    assert measure(one_each | {"score": 9 * one_each["label"] + table["score"]})[0].counts["genuine"] == 24


@pytest.mark.parametrize(
    ("probe", "enrolled"),
    [("josé", "José"), ("1", "1.0"), ("01", "1"), ("O\N{RIGHT SINGLE QUOTATION MARK}Neil", "O'Neil")],
)
def test_a_subject_is_spelt_one_way_on_both_sides(probe, enrolled):
    with pytest.raises(InputError, match=f"index 1: the subject '{probe}' is spelt almost"):
        measure({"subject2": ["b", probe], "subject1": ["b", enrolled], "score": [1, 2]})
    both = {"subject1": [probe, probe, enrolled], "subject2": [probe, enrolled, enrolled], "score": [1, 2, 3]}
    assert measure(both)[0].counts["impostor"] == 1


@pytest.mark.parametrize("last", ["note", ""])
@pytest.mark.parametrize("scores", [SCORES, 100 + SCORES, 0.1 + NOISE / 2])
def test_decimal_commas_do_not_cut_scores_to_whole_numbers(tmp_path, last, scores):
    rows = (f"{label:d},{score:.4f}\n" for label, score in zip(LABELS.tolist(), scores, strict=True))
    (tmp_path / "a.csv").write_text(f"label,score,{last}\n" + "".join(rows).replace(".", ","))
    with pytest.raises(InputError, match=r"line 2: .* decimal comma"):
        measure(tmp_path / "a.csv")


def test_whole_scores_may_stand_before_a_count(tmp_path):
    table = {"label": LABELS, "score": (1e4 * SCORES).round().astype(int), "ms": (900 * NOISE).astype(int)}
    assert values(measure(write(tmp_path / "a.csv", table))[0]) == EXPECTED


def test_one_kind_of_trial_gives_the_figures_that_it_can():
    assert "no impostor" in measure([1, 2], labels=[1, 1])[0].metrics["eer"]["reason"]
    assert values(measure([1, 2], labels=[0, 0], threshold=1.5)[0])["fmr@threshold=1.5"] == 0.5


def test_two_systems_in_one_long_table_are_not_pooled(tmp_path):
    (tmp_path / "long.csv").write_text("system,label,score\nA,1,3\nA,0,1\nB,1,0.3\nB,0,0.1\n")
    with pytest.raises(InputError, match=r"several systems \(A, B\)"):
        measure(tmp_path / "long.csv")


def test_subjects_are_not_counted_as_probes():
    scores = np.where(NOISE < 0.3, np.nan, SCORES)
    system = measure({"label": LABELS, "subject": TABLE["probe_subject_id"], "score": scores})[0]
    assert [system.counts[it] for it in ("subjects", "probes", "templates")] == [12, None, None]
    assert values(system)["fta"] == np.mean(NOISE < 0.3)
    assert "fte" not in system.metrics


def test_true_pairs_must_agree_with_the_subjects():
    pairs = {probe: "t" + probe[1:-2] for probe in TABLE["probe_template_id"]}
    assert measure(TABLE, true_pairs=pairs)[0].metrics == measure(TABLE)[0].metrics
    with pytest.raises(InputError, match=r"index 0: the subjects are the same .*, but '--true-pairs"):
        measure(TABLE, true_pairs=pairs | {"s0/0": "t1"})


def test_folds_of_one_kind_fix_no_threshold():
    accuracy = measure(PLAIN | {"fold": LABELS})[0].metrics["accuracy"]
    assert accuracy["value"] is None
    assert "lack genuine or impostor scores" in accuracy["reason"]


def test_a_target_may_be_an_array_of_one_number():
    assert measure(PLAIN, fmr=np.array(0.01)).document["fmrs"] == [0.01]


def test_an_empty_impostor_file_leaves_the_eer_undefined(tmp_path):
    (tmp_path / "genuine.txt").write_text("1\n2\n3\n")
    (tmp_path / "impostor.txt").touch()
    eer = measure(genuine=tmp_path / "genuine.txt", impostor=tmp_path / "impostor.txt")[0].metrics["eer"]
    assert eer["value"] is None
    assert "impostor" in eer["reason"]


@pytest.mark.parametrize("column", ["subject", "subject1", "subject_b", "claimed_id"])
def test_one_column_of_subjects_on_either_side_gives_intervals_by_subject(column):
    table = {"label": [1, 1, 0, 0] * 3, "score": np.arange(12), column: list("abcdef") * 2}
    assert measure(table)[0].counts["subjects"] == 6


def test_a_true_pair_without_a_score_does_not_vanish():
    table = {"probe": ["p", "q", "p"], "template": ["t", "u", "u"], "score": [3, 2, 1]}
    with pytest.raises(InputError, match="no score for the true pair 'q t'"):
        measure(table, true_pairs=[("p", "t"), ("q", "u"), ("q", "t")])


def test_decisions_are_not_taken_for_scores():
    table = {"y_true": [1, 1, 0, 0], "y_pred": [1, 0, 1, 0], "cos": [0.9, 0.6, 0.5, 0.1]}
    with pytest.raises(InputError, match="--columns cos=score"):
        measure(table)
    assert values(measure(table, score_column="cos", label_column="y_true")[0])["eer"] == 0


def test_development_and_evaluation_trials_are_not_pooled():
    table = {"label": [1, 0, 1, 0], "score": [4, 3, 2, 1], "set": ["dev", "dev", "Eval", "eval"]}
    assert measure(table)[0].counts["genuine"] == 1
    assert values(measure(table)[0])["fnmr"] == 1
    assert len(measure(table, by="set")[0].document["groups"]["rows"]) == 2


def test_a_distance_of_minus_one_is_a_failure_unless_others_are_negative_too():
    labels = [1, 1, 1, 0, 0]
    assert measure({"label": labels, "distance": [1, 2, -1, 3, 4]})[0].counts["failed_genuine"] == 1
    assert measure({"label": labels, "distance": [1, -2, -1, 3, 4]})[0].counts["failed_genuine"] == 0
