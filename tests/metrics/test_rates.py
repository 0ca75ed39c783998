import subprocess
import sys

import numpy as np
import pytest

from biofw.errors import InputError
from biofw.metrics import rates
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
