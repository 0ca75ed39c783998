import json
from itertools import combinations

import numpy as np
import pytest

import biofw
from tests.people import score_matrix, vectors

SYSTEMS = {"a": "l1", "b": "normalized_correlation"}


@pytest.fixture(scope="module")
def pilot():
    return biofw.evaluate(vectors(subjects=60, noise=1.4), SYSTEMS, metric="d = min_dcf(0.5)")


@pytest.mark.parametrize(("metric", "points"), [("eer", 100), ("fnmr@fmr=0.01", 100), ("d", 1)])
def test_the_pilots_precision_takes_its_subjects_and_half_of_it_nearly_four_times_as_many(
    pilot, metric, points
):
    found = pilot["a"].metrics[metric]
    within = points * (found["high"] - found["low"]) / 2
    same, finer = (
        biofw.plan(pilot, metric=metric, within=it).document["sample_sizes"][0] for it in (within, within / 2)
    )
    assert same["low"] < same["pilot"] == 60 < same["high"]
    assert same["likely"] in (60, 61)
    assert 180 <= finer["likely"] <= 250


def test_scores_that_name_nobody_are_planned_in_trials_as_the_binomial_formula_has_it():
    scores = {"genuine": np.arange(1000.0), "impostor": np.arange(-1000.0, 0), "threshold": 100}
    (row,) = biofw.plan(biofw.measure(**scores), metric="fnmr@threshold=100.0", within=0.5).document[
        "sample_sizes"
    ]
    assert row["unit"] == "trials"
    assert row["likely"] == pytest.approx(1.96**2 * 0.1 * 0.9 / 0.005**2, rel=0.1)


def test_the_command_plans_for_a_difference_from_a_saved_run(pilot, tmp_path, cli):
    pilot.save(tmp_path / "run")
    sizes = [
        json.loads(cli("plan", "run", "--metric", "eer", "--difference", points, "--json").stdout)[
            "sample_sizes"
        ]
        for points in ("2", "1")
    ]
    assert sizes[0][0]["systems"] == ["a", "b"]
    assert sizes[1][0]["likely"] == pytest.approx(4 * sizes[0][0]["likely"], rel=0.15)
    assert "subjects: between" in " ".join(cli("plan", "run", "--within", "0.01").stdout.split())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metric": "err", "within": 1}, "Did you mean 'eer'"),
        ({"within": 0}, "above 0"),
        ({"metric": "auc", "difference": 1}, "needs a paired test on auc"),
    ],
)
def test_a_wrong_request_names_its_cause(pilot, options, message):
    with pytest.raises(biofw.InputError, match=message):
        biofw.plan(pilot, **options)


def test_a_pilot_without_errors_gives_no_number():
    perfect = biofw.evaluate(vectors(noise=0.01), "l1")
    (row,) = biofw.plan(perfect, metric="eer", within=1).document["sample_sizes"]
    assert "needs some errors" in row["reason"]


def test_smaller_galleries_have_the_mean_of_all_such_galleries():
    columns = vectors(subjects=24, noise=1.5)
    kept = (np.arange(96) < 32) | (np.array(columns["role"]) == "probe")
    result = biofw.evaluate({name: np.array(cells)[kept] for name, cells in columns.items()}, "l1")
    rows = {it["size"]: it["metrics"] for it in biofw.plan(result).document["gallery_sizes"]}
    assert list(rows) == [2, 5, 8]
    assert rows[8]["rank1"] == result[0].metrics["rank1"]
    index, scores = result.run.entries[0].tally.index, score_matrix(result, 0)
    genuine = index.probe_subject[:, None] == index.template_subject
    mated = genuine.any(axis=1)
    mates, others = scores[genuine], scores[mated][~genuine[mated]].reshape(-1, 7)
    first = np.array([mates > others[:, drawn].max(axis=1) for drawn in combinations(range(7), 4)])
    assert rows[5]["rank1"]["value"] == pytest.approx(first.mean())
    alarms = np.sort(np.ravel([scores[~mated][:, drawn].max(axis=1) for drawn in combinations(range(8), 5)]))
    rejected = alarms[-1 - int(0.1 * len(alarms))]
    assert rows[5]["fnir@fpir=0.1"]["value"] == pytest.approx(1 - (first & (mates > rejected)).mean())
