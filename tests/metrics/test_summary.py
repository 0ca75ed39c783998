import json
from dataclasses import replace

import numpy as np
import pytest

from biofw.metrics import curves
from biofw.metrics.group_rates import disparity
from biofw.metrics.rates import Roc
from biofw.metrics.summary import DEFAULT_FMRS, development_thresholds
from biofw.trials.groups import EMPTY
from biofw.trials.tally import Trials
from tests.outcomes import summarise, tally_list
from tests.tallies import index_of, search, tally_matrix, tally_scores


def split(scores, subject):
    genuine = subject[:, None] == np.arange(scores.shape[1])
    return scores[genuine], scores[~genuine]


def fraction(estimate):
    return estimate["count"], estimate["total"]


def tally_pairs(scores, genuine, fold):
    """Each pair has subjects of its own."""
    pair, genuine = np.arange(len(scores)), np.array(genuine, bool)
    index = index_of(2 * pair, 2 * pair + ~genuine)
    return tally_list(index, Trials(pair, pair, np.array(scores, float)), genuine, fold=np.array(fold))


def test_a_tie_in_rank_counts_against_the_mate():
    tally = tally_matrix([[2, 2, 0], [0, 2, 1], [3, 2, 1], [np.nan] * 3], [0, 1, 2, 2])
    assert fraction(summarise(tally)["metrics"]["rank1"]) == (1, 4)
    assert curves.cmc(tally).tolist() == [0.25, 0.5, 0.75]


def test_a_threshold_in_the_matchers_units_gives_the_reported_counts():
    scores, subject = search()
    genuine, impostor = split(10 - scores, subject)
    summary = summarise(tally_matrix(scores - 10, subject), distance=True)
    estimate = summary["metrics"]["fnmr@fmr=0.01"]
    assert fraction(estimate) == ((genuine > estimate["threshold"]).sum(), 150)
    assert (impostor <= estimate["threshold"]).sum() == 43
    assert summary["false_matches"][0]["score"] == impostor.min()
    assert [miss["score"] for miss in summary["misses"]] == sorted(genuine)[::-1][:20]


def test_the_worst_errors_name_their_samples():
    summary = summarise(tally_matrix([[5.0, 1], [7, 2]], [0, 1]))
    assert summary["false_matches"][0] == {
        "probe": "p1",
        "probe_subject": "s0001",
        "template": "t0",
        "template_subject": "s0000",
        "score": 7,
    }
    assert [miss["probe"] for miss in summary["misses"]] == ["p1", "p0"]


def test_failures_are_left_out_and_then_counted_as_rejections():
    scores, subject = search()
    scores[:10] = np.nan
    scores[:, 29] = np.nan
    summary = summarise(tally_matrix(scores, subject))
    scored = summarise(tally_matrix(scores[10:145, :29], subject[10:145]))["metrics"]
    rejected = summarise(tally_matrix(np.nan_to_num(scores, nan=-99), subject))["metrics"]
    for name in ("rank1", "eer", "auc", "fnmr@fmr=0.01"):
        assert summary["generalised"][name]["value"] == pytest.approx(rejected[name]["value"])
    assert summary["metrics"]["fnmr@fmr=0.01"]["total"] == scored["fnmr@fmr=0.01"]["total"] == 135
    assert fraction(summary["metrics"]["fta"]) == (10, 150)
    assert fraction(summary["metrics"]["fte"]) == (1, 30)
    assert fraction(summary["metrics"]["failed_trials"]) == (10 * 30 + 140, 4500)
    assert (summary["counts"]["failed_genuine"], summary["counts"]["failed_impostor"]) == (15, 425)


def test_a_system_that_only_has_ranks_gets_no_other_figure():
    scores, subject = search()
    tally = tally_matrix(scores[:, :20], subject, group=subject % 2)
    summary = summarise(tally, ranks_only="scaled for each probe", by="sex")
    given = {name for name, estimate in summary["metrics"].items() if estimate["value"] is not None}
    assert given == {"rank1", "fte", "fta"}
    assert summary["metrics"]["fnir@fpir=0.1"]["reason"] == "scaled for each probe"
    assert list(summary["groups"]["rows"][0]["metrics"]) == ["rank1"]


