import numpy as np
import pytest
from scipy import stats

from tests.outcomes import summarise
from tests.tallies import search, tally_matrix, tally_scores

HEADLINES = ("rank1", "eer", "auc", "fnmr@fmr=0.01")


def width(estimate):
    return estimate["high"] - estimate["low"]


def rank1(hits, subject):
    scores = np.zeros((len(subject), subject.max() + 2))
    scores[np.arange(len(subject)), subject] = np.where(hits, 1, -1)
    return summarise(tally_matrix(scores, subject))["metrics"]["rank1"]


@pytest.mark.parametrize("name", HEADLINES)
def test_no_errors_is_no_certainty(name):
    estimate = summarise(tally_matrix(*search(separation=50)))["metrics"][name]
    assert estimate["value"] in (0, 1)
    assert estimate["value"] in (estimate["low"], estimate["high"])
    assert 3 / 150 < width(estimate) < 0.15


def test_errors_that_come_in_whole_subjects_widen_the_interval():
    subject = np.repeat(np.arange(40), 10)
    scattered, whole = rank1(np.arange(400) % 5 > 0, subject), rank1(subject % 5 > 0, subject)
    assert scattered["value"] == whole["value"] == 0.8
    assert width(whole) == pytest.approx(width(rank1(np.arange(40) % 5 > 0, np.arange(40))), rel=0.2)
    assert width(whole) > 2.5 * width(scattered)


@pytest.mark.parametrize("separation", [2, 50])
def test_repeating_the_same_probes_adds_no_precision(separation):
    scores, subject = search(separation=separation)
    once = summarise(tally_matrix(scores, subject))
    names = [f"p{index}" for index in range(150)] * 10
    repeated = summarise(tally_matrix(np.tile(scores, (10, 1)), np.tile(subject, 10), probes=names))
    for name in HEADLINES:
        assert 0.97 < width(repeated["metrics"][name]) / width(once["metrics"][name]) < 1.2
    assert "10 times" in repeated["notes"][0]


def test_the_template_of_an_impostor_pair_counts_too():
    random, subject = np.random.default_rng(0), np.repeat(np.arange(40), 5)
    even, one_template = random.normal(size=(2, 200, 40))
    even[np.arange(200), (subject + 1 + np.arange(200) % 39) % 40] = 9
    one_template[:, 0] = 9
    spread, gathered = (
        summarise(tally_matrix(scores, subject, pinned=[8]), thresholds=[8])["metrics"]["fmr@threshold=8.0"]
        for scores in (even, one_template)
    )
    assert spread["value"] == pytest.approx(gathered["value"], rel=0.05)
    assert width(gathered) > 5 * width(spread)


def test_scores_that_name_nobody_get_a_binomial_interval_whatever_their_order():
    random = np.random.default_rng(0)
    genuine, impostor = random.normal(1, size=2000), random.normal(size=3000)
    shuffled, ordered = (
        summarise(tally_scores(arrange(genuine), arrange(impostor), pinned=[0]), thresholds=[0])
        for arrange in (np.array, np.sort)
    )
    fnmr = shuffled["metrics"]["fnmr@threshold=0.0"]
    wilson = stats.binomtest(fnmr["count"], 2000).proportion_ci(method="wilsoncc")
    assert (fnmr["low"], fnmr["high"]) == pytest.approx(wilson, abs=1e-4)
    assert shuffled == ordered
    assert "independent trials" in shuffled["notes"][0]


def test_a_few_subjects_are_not_made_many_by_their_probes():
    summary = summarise(tally_matrix(*search(subjects=3, each=200, separation=50)))
    assert summary["metrics"]["rank1"]["low"] < 0.5
    assert "fewer than 5 subjects" in summary["notes"][0]


def test_one_subject_gives_no_interval():
    estimate = rank1(np.arange(100) > 9, np.zeros(100, int))
    assert (estimate["value"], estimate["low"], estimate["high"]) == (0.9, None, None)
    assert "single subject" in estimate["reason"]
