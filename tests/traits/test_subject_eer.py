"""The mean of the subjects' own EERs, and ZeroFMR."""

import numpy as np
import pytest

import biofw
from biofw_plugins.metrics.subject_eer import SubjectEer
from tests.people import vectors


def test_it_is_the_mean_of_the_eers_by_claimed_subject():
    result = biofw.evaluate(vectors(each=6), "embedding", metric="subject_eer", by="subject", jobs=1)
    eers = [row["metrics"]["eer"]["value"] for row in result[0].document["groups"]["rows"]]
    figure = result[0].metrics["subject_eer"]
    assert figure["value"] == pytest.approx(np.mean(eers))
    assert figure["low"] < figure["value"] < figure["high"]


@pytest.mark.parametrize(("unordered", "expected"), [(False, [np.nan, 0]), (True, [1, 0])])
def test_of_all_pairs_an_impostor_counts_for_both_subjects(unordered, expected):
    probed, claimed = np.array([0, 1, 0]), np.array([0, 1, 1])
    trials = biofw.ScoredTrials(np.array([1.0, 3, 2]), probed == claimed, probed, probed, claimed, unordered)
    np.testing.assert_equal(SubjectEer().measure_trials(trials), [*expected, np.nanmean(expected)])


@pytest.mark.parametrize(("genuine", "misses"), [([3, 4], 0), ([2, 3, 4, 1], 2)])
def test_zero_fmr_rejects_all_up_to_the_highest_impostor(genuine, misses):
    figure = biofw.measure(genuine=genuine, impostor=[1, 2], fmr=0)[0].metrics["fnmr@fmr=0.0"]
    assert figure["count"] == misses
    assert 2 < figure["threshold"] <= 3
    assert figure["low"] <= figure["value"] < figure["high"]
