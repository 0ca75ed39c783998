"""Separable filters. They stand in for scipy.ndimage, which takes longer to import than a run to filter."""

from functools import lru_cache
from typing import Annotated

import numpy as np
from msgspec import Meta

import biofw
from biofw_plugins.regions import as_plane

Sigma = Annotated[float, Meta(ge=0, le=1000)]

TRUNCATE = 4.0
"""A Gaussian is cut this many deviations from its centre."""

_ROUNDING = 1e-12


def compress(image: biofw.Array, gamma: float) -> biofw.Array:
    """Grey levels to the power of gamma, or log(1 + x) for a gamma of 0."""
    image = as_plane(image)
    if gamma == 1:
        return image
    if image.min() < 0:
        raise biofw.InputError(f"gamma={gamma} cannot take negative values: give gamma=1 to leave it out.")
    return np.asarray(image**gamma if gamma else np.log1p(image))


def gradients(image: biofw.Array) -> tuple[biofw.Array, biofw.Array]:
    """The differences [-1, 0, 1] downwards and to the right."""
    same, difference = np.ones(1, np.float32), np.array([-1, 0, 1], np.float32)
    return separable(image, difference, same), separable(image, same, difference)


def separable(image: biofw.Array, down: biofw.Array, across: biofw.Array) -> biofw.Array:
    """Correlate with an odd number of taps down the columns, then across the rows, replicating the edge.

    The result has the taps' type.
    """
    return _separable(as_plane(image).astype(down.dtype, copy=False), down, across)


def gaussian(image: biofw.Array, sigma: float, dtype: type = np.float32) -> biofw.Array:
    """Gaussian blur. A sigma of 0 changes nothing."""
    taps = _gaussian_taps(sigma, dtype)
    return separable(image, taps, taps)


def band_pass(image: biofw.Array, inner: float, outer: float) -> biofw.Array:
    """A difference of Gaussians, as a share of the image's peak, and exactly 0 where the image is flat.

    It is taken in float64, because float32's rounding is as large as the Gaussians' tails.
    """
    level = image.astype(np.float64)
    band = gaussian(level, inner, np.float64)
    band -= gaussian(level, outer, np.float64)
    return _share_of_peak(band, image)


def gaussian_gradients(image: biofw.Array, sigma: float) -> tuple[biofw.Array, biofw.Array]:
    """Derivatives of a Gaussian downwards and to the right, as shares of the image's peak; 0 where flat.

    A Gaussian too narrow to reach a neighbour gives central differences, which are its limit.
    """
    smooth = _gaussian_taps(sigma, np.float64)
    radius = len(smooth) // 2
    slope = smooth * np.arange(-radius, radius + 1) / sigma**2 if radius else np.array([-0.5, 0, 0.5])
    down, across = separable(image, slope, smooth), separable(image, smooth, slope)
    return _share_of_peak(down, image), _share_of_peak(across, image)


def _share_of_peak(filtered: biofw.Array, image: biofw.Array) -> biofw.Array:
    """Scales a filtered image to float32 shares of the image's peak, and clears what is only rounding."""
    filtered *= 1 / (float(np.abs(image).max()) or 1)
    shares = filtered.astype(np.float32)
    shares[np.abs(shares) < _ROUNDING] = 0
    return shares


def check_band(inner: float, outer: float) -> None:
    if inner >= outer:
        raise biofw.InputError(f"inner ({inner}) must be less than outer ({outer}).")


@lru_cache(maxsize=256)
def _gaussian_taps(sigma: float, dtype: type) -> biofw.Array:
    radius = int(TRUNCATE * sigma + 0.5)
    if radius == 0:
        return np.ones(1, dtype)
    taps = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
    return np.asarray(taps / taps.sum(), dtype)


@biofw.kernel()
def _separable(image: biofw.Array, down: biofw.Array, across: biofw.Array) -> biofw.Array:
    """Takes the first tap, then two at a time, which halves the traffic to memory."""
    height, width = image.shape
    margin = len(across) // 2
    filtered = np.zeros((height, width), image.dtype)
    padded = np.empty(width + 2 * margin, image.dtype)
    middle = padded[margin : margin + width]
    for y in range(height):
        top = y - len(down) // 2
        weight, source = down[0], image[max(top, 0)]
        for x in range(width):
            middle[x] = weight * source[x]
        for tap in range(1, len(down), 2):
            weight, source = down[tap], image[min(max(top + tap, 0), height - 1)]
            next_weight, next_source = down[tap + 1], image[min(max(top + tap + 1, 0), height - 1)]
            for x in range(width):
                middle[x] = middle[x] + weight * source[x] + next_weight * next_source[x]
        for x in range(margin):
            padded[x], padded[margin + width + x] = middle[0], middle[width - 1]
        row, weight = filtered[y], across[0]
        for x in range(width):
            row[x] += weight * padded[x]
        for tap in range(1, len(across), 2):
            weight, source = across[tap], padded[tap:]
            next_weight, next_source = across[tap + 1], padded[tap + 1 :]
            for x in range(width):
                row[x] = row[x] + weight * source[x] + next_weight * next_source[x]
    return filtered
