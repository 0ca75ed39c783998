from dataclasses import dataclass

import numpy as np
import pytest

import biofw
from biofw_plugins.fusers.cohort import SNorm, TNorm, ZNorm
from biofw_plugins.fusers.logistic import Logistic
from biofw_plugins.fusers.min_max_sum import MinMaxSum
from biofw_plugins.fusers.z_score import ZScoreMax, ZScoreSum

FITTED = [MinMaxSum(), ZScoreSum(), ZScoreMax(), Logistic()]


@dataclass
class Trials:
    scores: np.ndarray
    genuine: np.ndarray

    def impostors(self):
        return self.scores[:, ~self.genuine]

    def held_out(self):
        return self.scores, self.genuine


def impostors(*branches):
    return Trials(np.array(branches, float), np.zeros(len(branches[0]), bool))


def trials(separations, count=2000):
    genuine = np.arange(count) % 10 == 0
    noise = np.random.default_rng(0).normal(size=(len(separations), count))
    return Trials(noise + np.outer(separations, genuine), genuine)


def test_min_max_sum_has_fixed_bounds_and_does_not_clip():
    fuser = MinMaxSum(weights=(1, 2)).fit(impostors([0, 1, 4], [-30, -20, -10]))
    assert fuser.fuse(np.array([[[2, 8]], [[-10, -40]]])).tolist() == [[0.5 + 2, 2 - 1]]
    assert not fuser.gallery_dependent


def test_min_max_sum_by_each_probes_own_bounds():
    fuser = MinMaxSum(bounds="probe")
    scores = np.array([[[0, 1, 4], [5, 5, 5]], [[10, 30, 20], [1, 2, 3]]], np.float32)
    assert fuser.fuse(scores).tolist() == [[0, 1.25, 1.5], [0, 0.5, 1]]
    assert fuser.gallery_dependent
    assert not fuser.needs_training


def test_z_scores_are_summed_or_the_highest_is_taken():
    training = impostors([1, 3], [-20, 0])
    scores = np.array([[[5, 1]], [[10, -15]]])
    assert ZScoreSum(weights=(1, 2)).fit(training).fuse(scores).tolist() == [[3 + 4, -1 - 1]]
    assert ZScoreMax().fit(training).fuse(scores).tolist() == [[3, -0.5]]


@pytest.mark.parametrize("fuser", FITTED, ids=repr)
def test_a_branchs_units_do_not_matter(fuser):
    plain = trials([1, 2])
    other = Trials(plain.scores * [[1e-9], [500]] + [[0], [-7000]], plain.genuine)
    expected = fuser.fit(plain).fuse(plain.scores[:, :, None])
    np.testing.assert_allclose(fuser.fit(other).fuse(other.scores[:, :, None]), expected, atol=1e-6)


@pytest.mark.parametrize("constant", [0, 0.1, -300])
@pytest.mark.parametrize("fuser", FITTED, ids=repr)
def test_a_constant_branch_changes_nothing(fuser, constant):
    one = trials([2])
    two = Trials(np.vstack([one.scores, np.full_like(one.scores, constant)]), one.genuine)
    expected = fuser.fit(one).fuse(one.scores[:, :, None])
    np.testing.assert_allclose(fuser.fit(two).fuse(two.scores[:, :, None]), expected, atol=1e-9)


def test_a_branch_without_a_known_scale_is_refused():
    with pytest.raises(biofw.InputError, match="branch 2 are all equal"):
        MinMaxSum().fit(impostors([0, 1], [3, 3])).fuse(np.array([[[1.0]], [[9.0]]]))
    with pytest.raises(biofw.InputError, match="at least two subjects"):
        ZScoreSum().fit(impostors([], []))


@pytest.mark.parametrize("cls", [MinMaxSum, ZScoreSum])
def test_bad_weights_are_refused(cls):
    with pytest.raises(biofw.InputError, match=r"3 weight\(s\) for 2 branch"):
        cls(weights=(1, 2, 3)).fit(trials([1, 2]))
    for weights in [(1, -1), (0, 0), ()]:
        with pytest.raises(biofw.InputError, match="weights must"):
            cls(weights=weights)


def test_logistic_finds_the_log_likelihood_ratio_of_gaussians():
    fuser = Logistic(ridge=1e-8).fit(trials([1, 2, 0], count=100_000))
    points = np.random.default_rng(1).normal(size=(3, 20, 1))
    np.testing.assert_allclose(fuser.fuse(points), points[0] + 2 * points[1] - (1 + 4) / 2, atol=0.15)


@pytest.mark.parametrize("separations", [[1, 2], [50, 0]], ids=["overlapping", "separable"])
def test_logistic_agrees_with_scikit_learn(separations):
    linear_model = pytest.importorskip("sklearn.linear_model")
    training = trials(separations)
    scaled = (training.scores.T - training.scores.mean(axis=1)) / training.scores.std(axis=1)
    oracle = linear_model.LogisticRegression(C=1 / (0.001 * len(scaled)), class_weight="balanced", tol=1e-10)
    expected = oracle.fit(scaled, training.genuine).decision_function(scaled)
    fused = Logistic(ridge=0.001).fit(training).fuse(training.scores[:, :, None])
    np.testing.assert_allclose(fused[:, 0], expected, atol=1e-3)


def test_logistic_needs_genuine_trials():
    with pytest.raises(biofw.InputError, match="two or more samples"):
        Logistic().fit(impostors([1, 2, 3]))


def test_cohort_normalisation():
    gallery = SNorm().gallery_statistics(np.array([[[np.nan, 1, 3], [0, np.nan, 8]]]))[:, :, None, :]
    probe = SNorm().probe_statistics(np.array([[[5.0, 7, 5, 7]]]))[:, :, :, None]
    scores = np.array([[[5.0, 12]]])
    assert ZNorm().fuse(scores, biofw.Cohort(gallery, None)).tolist() == [[3, 2]]
    assert TNorm().fuse(scores, biofw.Cohort(None, probe)).tolist() == [[-1, 6]]
    assert SNorm().fuse(scores, biofw.Cohort(gallery, probe)).tolist() == [[1, 4]]
    assert not hasattr(ZNorm, "probe_statistics")
    assert not hasattr(TNorm, "gallery_statistics")
