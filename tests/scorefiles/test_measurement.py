import numpy as np
import polars as pl
import pytest

from biofw import InputError, measure
from biofw.metrics.group_rates import disparity
from tests.scorefiles.synthetic import columns, genuine, values, write

TABLE = columns()
SCORES, LABELS = np.array(TABLE["score"]), genuine(TABLE)


def notes(result):
    document = result.document
    return " ".join(note for part in (*document["protocols"], *document["systems"]) for note in part["notes"])


def test_arrays_tables_and_files_agree(tmp_path):
    expected = values(measure(write(tmp_path / "a.csv", TABLE))[0])["eer"]
    for result in (
        measure(pl.DataFrame(TABLE)),
        measure(SCORES.astype(np.float32), labels=LABELS),
        measure(SCORES.tolist(), labels=LABELS.astype(int).tolist()),
        measure(genuine=SCORES[LABELS], impostor=SCORES[~LABELS].tolist()),
        measure(genuine=-SCORES[LABELS], impostor=-SCORES[~LABELS], distance=True),
    ):
        assert values(result[0])["eer"] == pytest.approx(expected)
        assert result.document["record"]["command"] == []


def test_files_with_the_same_trials_are_paired_in_any_row_order(tmp_path):
    good, weak = write(tmp_path / "good.csv", columns(4, seed=1)), columns(0.5)
    in_order = measure([good, write(tmp_path / "weak.csv", weak)])
    shuffled = measure(
        [good, write(tmp_path / "weak.csv", weak, order=np.random.default_rng(0).permutation(432))]
    )
    assert shuffled.comparisons == in_order.comparisons
    assert {it["metric"]: it["winner"] for it in shuffled.comparisons}["eer"] == "good"


def test_files_with_other_trials_are_shown_but_not_paired(tmp_path):
    result = measure(
        [write(tmp_path / name / "dev.csv", columns(probes=n)) for name, n in [("a", 2), ("b", 3)]]
    )
    assert [system.name for system in result] == ["a/dev", "b/dev"]
    assert not result.comparisons
    assert "different ones: a/dev; b/dev" in notes(result)


def test_nameless_trials_are_paired_only_in_the_same_order(tmp_path):
    table = {"label": LABELS, "score": SCORES}
    first = write(tmp_path / "a.csv", table)
    assert measure([first, first]).comparisons
    assert not measure([first, write(tmp_path / "b.csv", table, order=range(-1, 431))]).comparisons


def test_sorting_nameless_scores_does_not_narrow_the_interval():
    random = np.random.default_rng(0)
    mated, others = random.normal(1, 1, 5000), random.normal(0, 1, 5000)
    widths = [
        (eer := measure(genuine=order(mated), impostor=order(others))[0].metrics["eer"])["high"] - eer["low"]
        for order in (np.array, np.sort)
    ]
    assert widths[1] == pytest.approx(widths[0], rel=0.2)


def test_several_score_columns_are_several_systems(tmp_path):
    path = write(tmp_path / "a.csv", {"ok": LABELS, "Net A": SCORES, "net_b": columns(0.5)["score"]})
    result = measure(path, score_column=["net a", "net_b"], label_column="OK")
    assert [(it["a"], it["b"]) for it in result.comparisons][0] == ("net_a", "net_b")  # noqa: RUF015


def test_reversed_scores_name_the_option():
    assert "add --distance" in notes(measure(-SCORES, labels=LABELS))
    assert "leave out --distance" in notes(measure(SCORES, labels=LABELS, distance=True))
    assert "--distance" not in notes(measure(SCORES, labels=LABELS))


@pytest.mark.parametrize("sign", [1, -1])
def test_a_threshold_is_in_the_scores_own_units(sign):
    rates = measure(sign * SCORES, labels=LABELS, distance=sign < 0, threshold=sign * 0.77)[0].metrics
    assert rates[f"fmr@threshold={sign * 0.77}"]["count"] == np.sum(SCORES[~LABELS] >= 0.77)
    assert rates[f"fnmr@threshold={sign * 0.77}"]["count"] == np.sum(SCORES[LABELS] < 0.77)


def test_a_development_set_fixes_the_threshold():
    system = measure(TABLE, development=columns(seed=5))[0]
    threshold = system.metrics["fmr"]["threshold"]
    assert (
        threshold
        == measure(TABLE | {"score": -SCORES}, development=columns(seed=5))[0].metrics["fmr"]["threshold"]
    )
    assert system.metrics["fmr"]["count"] == np.sum(SCORES[~LABELS] >= threshold)
    assert system.document["development"]["eer"] == measure(columns(seed=5))[0].metrics["eer"]


