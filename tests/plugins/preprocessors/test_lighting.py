import numpy as np
import pytest
from scipy import ndimage, stats

import biofw
from biofw_plugins.filters import gaussian
from biofw_plugins.preprocessors.clahe import Clahe
from biofw_plugins.preprocessors.equalize import Equalize
from biofw_plugins.preprocessors.gradientfaces import Gradientfaces
from biofw_plugins.preprocessors.local_contrast import LocalContrast
from biofw_plugins.preprocessors.tan_triggs import TanTriggs

FILTERS = [TanTriggs(), LocalContrast(), Gradientfaces(), Clahe()]
IMAGE = np.random.default_rng(0).integers(0, 256, (40, 32)).astype(np.float32)
ON_WHITE = np.pad(IMAGE, ((0, 0), (0, 24)), constant_values=255)


def blur(image, sigma):
    return ndimage.gaussian_filter(image.astype(float), sigma, mode="nearest")


@pytest.mark.parametrize("sigma", [0, 0.1, 0.6, 2, 30])
def test_gaussian_agrees_with_scipy(sigma):
    np.testing.assert_allclose(gaussian(IMAGE, sigma), blur(IMAGE, sigma), atol=1e-3)


@pytest.mark.parametrize("image", [IMAGE, ON_WHITE], ids=["textured", "on white"])
@pytest.mark.parametrize(("gamma", "tau"), [(0.2, 10), (0, 2)])
def test_tan_triggs_follows_the_paper(image, gamma, tau):
    result = TanTriggs(gamma=gamma, tau=tau).preprocess(image)
    image = image**gamma if gamma else np.log(1 + image)
    image = (blur(image, 1) - blur(image, 2)).round(12)
    image /= np.mean(np.abs(image) ** 0.1) ** 10
    image /= np.mean(np.minimum(tau, np.abs(image)) ** 0.1) ** 10
    np.testing.assert_allclose(result, tau * np.tanh(image / tau), atol=1e-3)


def test_local_contrast_follows_its_formula():
    band = blur(np.sqrt(IMAGE), 1) - blur(np.sqrt(IMAGE), 3)
    contrast = np.sqrt(blur(band**2, 4))
    result = LocalContrast(inner=1, outer=3, window=4, floor=0.2, gamma=0.5).preprocess(IMAGE)
    np.testing.assert_allclose(result, band / (contrast + 0.2 * contrast.mean()), atol=1e-4)


@pytest.mark.parametrize("degrees", [0, 30, 90, 180, 250])
def test_gradientfaces_gives_the_direction_of_a_ramp(degrees):
    angle = np.radians(degrees)
    y, x = np.mgrid[:20, :20]
    ramp = x * np.cos(angle).round(9) + y * np.sin(angle).round(9)
    np.testing.assert_allclose(Gradientfaces().preprocess(ramp)[5:-5, 5:-5], angle, atol=1e-4)


@pytest.mark.parametrize("sigma", [0.3, 0.75, 2])
def test_gradientfaces_takes_the_derivatives_of_a_gaussian(sigma):
    down, across = (
        ndimage.gaussian_filter(ON_WHITE.astype(float), sigma, order, mode="nearest").round(10) + 0.0
        for order in ((1, 0), (0, 1))
    )
    result = Gradientfaces(sigma).preprocess(ON_WHITE)
    np.testing.assert_allclose(np.exp(1j * result), np.exp(1j * np.arctan2(down, across)), atol=1e-3)
    assert not result[:, 41:].any()


def test_gradientfaces_without_a_gaussian_takes_central_differences():
    expected = np.arctan2(*np.gradient(IMAGE)) % (2 * np.pi)
    np.testing.assert_allclose(
        Gradientfaces(0).preprocess(IMAGE)[1:-1, 1:-1], expected[1:-1, 1:-1], atol=1e-5
    )


def test_equalize_gives_ranks_whatever_the_grey_map():
    expected = 255 * stats.rankdata(IMAGE, method="max").reshape(IMAGE.shape) / IMAGE.size
    for image in (IMAGE, IMAGE**2, IMAGE / 1000 - 5):
        np.testing.assert_allclose(Equalize().preprocess(image), expected, rtol=1e-6)


def test_clahe_with_one_tile_and_no_limit_is_plain_equalisation():
    result = Clahe(tiles=1, clip=256).preprocess(IMAGE)
    np.testing.assert_allclose(result, Equalize().preprocess(IMAGE), rtol=1e-5)


@pytest.mark.parametrize(
    ("shape", "tiles", "clip", "diagonal"),
    [
        ((64, 64), 8, 2, [8, 84, 6, 80, 6, 80, 6, 88]),
        ((40, 32), 3, 2, [3, 23, 81, 206, 3, 214, 84, 22]),
        ((50, 48), 4, 9, [9, 184, 162, 214, 79, 23, 34, 118]),
        ((256, 256), 8, 2, [3, 3, 3, 3, 3, 3, 3, 3]),
    ],
)
def test_clahe_gives_the_values_of_opencv(shape, tiles, clip, diagonal):
    """They are from `cv2.createCLAHE(clip, (tiles, tiles))` of OpenCV 5.1, which rounds twice."""
    image = (np.arange(np.prod(shape)) ** 2 % 256).reshape(shape)
    image[0, 1] = 255
    result = Clahe(tiles, clip).preprocess(image)
    np.testing.assert_allclose(result.diagonal()[:: min(shape) // 8], diagonal, atol=1)


def test_clahe_keeps_a_flat_image_flat():
    np.testing.assert_allclose(Clahe().preprocess(np.full((64, 64), 77)), 2 * 255 / 64, rtol=1e-6)


@pytest.mark.parametrize("step", FILTERS, ids=repr)
def test_gain_does_not_matter(step):
    np.testing.assert_allclose(step.preprocess(IMAGE * 257), step.preprocess(IMAGE), atol=2e-3)


@pytest.mark.parametrize("gain", [1e-30, 1 / 255, 0.3, 0.7, 257, 1e30])
@pytest.mark.parametrize("step", FILTERS[:2], ids=repr)
def test_a_white_background_stays_flat_at_any_gain(step, gain):
    result = step.preprocess(ON_WHITE * np.float32(gain))
    np.testing.assert_allclose(result, step.preprocess(ON_WHITE), atol=2e-3)
    assert not result[:, 40:].any()


@pytest.mark.parametrize("alpha", [0.1, 0.01])
def test_tan_triggs_cuts_off_the_one_lit_pixel_of_a_black_image(alpha):
    image = np.zeros((250, 250), np.float32)
    image[99, 99] = 3
    band = blur(image, 1) - blur(image, 2)
    np.testing.assert_array_equal(TanTriggs(alpha=alpha).preprocess(image), 10 * np.sign(band))


@pytest.mark.parametrize("level", [0, 77])
@pytest.mark.parametrize("step", FILTERS[:3], ids=repr)
def test_a_blank_image_gives_zeros(step, level):
    assert not step.preprocess(np.full((16, 16), level, np.uint8)).any()


@pytest.mark.parametrize("step", FILTERS, ids=repr)
def test_a_vector_is_refused(step):
    with pytest.raises(biofw.InputError, match=r"\(32,\)"):
        step.preprocess(IMAGE[0])


def test_unsuitable_parameters_are_refused():
    with pytest.raises(biofw.InputError, match="less than outer"):
        TanTriggs(inner=2, outer=1)
    with pytest.raises(biofw.InputError, match="negative"):
        TanTriggs().preprocess(IMAGE - 1)
    with pytest.raises(biofw.InputError, match="too small"):
        Clahe(tiles=33).preprocess(IMAGE)
