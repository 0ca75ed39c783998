"""The closed forms behind intervals and paired tests, against brute force and worked examples."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from biofw.metrics.comparisons import paired_difference
from biofw.metrics.identification import rank1
from biofw.metrics.intervals import interval
from biofw.metrics.pair_means import Part, mean_over_pairs
from biofw.metrics.variance import JackknifeVariance, Statistic, proportion
from biofw.metrics.verification import Verification, half_total_error
from tests.tallies import index_of, search, tally_matrix, tally_scores


def share_of(hit, subject):
    return proportion(index_of(subject, np.unique(subject)), np.asarray(hit), subject)


def jackknife(shifts, trials=1000, degrees=40, **parts):
    return replace(JackknifeVariance(np.array(shifts, float), 0, 0, trials, 41, degrees, False), **parts)


def test_the_variance_is_that_of_leaving_each_subject_out():
    random = np.random.default_rng(0)
    subject = np.repeat(np.arange(8), [40, 20, 9, 9, 5, 3, 2, 1])
    hit = random.random(len(subject)) < random.random(8)[subject]
    expected = sum(
        np.mean(subject != one) * (hit[subject != one].mean() - hit.mean()) ** 2 for one in range(8)
    )
    assert share_of(hit, subject).jackknife.variance == pytest.approx(expected)


def test_subjects_who_all_do_alike_give_the_variance_of_independent_trials():
    alike = share_of(np.arange(100) % 5 > 0, np.repeat(np.arange(10), 10))
    assert alike.jackknife.variance == pytest.approx(0.8 * 0.2 / 100)


def test_a_trial_of_two_subjects_counts_its_own_noise_once():
    random, (first, second) = np.random.default_rng(0), np.triu_indices(40, 1)
    index, variances = index_of(np.arange(40), np.arange(40)), []
    for effects in random.normal(0, 0.2, (200, 40)):
        values = effects[first] + effects[second] + random.normal(size=len(first))
        variances.append(mean_over_pairs(index, [Part(values, first, second)]).mean.jackknife.variance)
    assert np.mean(variances) == pytest.approx(4 * 0.2**2 / 40 + 1 / len(first), rel=0.08)


@pytest.mark.parametrize(("sizes", "degrees"), [([10] * 10, 9), ([45, 45, *[1] * 10], 100**2 / 4060 - 1)])
def test_degrees_of_freedom_fall_where_a_few_subjects_hold_most_trials(sizes, degrees):
    subject = np.repeat(np.arange(len(sizes)), sizes)
    assert share_of(np.arange(100) % 3 > 0, subject).jackknife.degrees == pytest.approx(degrees)


@pytest.mark.parametrize("degrees", [4, 40])
def test_an_interval_on_many_errors_is_students(degrees):
    low, high = interval(0.4, jackknife([0.005], trials=10_000, degrees=degrees))
    assert (high - low) / 2 == pytest.approx(stats.t.ppf(0.975, degrees) * 0.005, rel=0.02)


def test_few_errors_raise_only_the_upper_bound_for_subjects_with_many_trials():
    single, many = (interval(0.002, jackknife([0.0014], subjects=subjects)) for subjects in (1000, 10))
    assert many[0] == single[0]
    assert many[1] > 2 * single[1]


def test_a_template_that_spoils_many_searches_widens_rank1():
    subject, variances = np.repeat(np.arange(40), 5), []
    missed = np.arange(5, 200, 5)
    for spoiler in (subject[missed] - 1, 0):
        scores = np.eye(40)[subject]
        scores[missed, spoiler] = 2
        tally = tally_matrix(scores, subject)
        variances.append(rank1(tally.index, tally.searches).jackknife.variance)
    assert variances[1] > 10 * variances[0]


def test_standard_errors_are_the_spread_between_experiments_with_few_impostors():
    random, found = np.random.default_rng(0), []
    for _ in range(200):
        rates = Verification.of(
            tally_scores(random.normal(1.5, size=600), random.normal(size=150), pinned=[1])
        )
        found.append([rates.auc(), rates.eer(), rates.fnmr_at(0.1), half_total_error(rates.at(1))])
    spread = np.std([[one.value for one in row] for row in found], axis=0)
    claimed = np.sqrt(np.mean([[one.jackknife.variance for one in row] for row in found], axis=0))
    assert claimed == pytest.approx(spread, rel=0.15)


def test_the_half_total_error_has_a_quarter_of_each_rates_variance():
    rates = Verification.of(tally_scores([0] * 10 + [2] * 90, [0] * 10 + [2] * 10, pinned=[1])).at(1)
    assert half_total_error(rates).jackknife.variance == pytest.approx((0.09 / 100 + 0.25 / 20) / 4)


def test_a_subject_whose_scores_are_all_high_pulls_the_two_error_rates_apart():
    scores, subject = search()
    scores[subject == 0] += 9
    rates = Verification.of(tally_matrix(scores, subject, pinned=[2])).at(2)
    assert rates["fnmr"].jackknife.shifts[0] < 0 < rates["fmr"].jackknife.shifts[0]


def test_systems_that_never_disagree_may_still_differ_by_a_few_trials():
    same = share_of(np.arange(100) % 4 > 0, np.arange(100))
    assert paired_difference(same, same).interval == pytest.approx((-0.028, 0.028), abs=1e-3)


@pytest.mark.parametrize(("dyad", "kept", "degrees"), [(0, 1, 40), (0.05, 0.75, 22), (0.09, 0.5, 10)])
def test_a_difference_sheds_at_most_half_of_its_variance_as_doubled_and_loses_degrees(dyad, kept, degrees):
    first = Statistic(0.5, jackknife([0.01] * 100, dyads=np.array([dyad])))
    second = Statistic(0.4, jackknife([0] * 100, dyads=np.zeros(1)))
    found = paired_difference(first, second)
    assert found.error**2 == pytest.approx(kept * 0.01, rel=1e-3)
    assert found.degrees == pytest.approx(degrees, abs=1)
