import numpy as np
import pytest
from sklearn.isotonic import IsotonicRegression

import biofw
from biofw.metrics import curves
from biofw.metrics.rates import Roc
from biofw.metrics.verification import Verification
from tests.people import score_matrix, vectors

COSTS = {"min": "min_dcf(0.05)", "act": "act_dcf(0.05)", "cllr": "cllr", "least": "min_cllr"}


def costs(genuine, impostor):
    metrics = biofw.measure(genuine=genuine, impostor=impostor, metric=COSTS)[0].metrics
    return {key: metrics[key] for key in COSTS}


def cllr(mates, others):
    return (np.logaddexp(0, -mates).mean() + np.logaddexp(0, others).mean()) / np.log(4)


@pytest.mark.parametrize("decimals", [0, 9])
def test_the_costs_follow_their_definitions_with_and_without_ties(decimals):
    random = np.random.default_rng(0)
    mates, others = random.normal(3, 2, 900).round(decimals), random.normal(-2, 2, 40_000).round(decimals)
    found = {key: it["value"] for key, it in costs(mates, others).items()}

    def dcf(at):
        return (mates < at).mean() + 19 * (others >= at).mean()

    labels, scores = np.repeat([1, 0], [900, 40_000]), np.append(mates, others)
    chance = IsotonicRegression().fit_transform(
        scores, labels, sample_weight=np.where(labels, 1 / 900, 1 / 4e4)
    )
    least = -(np.log2(chance[:900]).mean() + np.log2(1 - chance[900:]).mean()) / 2
    expected = {
        "min": min(map(dcf, mates)),
        "act": dcf(np.log(19)),
        "cllr": cllr(mates, others),
        "least": least,
    }
    assert found == pytest.approx(expected)


def test_equal_scores_cost_one_and_no_interval_passes_its_limit():
    for estimate in costs(np.zeros(50), np.zeros(50)).values():
        assert estimate["value"] == pytest.approx(1)
    random = np.random.default_rng(1)
    poor = costs(random.normal(0.3, size=40), random.normal(size=60))
    assert poor["min"]["low"] < poor["min"]["value"] < poor["min"]["high"] == 1
    assert poor["least"]["high"] == 1


def test_a_perfect_system_costs_nothing_but_may_yet_err():
    for estimate in costs(np.arange(30.0) + 20, -np.arange(30.0) - 20).values():
        assert 0 <= estimate["low"] <= estimate["value"] < 1e-6
        assert estimate["value"] < estimate["high"]


def test_cllr_is_finite_at_extreme_scores():
    assert costs([-800, 1], [800, 0])["cllr"]["value"] == pytest.approx(
        cllr(np.array([-800, 1]), np.array([800, 0]))
    )


def test_act_dcf_is_exact_in_a_run_that_keeps_only_counts():
    result = biofw.evaluate(
        vectors(subjects=120, noise=1.5), "normalized_correlation", metric="d = act_dcf(0.4)"
    )
    index, scores = result.run.entries[0].tally.index, score_matrix(result, 0)
    genuine, accepted = index.probe_subject[:, None] == index.template_subject, scores >= np.log(1.5)
    expected = (~accepted[genuine]).mean() + 1.5 * accepted[~genuine].mean()
    assert result[0].metrics["d"]["value"] == pytest.approx(expected)


def test_the_name_shows_the_prior_and_the_report_plots_every_prior(tmp_path):
    random = np.random.default_rng(2)
    mates, others = random.normal(2, 2, 200), random.normal(-2, 2, 300)
    result = biofw.measure(
        genuine=mates, impostor=others, metric=["min_dcf", "act_dcf(0.05, 10)"], out=tmp_path
    )
    labels = [info["label"] for info in result.document["metrics"].values()]
    assert labels == ["minDCF(p=0.01)", "actDCF(p=0.05, Cmiss=10, Cfa=1)"]
    assert "Bayes error against the prior" in (tmp_path / "report.html").read_text()
    least, actual = curves.bayes_error(Roc.from_scores(mates, others), np.log([1 / 99, 1 / 1.9, 3]))
    assert least[0] == pytest.approx(result[0].metrics["min_dcf"]["value"])
    assert (least <= actual).all()


@pytest.mark.parametrize(("genuine", "impostors"), [(150, 600), (3000, 40_000)])
def test_a_metric_of_nameless_trials_has_the_standard_error_of_independent_ones(genuine, impostors):
    @biofw.metric(better="higher")
    def area(roc):
        return -np.trapezoid(1 - roc.fnmr, roc.fmr)

    random = np.random.default_rng(0)
    mates, others = random.normal(1, 1, genuine), random.normal(size=impostors)
    (entry,) = biofw.measure(genuine=mates, impostor=others, metric=area).run.entries
    by_formula = Verification.of(entry.tally).auc().jackknife.variance
    assert entry.paired["area"].jackknife.variance ** 0.5 == pytest.approx(by_formula**0.5, rel=0.1)