def test_groups_come_in_natural_order_with_ranks():
    rows = measure(TABLE, by="Angle")[0].document["groups"]["rows"]
    assert [row["value"] for row in rows] == ["0.0", "7.5", "15.0"]
    hits = SCORES.reshape(12, 3, 12).argmax(axis=2) == np.arange(12)[:, None]
    assert [row["metrics"]["rank1"]["count"] for row in rows] == hits.sum(axis=0).tolist()


def test_spellings_of_a_value_are_one_group_and_no_value_is_no_part_of_the_disparity():
    spellings = {"0.0": ["Left", "left "], "7.5": ["right", "RIGHT"], "15.0": ["", " "]}
    sides = [spellings[angle][row // 36 % 2] for row, angle in enumerate(TABLE["probe_angle"])]
    groups = measure(TABLE | {"side": sides}, by="side")[0].document["groups"]
    assert [row["value"] for row in groups["rows"]] == ["Left", "RIGHT", "(empty)"]
    rates = [row["metrics"]["fnmr"]["value"] for row in groups["rows"]]
    del groups["disparity"]["fnmr"]["p_value"]
    assert groups["disparity"]["fnmr"] == disparity(rates[:2]) != disparity(rates)


def test_groups_of_trials_give_no_ranks_within_part_of_the_gallery():
    sensor = [(row + row // 12) % 2 for row in range(432)]
    result = measure(TABLE | {"sensor": sensor}, by="sensor")
    assert "rank1" not in result[0].metrics
    assert [row["counts"]["genuine"] for row in result[0].document["groups"]["rows"]] == np.bincount(
        np.array(sensor)[LABELS]
    ).tolist()


@pytest.mark.parametrize(
    ("rows", "reason"), [(slice(1, None), "a whole gallery"), ([*range(432), 5], "more than once")]
)
def test_ranks_need_every_probe_to_meet_every_template_once(rows, reason):
    result = measure({name: np.array(column)[rows] for name, column in TABLE.items()})
    assert "rank1" not in result[0].metrics
    assert reason in notes(result)


def test_folds_may_have_their_own_galleries():
    half = [
        np.array([int(it[1:]) % 2 for it in TABLE[f"{side}_subject_id"]]) for side in ("probe", "bio_ref")
    ]
    rows = half[0] == half[1]
    rank1 = measure({name: np.array(column)[rows] for name, column in TABLE.items()})[0].metrics["rank1"]
    assert rank1["count"] == np.sum(SCORES[rows].reshape(36, 6).argmax(axis=1) == np.arange(36) // 6)


def test_numbered_probes_and_templates_are_not_one_sample():
    probes, templates = np.divmod(np.arange(144), 12)
    table = {"probe": probes, "gallery": templates, "label": (probes + 1) % 12 == templates}
    assert measure(table | {"score": SCORES[:144]})[0].counts["subjects"] == 12


def test_the_record_repeats_the_run(tmp_path):
    path = str(write(tmp_path / "a.csv", TABLE))
    other = str(write(tmp_path / "b.csv", columns(seed=5)))
    command = measure(path, development=other, by="angle", fmr=0.05, distance=True).document["record"][
        "command"
    ]
    assert command == [
        "biofw",
        "metrics",
        path,
        "--dev",
        other,
        "--by",
        "angle",
        "--fmr",
        "0.05",
        "--distance",
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Name a score file"),
        ({"genuine": [1.0]}, "both --genuine and --impostor"),
        ({"scores": SCORES}, "labels="),
        ({"scores": SCORES, "labels": LABELS[1:]}, "differ in length"),
        ({"scores": np.eye(2), "labels": [0, 1]}, "must be flat"),
        ({"scores": TABLE, "fmr": 1}, "fraction"),
        ({"scores": TABLE, "threshold": np.nan}, "finite"),
        ({"scores": TABLE, "by": "probe_angel"}, "Did you mean 'probe_angle'"),
        (
            {"scores": {"a": SCORES, "b": SCORES}, "labels": LABELS, "development": columns(seed=5)},
            "one --dev file",
        ),
        ({"scores": SCORES[::-1], "labels": LABELS[::-1], "development": TABLE}, "holds the same scores"),
    ],
)
def test_a_wrong_call_is_explained(options, message):
    with pytest.raises(InputError, match=message):
        measure(**options)
