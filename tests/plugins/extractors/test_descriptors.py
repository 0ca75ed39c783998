import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage, signal
from skimage import feature

import biofw
from biofw_plugins.extractors.daisy_grid import DaisyGrid
from biofw_plugins.extractors.hog import Hog
from biofw_plugins.extractors.lbp_histogram import LbpHistogram
from biofw_plugins.extractors.lgbphs import Lgbphs
from biofw_plugins.extractors.lpq import Lpq
from biofw_plugins.extractors.ltp import Ltp
from biofw_plugins.extractors.multiscale_lbp import MultiscaleLbp
from biofw_plugins.extractors.pixels import Pixels
from biofw_plugins.patterns import label_table

IMAGE = np.random.default_rng(0).integers(0, 256, (35, 29)).astype(np.float32)


def test_pixels_are_flattened_row_by_row():
    assert Pixels().extract(np.array([[1, 2], [3, 4]])).tolist() == [1, 2, 3, 4]


def test_multiscale_lbp_joins_each_regions_histograms():
    features = MultiscaleLbp(radii=(1, 3), grid=(2, 3)).extract(IMAGE)
    for half, radius in zip(np.split(features, 2, axis=2), (1, 3), strict=True):
        np.testing.assert_array_equal(half, LbpHistogram(radius=radius, grid=(2, 3)).extract(IMAGE))


def test_ltp_splits_the_neighbours_beyond_the_threshold():
    # From the west, counter-clockwise, the centre's neighbours differ by +5, +4, -5 and -9.
    image = np.array([[0, 41, 0], [55, 50, 45], [0, 54, 0]], np.uint8)
    upper, lower = np.split(Ltp(threshold=5, points=4, radius=1, block=1).extract(image)[1, 1], 2)
    labels, _ = label_table(4, "uniform")
    assert (upper.argmax(), lower.argmax()) == (labels[0b0001], labels[0b1100])


def fourier_parts(window):
    """(height, width, 8), by the FFT of each window about its centre."""
    windows = sliding_window_view(np.pad(IMAGE.astype(float), window // 2, mode="edge"), (window, window))
    spectra = np.fft.fft2(np.fft.ifftshift(windows, axes=(2, 3)))[..., [0, 1, 1, -1], [1, 0, 1, 1]]
    return np.concatenate([spectra.real, spectra.imag], axis=2)


def lpq_bits(**parameters):
    codes = Lpq(block=1, **parameters).extract(IMAGE).argmax(axis=2)
    return (codes[..., None] >> np.arange(8) & 1).astype(bool)


@pytest.mark.parametrize("window", [3, 7])
def test_lpq_codes_are_the_signs_of_fourier_coefficients(window):
    parts = fourier_parts(window)
    clear = np.abs(parts) > 1e-2
    np.testing.assert_array_equal(lpq_bits(window=window, rho=0)[clear], parts[clear] > 0)


def test_lpq_decorrelates_the_bits_of_an_image_that_follows_its_model():
    y, x = np.ix_(*[np.minimum(np.arange(128), 128 - np.arange(128))] * 2)
    spectrum = np.sqrt(np.abs(np.fft.fft2(0.9 ** np.hypot(y, x))))
    image = np.fft.ifft2(spectrum * np.fft.fft2(np.random.default_rng(0).normal(size=(128, 128)))).real

    def strongest_correlation(rho):
        shares = Lpq(window=3, rho=rho, grid=1).extract(image).ravel()
        covariance = np.cov(np.arange(256) >> np.arange(8)[:, None] & 1, aweights=shares)
        return np.abs(np.triu(covariance, 1)).max() / 0.25

    assert strongest_correlation(0.9) < 0.04 < 0.1 < strongest_correlation(0)


def test_lpq_suffers_less_from_blur_than_lbp():
    def overlap(extractor):
        sharp, blurred = (extractor.extract(image) for image in (IMAGE, ndimage.gaussian_filter(IMAGE, 1)))
        return np.minimum(sharp, blurred).sum(axis=2).mean()

    assert overlap(Lpq(block=1)) > 2 * overlap(LbpHistogram(radius=1, codes="raw", block=1))


@pytest.mark.parametrize(("cell", "block", "orientations"), [(8, 2, 9), (5, 3, 7), (4, 1, 4)])
def test_hog_agrees_with_scikit_image(cell, block, orientations):
    expected = feature.hog(IMAGE.astype(float), orientations, (cell, cell), (block, block))
    np.testing.assert_allclose(Hog(cell, block, orientations).extract(IMAGE).ravel(), expected, atol=1e-5)


def test_lgbphs_codes_the_magnitudes_of_the_papers_gabor_filters():
    extractor = Lgbphs(scales=3, orientations=4, grid=2)
    magnitudes = list(extractor.magnitudes(IMAGE))
    histograms = np.split(extractor.extract(IMAGE), 12, axis=2)
    y, x = np.mgrid[-48:49, -48:49]
    for index, (scale, turn) in enumerate(np.ndindex(3, 4)):
        k, sigma, angle = np.pi / 2 / np.sqrt(2) ** scale, 2 * np.pi, np.pi * turn / 4
        wave = np.exp(1j * k * (x * np.cos(angle) + y * np.sin(angle))) - np.exp(-(sigma**2) / 2)
        gabor = np.exp(-(k**2) * (x**2 + y**2) / (2 * sigma**2)) * wave
        expected = np.abs(signal.fftconvolve(np.pad(IMAGE.astype(float), 48, "edge"), gabor, "valid"))
        np.testing.assert_allclose(magnitudes[index], expected, atol=1e-4 * expected.max())
        np.testing.assert_array_equal(histograms[index], LbpHistogram(grid=2).extract(magnitudes[index]))


@pytest.mark.parametrize("extractor", [MultiscaleLbp(), Ltp(), Lpq(), Hog(), Lgbphs()], ids=repr)
def test_blank_images_are_alike_at_every_level(extractor):
    dark, light = (extractor.extract(np.full((32, 32), level, np.float32)) for level in (0, 77.7))
    assert np.isfinite(dark).all()
    np.testing.assert_array_equal(dark, light)


def test_what_does_not_fit_is_refused():
    with pytest.raises(biofw.InputError, match="block of 32 pixels"):
        Hog(cell=16).extract(IMAGE)
    with pytest.raises(biofw.InputError, match="at most 512"):
        Lgbphs().extract(np.zeros((8, 600)))
    with pytest.raises(biofw.InputError, match="odd"):
        Lpq(window=4)
    with pytest.raises(biofw.InputError, match="one radius"):
        MultiscaleLbp(radii=())


def test_daisy_is_that_of_scikit_image_and_ignores_gain_and_offset():
    settings = {"step": 5, "radius": 6, "rings": 2, "histograms": 3, "orientations": 4}
    features = DaisyGrid(**settings).extract(3 * IMAGE + 7)
    assert (features.shape, features.dtype) == ((5, 4, 28), np.float32)
    np.testing.assert_allclose(features, feature.daisy(IMAGE / 255, **settings), rtol=1e-4)


def test_daisy_needs_room_for_its_outermost_ring():
    assert DaisyGrid(radius=14).extract(IMAGE).shape == (2, 1, 200)
    with pytest.raises(biofw.InputError, match="a ring 31 pixels wide"):
        DaisyGrid().extract(IMAGE)
