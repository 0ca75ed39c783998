import re

import numpy as np
import pytest

from biofw.metrics.comparisons import MAX_ALL_PAIRS, Difference, corrected
from biofw.metrics.summary import DEFAULT_FMRS, development_thresholds
from tests.outcomes import compare_systems, summarise
from tests.tallies import search, tally_matrix, tally_scores


def compare(*tallies, ranks_only=None, **options):
    names = [f"system{index}" for index in range(len(tallies))]
    return compare_systems("p", names, tallies, ranks_only or [False] * len(tallies), DEFAULT_FMRS, **options)


def by_metric(*tallies, **options):
    return {comparison["metric"]: comparison for comparison in compare(*tallies, **options)}


def test_a_real_gain_is_put_in_a_sentence():
    found = by_metric(tally_matrix(*search(separation=2)), tally_matrix(*search(separation=3)))
    assert list(found) == ["rank1", "eer", "fnmr@fmr=0.01"]
    assert {comparison["winner"] for comparison in found.values()} == {"system1"}
    assert found["rank1"]["difference"] < 0 < found["eer"]["difference"]
    gain, least, most = (f"{-100 * found['rank1'][key]:.1f}" for key in ("difference", "high", "low"))
    assert found["rank1"]["verdict"] == (
        f"system1 beats system0 by {gain} points of rank-1, interval {least} to {most}."
    )


def test_pairing_finds_a_gain_that_the_separate_intervals_hide():
    tallies = [tally_matrix(*search(each=20, separation=separation)) for separation in (2, 2.15)]
    worse, better = (summarise(tally)["metrics"]["rank1"] for tally in tallies)
    assert better["value"] < worse["high"]
    assert by_metric(*tallies)["rank1"]["winner"] == "system1"


def test_a_gain_on_two_subjects_is_no_evidence():
    scores, subject = search(each=40, separation=9)
    worse = np.where(subject[:, None] < 2, -scores, scores)
    assert by_metric(tally_matrix(scores, subject), tally_matrix(worse, subject))["rank1"]["winner"] is None


def test_identical_systems_do_not_differ():
    tally = tally_matrix(*search())
    for comparison in compare(tally, tally):
        assert (comparison["difference"], comparison["p_value"], comparison["winner"]) == (0, 1, None)
        assert comparison["low"] < 0 < comparison["high"]
        assert comparison["verdict"].startswith("No evidence of a difference")


def test_p_values_are_corrected_by_holms_method():
    differences = [Difference(t, 1, 1000) for t in (2.3, -4, 0.1, 2.35)]
    raw = [each.p_value for each in differences]
    found = [each.p_value for each in corrected(differences, 4)]
    assert found == pytest.approx([3 * raw[3], 4 * raw[1], raw[2], 3 * raw[3]])


def test_more_systems_mean_a_larger_correction():
    worse, better = (tally_matrix(*search(separation=separation)) for separation in (2, 2.5))
    alone, among = (
        min(each["p_value"] for each in compare(*t)) for t in ([worse, better], [worse, better, better])
    )
    assert among == pytest.approx(3 * alone)


def test_the_sentence_the_interval_and_the_p_value_agree():
    comparisons = compare(*(tally_matrix(*search(separation=each)) for each in np.linspace(2, 3, 12)))
    assert 20 < sum(comparison["winner"] is None for comparison in comparisons) < len(comparisons) - 20
    for comparison in comparisons:
        low, high = map(float, re.search(r"interval (\S+) to (\S+)\.$", comparison["verdict"]).groups())
        real = comparison["winner"] is not None
        assert real == (comparison["p_value"] < 0.05) == ("beats" in comparison["verdict"])
        assert real == (comparison["low"] * comparison["high"] > 0) == (low * high > 0)


def test_giving_up_on_hard_probes_never_wins():
    scores, subject = search(each=20)
    timid = np.where(scores[np.arange(600), subject][:, None] < 1.5, np.nan, scores)
    tallies = tally_matrix(scores, subject), tally_matrix(timid, subject)
    assert summarise(tallies[1])["metrics"]["eer"]["value"] < summarise(tallies[0])["metrics"]["eer"]["value"]
    eer = by_metric(*tallies)["eer"]
    assert eer["winner"] == "system0"
    assert "generalised EER" in eer["verdict"]


def test_a_system_that_only_has_ranks_is_compared_on_ranks():
    comparisons = compare(*[tally_matrix(*search())] * 3, ranks_only=[True, False, False])
    assert {each["metric"] for each in comparisons if each["a"] == "system0"} == {"rank1"}
    assert len(comparisons) == 5


def test_each_system_has_its_own_development_threshold():
    developments = [tally_matrix(*search(seed=1, separation=separation)) for separation in (2, 4)]
    tallies = [
        tally_matrix(*search(separation=separation), pinned=development_thresholds(development, DEFAULT_FMRS))
        for separation, development in zip((2, 4), developments, strict=True)
    ]
    assert by_metric(*tallies, developments=developments)["hter"]["winner"] == "system1"


def test_many_systems_are_compared_with_the_best():
    count = MAX_ALL_PAIRS + 1
    comparisons = compare(*[tally_matrix(*search())] * (count - 1), tally_matrix(*search(separation=4)))
    assert {comparison["b"] for comparison in comparisons} == {f"system{count - 1}"}
    assert len(comparisons) == 3 * (count - 1)


def test_three_subjects_cannot_tell_systems_apart():
    tallies = (tally_matrix(*search(subjects=3, each=100, separation=each)) for each in (0, 9))
    assert all("too few subjects" in comparison["verdict"] for comparison in compare(*tallies))


def test_scores_that_name_nobody_are_paired_by_position_unless_sorted():
    random = np.random.default_rng(0)
    genuine, impostor = random.normal(2, size=2000), random.normal(size=2000)
    paired, unpaired = (
        by_metric(*(tally_scores(arrange(genuine + lift), arrange(impostor)) for lift in (0, 0.08)))["eer"]
        for arrange in (np.array, np.sort)
    )
    assert (paired["winner"], unpaired["winner"]) == ("system1", None)


def test_comparisons_that_are_not_shown_count_in_the_correction(monkeypatch):
    tallies = [tally_matrix(*search(separation=separation)) for separation in (3, 2, 2.1, 2.2)]
    least = min(comparison["p_value"] for comparison in compare(*tallies))
    monkeypatch.setattr("biofw.metrics.comparisons.MAX_ALL_PAIRS", 3)
    shown = compare(*tallies)
    assert len(shown) == 9
    assert min(comparison["p_value"] for comparison in shown) / least == pytest.approx(1)


def test_a_winner_that_fails_only_on_genuine_trials_is_named_with_its_share():
    better, subject = search(separation=5)
    better[[0, 5, 10], [0, 1, 2]] = np.nan
    found = by_metric(tally_matrix(better, subject), tally_matrix(*search(separation=1)))
    assert "system0 fails on 0.0667% of the trials" in found["eer"]["caution"]
