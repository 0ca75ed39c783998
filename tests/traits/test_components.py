"""Each component against its formula, written out slowly."""

import numpy as np
import pytest
from scipy import fft, special, stats

import biofw
from biofw import Ragged
from biofw_plugins.degradations.signals import CutShort, DropPoints, Hiss, Jitter
from biofw_plugins.extractors.mfcc import Mfcc
from biofw_plugins.extractors.minutia_discs import MinutiaDiscs
from biofw_plugins.extractors.pen_features import PenFeatures
from biofw_plugins.matchers.dtw import Dtw
from biofw_plugins.matchers.gaussian import Gaussian
from biofw_plugins.matchers.gmm_ubm import GmmUbm
from biofw_plugins.matchers.masked_hamming import MaskedHamming
from biofw_plugins.matchers.minutia_pairs import MinutiaPairs
from biofw_plugins.matchers.nearest_recent import NearestRecent
from biofw_plugins.matchers.scaled_manhattan import ScaledManhattan
from tests.people import score_matrix, vectors
from tests.traits.made_up import RATE, code, each, finger, moved, signature, voice


def at_rate(rate):
    return biofw.Context(metadata={"rate": str(rate)})


def slow_dtw(one, other, penalty):
    sums = np.full((len(one) + 1, len(other) + 1), np.inf)
    sums[0, 0] = 0
    costs = np.linalg.norm(one[:, None] - other, axis=2)
    for i, j in np.ndindex(costs.shape):
        sums[i + 1, j + 1] = costs[i, j] + min(sums[i, j], min(sums[i, j + 1], sums[i + 1, j]) + penalty)
    return sums[-1, -1] / (len(one) + len(other))


@pytest.mark.parametrize("penalty", [0, 0.4])
def test_dtw_is_the_textbook_recursion_at_any_length(penalty):
    series = [np.random.default_rng(length).normal(size=(length, 3)) for length in (1, 2, 63, 64, 65, 130)]
    scores = Dtw(penalty).compare(Ragged.of(series), Ragged.of(series))
    np.testing.assert_allclose(scores, [[slow_dtw(a, b, penalty) for b in series] for a in series], 1e-5)
    np.testing.assert_array_equal(scores, scores.T)


def test_dtw_takes_vectors_and_fails_an_empty_series():
    series = Ragged.of([np.array([0, 1, 1, 3]), np.array([0, 1, 2]), np.empty(0)])
    assert Dtw().compare(series[:1], series).tolist() == [[0, pytest.approx(1 / 7), None]]
    with pytest.raises(biofw.InputError, match="limit is 20,000"):
        Dtw().compare(Ragged.of([np.zeros(20_001)]), series)


def test_pen_features_ignore_place_size_and_a_missing_pressure():
    features, points = (
        PenFeatures(("y", "speed", "direction", "turning", "pressure_change"), 0.7),
        signature(1),
    )
    np.testing.assert_allclose(features.extract(points), features.extract(3 * points + 100), atol=1e-4)
    assert not features.extract(points[:, :4])[:, -1].any()
    plain = np.column_stack([*np.gradient(points[:, :2], axis=0).T, points[:, 6]])
    np.testing.assert_allclose(PenFeatures().extract(points), stats.zscore(plain), atol=1e-5)


def test_mfcc_of_one_frame():
    sound = voice(1)[:200].astype(float)
    power = (
        np.abs(np.fft.rfft(np.append(sound[0], sound[1:] - 0.97 * sound[:-1]) * np.hamming(200), 256)) ** 2
    )
    corners = 700 * (10 ** (np.linspace(0, 2595 * np.log10(1 + 4000 / 700), 26) / 2595) - 1)
    hertz = np.arange(129) * RATE / 256
    triangles = zip(corners, corners[1:], corners[2:], strict=False)
    energies = [
        power @ np.minimum((hertz - a) / (b - a), (c - hertz) / (c - b)).clip(0) for a, b, c in triangles
    ]
    expected = fft.dct(np.log(energies), norm="ortho")[1:20]
    np.testing.assert_allclose(Mfcc().extract(sound, at_rate(RATE)), [expected], atol=1e-4)


def test_mfcc_ignores_loudness_and_frames_by_the_rate():
    mfcc, sound = Mfcc(deltas=True), voice(1)
    features = mfcc.extract(sound, at_rate(RATE))
    np.testing.assert_allclose(mfcc.extract(sound / 4, at_rate(RATE)), features, atol=1e-4)
    assert features.shape == mfcc.extract(voice(1, rate=16000), at_rate(16000)).shape == (38, 38)
    with pytest.raises(biofw.InputError, match="rate is not known"):
        mfcc.extract(sound, biofw.Context())
    with pytest.raises(biofw.AcquisitionError, match="shorter than a frame"):
        mfcc.extract(sound[:100], at_rate(RATE))


def fitted_on_frames(matcher):
    frames = Ragged.of([np.random.default_rng(at).normal(at % 3, 1, (60 + at, 3)) for at in range(6)])
    fitted = matcher.fit(biofw.Training(frames, frames, np.arange(6)))
    return fitted, frames, fitted.compare(frames[3:4], [fitted.enrol(frames[:1])]).item()


def test_gaussian_is_the_mean_log_likelihood_ratio():
    _, frames, score = fitted_on_frames(Gaussian())
    own, world = (
        stats.multivariate_normal(it.mean(0), np.cov(it.T, ddof=0)) for it in (frames[0], frames.values)
    )
    assert score == pytest.approx(np.mean(own.logpdf(frames[3]) - world.logpdf(frames[3])), abs=1e-4)