def test_open_set_rates():
    scores, subject = search(subjects=40)
    scores, mated = scores[:, :20], subject < 20
    metrics = summarise(tally_matrix(scores, subject, pinned=[2.5]), thresholds=[2.5])["metrics"]
    top, right = scores.max(axis=1), scores.argmax(axis=1) == subject
    eleventh_alarm = np.sort(top[~mated])[-11]
    assert fraction(metrics["fnir@fpir=0.1"]) == ((~right | (top <= eleventh_alarm))[mated].sum(), 100)
    assert "at least 300 probes without a mate" in metrics["fnir@fpir=0.01"]["reason"]
    assert fraction(metrics["fpir@threshold=2.5"]) == ((top[~mated] >= 2.5).sum(), 100)
    assert fraction(metrics["fnir@threshold=2.5"]) == ((~right | (top < 2.5))[mated].sum(), 100)
    assert fraction(metrics["rank1"]) == (right.sum(), 100)


def test_thresholds_fixed_on_development_are_applied_unchanged():
    development = tally_matrix(*search(seed=1))
    scores, subject = search(seed=2)
    tally = tally_matrix(scores, subject, pinned=development_thresholds(development, DEFAULT_FMRS))
    metrics, fixed = summarise(tally, development=development)["metrics"], summarise(development)["metrics"]
    genuine, impostor = split(scores, subject)
    for ending, source in [("", "eer"), ("@dev_fmr=0.01", "fnmr@fmr=0.01")]:
        threshold = fixed[source]["threshold"]
        fmr, fnmr = np.mean(impostor >= threshold), np.mean(genuine < threshold)
        values = [metrics[name + ending]["value"] for name in ("fmr", "fnmr", "hter")]
        assert values == pytest.approx([fmr, fnmr, (fmr + fnmr) / 2])
    assert "in development" in metrics["hter@dev_fmr=0.0001"]["reason"]


def test_the_threshold_between_separate_scores_is_in_the_middle():
    assert summarise(tally_scores([7, 9], [1, 3]))["metrics"]["eer"]["threshold"] == 5


def test_a_threshold_that_was_not_counted_gives_no_approximate_rate():
    tally = tally_scores([9], np.random.default_rng(0).normal(size=100_000))
    assert (
        "not counted" in summarise(tally, thresholds=[-1.2345])["metrics"]["fmr@threshold=-1.2345"]["reason"]
    )


def test_each_fold_is_judged_at_the_best_threshold_of_the_others():
    tally = tally_pairs([1, 2, 3, 4, 11, 12, 13, 14], [0, 0, 1, 1] * 2, [0] * 4 + [1] * 4)
    assert fraction(summarise(tally)["metrics"]["accuracy"]) == (4, 8)


def test_a_failed_pair_is_left_out_and_then_rejected():
    summary = summarise(tally_pairs([1, 3, np.nan, 1, 3, np.nan], [0, 1, 1, 0, 1, 0], [0, 0, 0, 1, 1, 1]))
    assert fraction(summary["metrics"]["accuracy"]) == (4, 4)
    assert fraction(summary["generalised"]["accuracy"]) == (5, 6)


def test_one_fold_needs_a_development_set():
    tally = tally_pairs([1, 6, 7, 8], [0, 0, 1, 1], [0] * 4)
    assert "one fold" in summarise(tally)["metrics"]["accuracy"]["reason"]
    accuracy = summarise(tally, development=tally_pairs([2, 4], [0, 1], [0, 0]))["metrics"]["accuracy"]
    assert (accuracy["value"], accuracy["threshold"]) == (0.75, 3)


