import subprocess
import sys

import numpy as np
import pytest

import biofw
from biofw.errors import InputError
from biofw.metrics import rates
from biofw.metrics.ordering import in_order_of
from biofw.trials import bins
from tests.outcomes import summarise
from tests.tallies import tally_matrix, tally_scores

KNOWN_EERS = [
    ([5, 5, 5], [5, 5, 5, 5], 0.5),
    ([2, 3], [1, 2], 0.25),
    ([2, 2, 3], [1, 2, 2, 2], 6 / 17),
    ([2, 3, 4, 5, 6, 7, 8, 9, 10, 12], [-2, -1, 0, 1, 1.2, 1.4, 1.6, 11, 11.2, 11.4], 0.3),
    ([3, 4], [1, 2], 0),
    ([1, 2], [3, 4], 1),
]


@pytest.mark.parametrize(("genuine", "impostor", "expected"), KNOWN_EERS)
def test_the_eer_is_where_the_straight_segments_cross(genuine, impostor, expected):
    assert rates.eer(genuine, impostor) == pytest.approx(expected)
    assert summarise(tally_scores(genuine, impostor))["metrics"]["eer"]["value"] == pytest.approx(expected)


def test_equal_scores_recognise_nobody():
    metrics = summarise(tally_matrix(np.ones((20, 20)), np.arange(20)), fmrs=[0.01, 0.99])["metrics"]
    values = {
        name: metrics[name]["value"] for name in ("eer", "auc", "rank1", "fnmr@fmr=0.01", "fnmr@fmr=0.99")
    }
    assert values == {"eer": 0.5, "auc": 0.5, "rank1": 0, "fnmr@fmr=0.01": 1, "fnmr@fmr=0.99": 1}


def test_failing_on_everything_identifies_nobody():
    summary = summarise(tally_matrix(np.full((6, 6), np.nan), np.arange(6)))
    assert summary["metrics"]["rank1"]["value"] == 0
    assert summary["metrics"]["eer"]["value"] is None
    assert summary["metrics"]["fta"]["value"] == 1
    assert summary["misses"] == summary["false_matches"] == []


def test_without_impostors_the_eer_is_undefined_and_says_so():
    eer = summarise(tally_scores([1, 2], []))["metrics"]["eer"]
    assert (eer["value"], eer["reason"]) == (None, "undefined: there are no impostor scores")
    with pytest.raises(InputError, match="no impostor scores"):
        rates.eer([1, 2], [np.nan])


def test_a_target_must_allow_three_false_matches():
    assert rates.fnmr_at_fmr([296, 296.5, 400, 500], np.arange(300), 0.01) == 0.25
    with pytest.raises(InputError, match="at least 300 impostor scores, and there are 299"):
        rates.fnmr_at_fmr([400], np.arange(299), 0.01)


def test_rounding_does_not_lower_a_target():
    assert 0.29 * 100 < 29
    assert rates.fnmr_at_fmr([70.5], np.arange(100), 0.29) == 0


@pytest.mark.parametrize("target", [-0.1, 5, float("nan")])
def test_a_target_is_a_fraction(target):
    with pytest.raises(InputError, match="fraction"):
        summarise(tally_scores([1], [0]), fmrs=[target])


def test_mixed_precisions_neither_make_nor_break_a_tie():
    single = np.array([0.1], np.float32)
    assert rates.auc(single, single.astype(float)) == 0.5
    assert rates.auc(single, [0.1]) == 1
    assert rates.auc([0.1], single) == 0


def test_metrics_import_nothing_slow():
    code = (
        "import sys, biofw.metrics.comparisons, biofw.metrics.curves, biofw.trials.trial_set;"
        "print({'numba', 'scipy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize("decimals", [1, 3, 9])
def test_the_figures_stay_exact_where_most_genuine_scores_are_no_edges(monkeypatch, decimals):
    random = np.random.default_rng(0)
    mates, others = random.normal(3, 1, 30_000).round(decimals), random.normal(size=3000).round(decimals)
    options = {"threshold": 3.3333, "metric": ["min_dcf(0.2)", "act_dcf", "min_cllr"], "fmr": [0.01, 0]}
    expected = biofw.measure(genuine=mates, impostor=others, **options)[0].metrics
    monkeypatch.setattr(bins, "_ALL_GENUINE", 100)
    result = biofw.measure(genuine=mates, impostor=others, **options)
    assert len(result.run.entries[0].tally.impostors.bins.edges) < 6000
    for key, found in result[0].metrics.items():
        assert found["value"] == pytest.approx(expected[key]["value"], abs=1e-12), key
        assert found["high"] == pytest.approx(expected[key]["high"], rel=0.02), key
    at_target = result[0].metrics["fnmr@fmr=0.01"]
    assert np.count_nonzero(mates < at_target["threshold"]) == at_target["count"]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_clusters_come_in_the_order_of_scores_that_differ_in_their_last_bit(dtype):
    random = np.random.default_rng(0)
    close = np.outer([-1, 1, 0.3], 1 + np.finfo(dtype).eps * 4 * np.arange(20)).ravel()
    scores = random.permutation([*close, *random.normal(size=100), np.inf, -np.inf, 0]).astype(dtype)
    cluster = random.integers(256, size=len(scores), dtype=np.uint8)
    assert np.array_equal(in_order_of(scores, np.sort(scores), cluster), cluster[np.argsort(scores)])
