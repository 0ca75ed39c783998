"""Smoothing and similarity transforms of grey and colour images, which give holes no weight.

A point is the complex number x + iy in pixels, from the centre of the top left pixel, with y downwards.
The work is in float64, whose rounding vanishes in float32, so that flat areas stay exactly flat.
"""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

import biofw
from biofw import Array
from biofw_plugins.filters import gaussian
from biofw_plugins.regions import each_band


def smooth(image: Array, sigma: float) -> Array:
    """Gaussian, with the edge replicated."""
    return each_band(partial(_around_holes, partial(gaussian, sigma=sigma, dtype=np.float64)), image)


def warp(image: Array, shape: tuple[int, int], turn: complex, shift: complex) -> Array:
    """The pixel at p shows the image at `turn * p + shift`: bilinear, anti-aliased, the edge replicated."""
    right, bottom = shape[1] - 1, 1j * (shape[0] - 1)
    corners = turn * np.array([0, right, bottom, right + bottom]) + shift
    sigma = 0.5 * math.sqrt(max(abs(turn) ** 2 - 1, 0))  # from a blur of half an old pixel to half a new one
    rows, columns = _reach(corners.imag, sigma, image.shape[0]), _reach(corners.real, sigma, image.shape[1])

    def resample(plane: Array) -> Array:
        resampled = np.empty(shape)
        origin = shift - complex(columns.start, rows.start)
        _interpolate(gaussian(plane, sigma, np.float64), complex(turn), origin, resampled)
        return resampled

    return each_band(partial(_around_holes, resample), image[rows, columns])


@biofw.kernel()
def _interpolate(image: Array, turn: complex, origin: complex, resampled: Array) -> None:
    last_row, last_column = image.shape[0] - 1, image.shape[1] - 1
    for row in range(resampled.shape[0]):
        for column in range(resampled.shape[1]):
            place = turn * complex(column, row) + origin
            y, x = min(max(0.0, place.imag), last_row), min(max(0.0, place.real), last_column)
            top, left = int(y), int(x)
            below, right = min(top + 1, last_row), min(left + 1, last_column)
            upper = image[top, left] + (x - left) * (image[top, right] - image[top, left])
            lower = image[below, left] + (x - left) * (image[below, right] - image[below, left])
            resampled[row, column] = upper + (y - top) * (lower - upper)


def _reach(places: Array, sigma: float, size: int) -> slice:
    """The part of an axis that matters, which in a large photograph is a small one."""
    margin = 4 * sigma + 2
    start, stop = np.clip([places.min() - margin, places.max() + margin], 0, size - 1)
    return slice(int(start), int(stop) + 1)


def _around_holes(average: Callable[[Array], Array], image: Array) -> Array:
    """Averages the measured pixels alone. A result that holes would have outweighed is a hole."""
    known = ~np.isnan(image)
    result = average(np.where(known, image, 0).astype(np.float64))
    if not known.all():
        weight = average(known.astype(np.float64))
        result /= np.where(weight >= 0.5, weight, np.nan)
    return result.astype(np.float32)