def test_groups_share_the_overall_threshold():
    scores, subject = search()
    group = np.arange(150) % 3
    summary = summarise(tally_matrix(scores, subject, group=group), by="light")
    threshold = summary["groups"]["threshold"]
    assert threshold == summary["metrics"]["fnmr@fmr=0.01"]["threshold"]
    for index, row in enumerate(summary["groups"]["rows"]):
        part = scores[group == index], subject[group == index]
        genuine, impostor = split(*part)
        alone = summarise(tally_matrix(*part))
        assert fraction(row["metrics"]["fnmr"]) == ((genuine < threshold).sum(), 50)
        assert fraction(row["metrics"]["fmr"]) == ((impostor >= threshold).sum(), 1450)
        assert row["metrics"]["rank1"] == alone["metrics"]["rank1"]
        assert row["metrics"]["eer"]["value"] == alone["metrics"]["eer"]["value"]
        assert row["counts"] == alone["counts"]


def test_disparity():
    assert disparity([0.1, 0.1, 0.1]) == {"max_over_min": 1, "gini": 0}
    assert disparity([0.4, None, 0.1, 0.1]) == pytest.approx({"max_over_min": 4, "gini": 0.5})
    one_bears_all = disparity([0, 0, 0.3])
    assert (one_bears_all["max_over_min"], one_bears_all["gini"]) == (None, pytest.approx(1))
    assert disparity([0, 0])["gini"] is disparity([0.1])["gini"] is None


def test_a_summary_is_plain_json():
    scores, subject = search()
    scores[0] = np.nan
    summary = summarise(tally_matrix(scores.astype(np.float32), subject, group=subject % 2), by="sex")
    assert json.loads(json.dumps(summary, allow_nan=False)) == summary


def test_distributions_are_histograms_that_an_outlier_does_not_squeeze():
    scores, subject = search(subjects=60)
    scores[0, 5] = -1e30
    found = curves.distributions(Roc.from_tally(tally_matrix(scores, subject)))
    assert -5 < found.bounds[0] < found.bounds[-1] < 8
    for shares, side in zip(found[1:], split(scores, subject), strict=True):
        counts = np.histogram(np.clip(side, found.bounds[0], found.bounds[-1]), found.bounds)[0]
        assert shares == pytest.approx(counts / len(side), abs=1e-3)


def test_a_pair_at_the_threshold_is_accepted():
    development = tally_pairs([2, 4], [0, 1], [0, 0])
    accuracy = summarise(tally_pairs([1, 3], [0, 1], [0, 0]), development=development)["metrics"]["accuracy"]
    assert (accuracy["value"], accuracy["threshold"]) == (1, 3)


def test_no_threshold_is_chosen_between_equal_scores():
    development = tally_pairs([1, 5, 5, 5, 9], [0, 0, 0, 1, 1], [0] * 5)
    accuracy = summarise(tally_pairs([1, 8], [0, 1], [0, 0]), development=development)["metrics"]["accuracy"]
    assert accuracy["threshold"] == 7


def test_one_failed_genuine_trial_is_enough_for_generalised_figures():
    summary = summarise(tally_scores([np.nan, 7, 8, 9], [1, 2, 3, 4], pinned=[5]), thresholds=[5])
    assert fraction(summary["generalised"]["fnmr@threshold=5.0"]) == (1, 4)


def test_groups_take_their_threshold_from_the_development_set():
    development = tally_matrix(*search(seed=1))
    pinned = development_thresholds(development, DEFAULT_FMRS)
    tally = tally_matrix(*search(seed=2), group=np.arange(150) % 3, pinned=pinned)
    groups = summarise(tally, by="light", development=development)["groups"]
    assert groups["threshold"] == summarise(development)["metrics"]["fnmr@fmr=0.01"]["threshold"]


def test_samples_without_a_group_have_no_part_in_the_disparity():
    tally = tally_matrix(*search(), group=np.arange(150) % 3)
    tally = replace(tally, index=replace(tally.index, groups=[EMPTY, "left", "right"]))
    groups = summarise(tally, by="light")["groups"]
    rates = [row["metrics"]["fnmr"]["value"] for row in groups["rows"]]
    del groups["disparity"]["fnmr"]["p_value"]
    assert groups["disparity"]["fnmr"] == disparity(rates[1:]) != disparity(rates)
