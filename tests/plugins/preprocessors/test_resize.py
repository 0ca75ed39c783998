import numpy as np
import pytest
from PIL import Image

import biofw
from biofw_plugins.preprocessors.resize import Resize

SIZES = [(64, 64), (1, 1), (37, 301), (150, 130), (112, 20)]


@pytest.mark.parametrize(("height", "width"), SIZES)
def test_agrees_with_pillow_without_rounding(height, width):
    image = np.random.default_rng(0).integers(256, size=(92, 112)).astype(np.float32).T
    resized = Resize(height, width).preprocess(image)
    assert resized.dtype == np.float32
    expected = Image.fromarray(image).resize((width, height), Image.Resampling.BILINEAR)
    np.testing.assert_allclose(resized, expected, atol=1e-4)


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("level", [0.1, 255, 65535, -3e30])
def test_flat_areas_stay_exactly_flat_around_holes_too(size, level):
    image = np.full((192, 168), level, np.float32)
    assert (Resize(*size).preprocess(image) == np.float32(level)).all()
    image[::7, ::5] = np.nan
    resized = Resize(*size).preprocess(image)
    assert (resized[~np.isnan(resized)] == np.float32(level)).all()


def test_the_right_size_passes_unchanged():
    image = np.array([[1.5, np.nan], [3, 1e-30]], np.float32)
    np.testing.assert_array_equal(Resize(2, 2).preprocess(image), image)


def test_one_number_gives_a_square():
    assert Resize(80).preprocess(np.zeros((9, 7))).shape == (80, 80)


def test_holes_carry_no_weight():
    assert Resize(1, 1).preprocess(np.array([[1000, np.nan], [1000, 1000]], np.float32)) == 1000
    assert Resize(1, 1).preprocess(np.array([[10, np.inf], [20, 60]])) == 30


def test_only_the_inside_of_a_large_hole_stays_a_hole():
    image = np.ones((16, 16), np.float32)
    image[4:12, 4:12] = np.nan
    expected = np.ones((8, 8))
    expected[3:5, 3:5] = np.nan
    np.testing.assert_array_equal(Resize(8, 8).preprocess(image), expected)


@pytest.mark.parametrize("shape", [(512,), (8, 8, 5), (0, 4)])
def test_refuses_what_is_not_an_image(shape):
    with pytest.raises(biofw.InputError, match="grey image"):
        Resize().preprocess(np.zeros(shape))