def test_the_mixture_is_adapted_and_scored_as_reynolds_does():
    fitted, frames, score = fitted_on_frames(GmmUbm(components=5))
    weights, means, variances = fitted.world

    def logs(points, centres):
        return np.log(weights) + stats.norm.logpdf(points[:, None], centres, np.sqrt(variances)).sum(axis=2)

    shares = special.softmax(logs(frames[0], means), axis=1)
    adapted = (shares.T @ frames[0] + 16 * means) / (shares.sum(axis=0)[:, None] + 16)
    own, world = (special.logsumexp(logs(frames[3], it), axis=1) for it in (adapted, means))
    assert score == pytest.approx(np.mean(own - world), abs=1e-5)
    np.testing.assert_allclose(weights @ means, frames.values.mean(axis=0), atol=1e-6)


@pytest.mark.parametrize(("wrap", "row_shifts"), [(True, 0), (False, 1)])
def test_masked_hamming_takes_the_best_shift_of_the_valid_bits(wrap, row_shifts):
    codes = each(lambda *who: code(*who, shape=(3, 24)), 2, 2)

    def distance(probe, template, down, across):
        bits, mask = np.roll(probe, (down, across), (1, 2))
        rows, columns = np.indices(mask.shape)
        mask = mask & template[1] & (rows - down >= 0) & (rows - down < 3)
        mask &= wrap | ((columns - across >= 0) & (columns - across < 24))
        return (bits != template[0])[mask].mean()

    moves = [(down, across) for down in range(-row_shifts, row_shifts + 1) for across in (-4, -2, 0, 2, 4)]
    expected = [[min(distance(a, b, *move) for move in moves) for b in codes] for a in codes]
    packed = np.packbits(codes, axis=-1)
    np.testing.assert_allclose(MaskedHamming(2, 2, wrap, row_shifts).compare(packed, packed), expected, 1e-6)


def test_masked_hamming_fails_codes_that_share_no_bits_and_refuses_others():
    packed = np.packbits([code(1), code(1) & [[[True]], [[False]]]], axis=-1)
    assert MaskedHamming().compare(packed[:1], packed).tolist() == [[0, None]]
    with pytest.raises(biofw.InputError, match="packbits"):
        MaskedHamming().compare(packed[:, 0], packed[:, 0])


def test_scaled_manhattan_leaves_out_what_does_not_vary():
    matcher = ScaledManhattan()
    models = [matcher.enrol(np.array([[0, 10, 5], [2, 20, 5]])), matcher.enrol(np.array([[1, 1, 1]]))]
    probes = np.array([[4, 5, 9], [1, 15, 5]])
    assert matcher.compare(probes, models).tolist() == [[3 + 2, 15], [0, 18]]
    assert matcher.compare_pairs(probes, models[::-1]).tolist() == [15, 0]


def test_nearest_recent_forgets_old_samples_and_bounds_a_pause():
    matcher = NearestRecent(recent=2, nearest=0.5)
    model = matcher.enrol(np.array([[50, 50], [0, 0], [2, 2]]))
    assert matcher.compare(np.array([[50, 50], [2, 1000], [2, 2]]), [model]).ravel().tolist() == [3, 1.5, 0]


def match(probes, gallery):
    sides = (Ragged.of([MinutiaDiscs().extract(one) for one in side]) for side in (probes, gallery))
    return MinutiaPairs().compare(*sides)


def test_minutiae_match_whatever_their_rotation_and_order():
    prints = each(finger, 4, 2)
    scores, genuine = match(prints, prints), np.equal.outer(*[np.arange(8) // 2] * 2)
    assert scores[genuine].min() > 1.5 * scores[~genuine].max()
    turned = [moved(one, 137, (300, -40))[::-1] for one in prints]
    np.testing.assert_allclose(match(turned, prints)[genuine], scores[genuine], 0.03)
    np.testing.assert_allclose(scores.T[genuine], scores[genuine], 0.03)


def test_very_few_minutiae_score_nothing_and_none_are_a_failure():
    assert match([finger(1)[:1], finger(1)[:2], np.zeros((3, 3))], [finger(1)]).max() < 0.2
    with pytest.raises(biofw.AcquisitionError, match="no minutiae"):
        MinutiaDiscs().extract(np.empty((0, 5)))


def test_a_weighted_sum_needs_no_training():
    columns = {key: column for key, column in vectors().items() if key != "role"}
    result = biofw.evaluate(
        columns, ["l1", "euclidean", "weighted_sum(l1, euclidean, weights=(1, 3))"], jobs=1
    )
    np.testing.assert_allclose(
        score_matrix(result, 2), score_matrix(result, 0) + 3 * score_matrix(result, 1), 1e-6
    )


def test_the_degradations_of_signals_have_their_stated_strengths():
    sound, context, rows = voice(1), biofw.Context(seed=3), np.arange(100)
    assert (Hiss(0.1).preprocess(sound, context) - sound).std() == pytest.approx(0.1 * sound.std(), rel=0.05)
    assert np.log(Jitter(0.2).preprocess(np.ones(4000), context)).std() == pytest.approx(0.2, rel=0.05)
    assert CutShort(0.25).preprocess(rows).tolist() == list(range(75))
    more, fewer = (DropPoints(share).preprocess(rows, context).tolist() for share in (0.2, 0.5))
    assert (len(more), len(fewer), fewer) == (80, 50, [row for row in more if row in fewer])
