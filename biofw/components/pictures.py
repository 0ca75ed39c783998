"""A picture as a reader returns it, and the grey image that steps get of it."""

import math
from typing import NamedTuple

import numpy as np

from biofw.arrays import Array
from biofw.errors import InputError


class Picture(NamedTuple):
    """What a reader returns for a picture, which steps then get as grey float32 from 0 to 255."""

    pixels: Array
    """The stored values, as (height, width) or (height, width, bands)."""
    white: float | None = 255
    """The stored value of white, or None if the file does not say."""

    def grey(self) -> Array:
        """Return it as grey float32 from 0 to 255, so that files of different depths compare."""
        bands = bands_of(self.pixels)
        if self.white == 65535 and not any((band % 257).any() for band in bands):  # 8 bits, saved in 16
            bands = [band // 257 for band in bands]
        elif self.white is not None and self.white != 255:
            # A factor of eight significant bits rounds no product, so ties stay ties.
            fraction, exponent = math.frexp(255 / self.white)
            factor = math.ldexp(int(256 * fraction), exponent - 8)
            bands = [np.multiply(band, factor, dtype=np.float32) for band in bands]
        return _luma(bands)


def bands_of(array: Array) -> list[Array]:
    """Return the grey band, or the red, green and blue ones. Alpha is ignored."""
    if array.size and array.ndim == 2:
        return [array]
    if array.size and array.ndim == 3 and array.shape[2] <= 4:
        return [array[..., band] for band in range(3 if array.shape[2] >= 3 else 1)]
    if array.size and array.ndim == 3 and len(array) in (1, 3):
        return list(array)
    raise InputError(f"An image's shape is (height, width) or (height, width, 1 to 4), not {array.shape}.")


def _luma(bands: list[Array]) -> Array:
    if len(bands) == 1:
        return bands[0].astype(np.float32, order="C")
    red, green, blue = bands
    grey = green.astype(np.float32, order="C")
    for band, weight in ((red, 0.299), (blue, 0.114)):  # BT.601 luma, exact where the three bands are equal
        difference = np.subtract(band, green, dtype=np.float32)
        difference *= weight
        grey += difference
    return grey
