import numpy as np
import pytest
from hypothesis import given, strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy.ndimage import map_coordinates

from biofw_plugins.extractors.histogram import Histogram
from biofw_plugins.extractors.lbp_histogram import LbpHistogram
from biofw_plugins.preprocessors.lbp import Lbp
from tests.formulas import exact_lbp


def images(elements=None, dtype=np.float32, smallest=1):
    """By default of so few grey levels that ties are common."""
    shapes = array_shapes(min_dims=2, max_dims=2, min_side=smallest, max_side=smallest + 11)
    return arrays(
        dtype, shapes, elements=st.integers(0, 3) if elements is None else elements, fill=st.nothing()
    )


radii = st.sampled_from([1, 1.5, 2, 3])
samplings = st.sampled_from(["bilinear", "nearest"])
operators = st.builds(Lbp, st.integers(2, 24), radii, samplings)
fourfold = st.builds(Lbp, st.sampled_from([4, 8, 12, 16, 24]), radii, samplings)


@pytest.mark.parametrize("radius", [1, 2])
@given(
    image=images()
    | images(st.integers(0, 65535), np.uint16)
    | images(st.integers(2**40, 2**40 + 3), np.int64)
    | images(st.integers(2**20, 2**21).map(lambda value: value / 2**13))
)
def test_agrees_with_the_exact_oracle(image, radius):
    np.testing.assert_array_equal(Lbp(radius=radius).preprocess(image), exact_lbp(image, radius))


@pytest.mark.parametrize(("p", "q"), [(577, 408), (1393, 985), (8119, 5741), (19601, 13860)])
@pytest.mark.parametrize("sign", [1, -1])
def test_near_ties_below_float32_precision_go_the_right_way(p, q, sign):
    image = np.zeros((3, 3), np.float32)  # the sample at the top left is p - q sqrt(2), or its negative
    image[0, :2] = sign * (p - q), -sign * q
    np.testing.assert_array_equal(Lbp(radius=1).preprocess(image), exact_lbp(image, 1))


@given(st.integers(2, 24), radii, st.integers(1, 90), st.integers(1, 90))
def test_any_circle_agrees_with_scipys_interpolation(points, radius, height, width):
    image = np.random.default_rng(height).random((height, width), np.float32)
    codes = Lbp(points, radius).preprocess(image)
    y, x = np.indices(image.shape)
    for bit, angle in enumerate(np.arange(points) * 2 * np.pi / points):
        places = y + radius * np.sin(angle), x - radius * np.cos(angle)
        step = map_coordinates(image.astype(float), places, order=1, mode="nearest") - image
        np.testing.assert_array_equal(codes >> bit & 1, step > -1e-12)


@given(images(), operators, st.integers(1, 1000), st.integers(-60000, 60000))
def test_is_invariant_to_gain_and_offset(image, lbp, gain, offset):
    np.testing.assert_array_equal(lbp.preprocess(gain * image + offset), lbp.preprocess(image))


@given(images(), st.integers(2, 24), radii, st.sets(st.floats(-1e6, 1e6, width=32), min_size=4, max_size=4))
def test_nearest_sampling_is_invariant_to_any_increasing_map(image, points, radius, levels):
    lbp, mapped = Lbp(points, radius, "nearest"), np.float32(sorted(levels))[image.astype(int)]
    np.testing.assert_array_equal(lbp.preprocess(mapped), lbp.preprocess(image))


@given(operators, st.floats(-(2.0**100), 2.0**100, width=32), st.sampled_from([np.float32, np.float64]))
def test_a_constant_image_sets_every_bit(lbp, level, dtype):
    assert (lbp.preprocess(np.full((5, 7), level, dtype)) == 2**lbp.points - 1).all()


@given(images(smallest=11), operators, st.integers(0, 4), st.integers(0, 4))
def test_moves_with_the_image(image, lbp, down, right):
    moved, whole = lbp.preprocess(image[down:, right:]), lbp.preprocess(image)
    np.testing.assert_array_equal(moved[3:, 3:], whole[down + 3 :, right + 3 :])


@given(images(), fourfold)
def test_a_quarter_turn_turns_the_codes_and_their_bits(image, lbp):
    codes, quarter = np.rot90(lbp.preprocess(image)).astype(np.int64), lbp.points // 4
    turned = (codes << quarter | codes >> 3 * quarter) % 2**lbp.points
    np.testing.assert_array_equal(lbp.preprocess(np.rot90(image)), turned)


@given(images(), fourfold, st.sampled_from(["rotation_invariant", "rotation_invariant_uniform"]))
def test_rotation_invariant_codes_survive_a_quarter_turn(image, operator, codes):
    lbp = Lbp(operator.points, operator.radius, operator.sampling, codes)
    np.testing.assert_array_equal(lbp.preprocess(np.rot90(image)), np.rot90(lbp.preprocess(image)))


@given(images(smallest=4), st.sampled_from([4, 8, 16]), st.integers(1, 4), st.integers(1, 4))
def test_lbp_histogram_counts_the_codes_of_lbp(image, points, rows, columns):
    codes = Lbp(points, codes="uniform").preprocess(image)
    expected = Histogram(points * (points - 1) + 3, (rows, columns)).extract(codes)
    np.testing.assert_array_equal(LbpHistogram(points, grid=(rows, columns)).extract(image), expected)
    np.testing.assert_allclose(expected.sum(axis=2), 1, rtol=1e-6)
