import numpy as np
import pytest
from hypothesis import given, strategies as st

from biofw_plugins.matchers.normalized_correlation import NormalizedCorrelation
from tests.formulas import FORMULAS, by_formula

every_matcher = pytest.mark.parametrize("matcher", FORMULAS, ids=lambda matcher: type(matcher).__name__)

KINDS = {
    "signed": lambda rng, shape: rng.standard_normal(shape, np.float32),
    "offset": lambda rng, shape: rng.standard_normal(shape, np.float32) + 1e5,
    "large": lambda rng, shape: rng.random(shape, np.float32) * 1e30,
    "float64": lambda rng, shape: rng.standard_normal(shape) + 1e10,
    "bytes": lambda rng, shape: rng.integers(256, size=shape, dtype=np.uint8),
    "bits": lambda rng, shape: rng.random(shape) < 0.3,
    "shares": lambda rng, shape: (rng.poisson(0.7, shape) / 100).astype(np.float32),
}


@st.composite
def sides(draw):
    """Probes and a gallery of odd sizes, as strided views."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32 - 1)))
    make = KINDS[draw(st.sampled_from(sorted(KINDS)))]
    features = draw(st.sampled_from([1, 5, 31, 64, 65, 127, 200, 259]))
    probes, gallery = (draw(st.sampled_from([1, 3, 63, 65, 70])) for _ in range(2))
    return make(rng, (probes, 2 * features))[:, ::2], make(rng, (features, gallery)).T


@every_matcher
@given(sides())
def test_agrees_with_its_formula_in_float64(matcher, sides):
    expected = by_formula(matcher, *sides)
    np.testing.assert_allclose(matcher.compare(*sides), expected, rtol=3e-6, atol=1e-6)
    probes, gallery = (side[: min(expected.shape)] for side in sides)
    np.testing.assert_allclose(
        matcher.compare_pairs(probes, gallery), expected.diagonal(), rtol=3e-6, atol=1e-6
    )


@every_matcher
@given(sides())
def test_equal_samples_tie(matcher, sides):
    probes, gallery = (side[np.arange(len(side)) % 2] for side in sides)
    scores = matcher.compare(probes, gallery)
    np.testing.assert_array_equal(
        scores, scores[np.ix_(np.arange(len(probes)) % 2, np.arange(len(gallery)) % 2)]
    )


@pytest.mark.parametrize("matcher", [m for m in FORMULAS if m != NormalizedCorrelation()], ids=repr)
@given(sides())
def test_a_pair_has_one_score_however_it_is_computed(matcher, sides):
    probes, gallery = sides
    scores, count = matcher.compare(probes, gallery), min(map(len, sides))
    np.testing.assert_array_equal(matcher.compare(probes[-1:], gallery[::-1]), scores[-1:, ::-1])
    np.testing.assert_array_equal(matcher.compare_pairs(probes[:count], gallery[:count]), scores.diagonal())
    if matcher.direction == "distance":
        assert not matcher.compare(probes, probes).diagonal().any()


@every_matcher
@given(sides(), st.data())
def test_a_nan_spoils_its_own_scores_and_no_others(matcher, sides, data):
    probes, gallery = (side.astype(np.float32) for side in sides)
    row, column, feature = (data.draw(st.integers(0, size - 1)) for size in (len(probes), *gallery.shape))
    spoilt = np.zeros((len(probes), len(gallery)), bool)
    gallery[column, feature], spoilt[:, column] = np.nan, True
    np.testing.assert_array_equal(np.isnan(matcher.compare(probes, gallery)), spoilt)
    probes[row, feature], spoilt[row] = np.nan, True
    np.testing.assert_array_equal(np.isnan(matcher.compare(probes, gallery)), spoilt)


@pytest.mark.parametrize(("probes", "gallery", "features"), [(700, 300, 512), (40, 900, 9000), (3, 3, 1)])
def test_listed_cosines_are_those_of_the_matrix_across_tiles(probes, gallery, features):
    random, matcher = np.random.default_rng(0), NormalizedCorrelation()
    left, right = (random.standard_normal((count, features), np.float32) for count in (probes, gallery))
    rows, columns = random.integers(probes, size=2000), random.integers(gallery, size=2000)
    listed = matcher.compare_listed(left, right, rows, columns)
    np.testing.assert_allclose(listed, matcher.compare(left, right)[rows, columns], atol=1e-6)
    np.testing.assert_array_equal(listed, matcher.compare_pairs(left[rows], right[columns]))
