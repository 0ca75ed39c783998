"""A small part of the simulations that `table.py` and `plugin_study.py` run in full."""

import numpy as np
import pytest

from tests.simulation import figure_study, plugin_study
from tests.simulation.study import study


@pytest.mark.parametrize(
    ("population", "subjects", "probes"), [("additive", 30, 10), ("embeddings", 40, 4), ("additive", 100, 1)]
)
def test_intervals_cover_without_being_wide_and_equal_systems_are_seldom_called_different(
    population, subjects, probes
):
    outcomes = study(population, subjects, probes, rates=(0.02, 0.2), experiments=200, resampled=60)
    for outcome in outcomes:
        assert outcome.coverage >= 0.92, outcome
        assert outcome.width <= 1.3 or outcome.expected_errors < 10, outcome
    assert np.mean([outcome.false_difference for outcome in outcomes]) <= 0.07  # one alone is too noisy
    if probes > 1:
        assert np.mean([outcome.resampled_coverage for outcome in outcomes]) < 0.9


@pytest.mark.parametrize(("population", "subjects", "probes"), [("additive", 30, 5), ("embeddings", 40, 4)])
def test_plugin_metrics_have_intervals_that_cover_and_tests_that_find_only_real_differences(
    population, subjects, probes
):
    outcomes = plugin_study.study(population, [(subjects, probes)], eers=[0.1], experiments=80)
    assert len(outcomes) == 4
    for outcome in outcomes:
        assert outcome.coverage >= 0.91, outcome
        assert outcome.no_interval == 0, outcome
        assert outcome.width <= 1.8, outcome
        assert outcome.power >= outcome.ideal_power / 2 > 0.05, outcome
    assert np.mean([outcome.false_difference for outcome in outcomes]) <= 0.07


def test_the_other_figures_have_intervals_that_cover_without_being_wide():
    outcomes = [
        *figure_study.retrieval(60, designs=[(30, 2)], noises=[0.9]),
        *figure_study.subject_eer(60, ["goats"], designs=[(30, 5)], eers=[0.15]),
        *figure_study.attacks(100, [(30, 5)], {"close": figure_study.SPECIES["two are close"]}),
    ]
    assert len(outcomes) == 4
    for outcome in outcomes:
        assert outcome.coverage >= 0.91, outcome
        assert outcome.width <= 1.3, outcome
