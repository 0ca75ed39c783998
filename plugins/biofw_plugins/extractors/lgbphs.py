from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated, ClassVar

import numpy as np
from msgspec import Meta

import biofw
from biofw_plugins.extractors.lbp_histogram import LbpHistogram
from biofw_plugins.patterns import Radius
from biofw_plugins.regions import Size, as_plane

MAX_SIDE = 512
"""The filters are matrix products, whose cost grows with the cube of the side."""


@dataclass(frozen=True)
class Lgbphs:
    """LBP histograms of Gabor magnitudes.

    A grey image, of at most 512 pixels a side, to (rows, columns, scales * orientations * 59). The shortest
    wavelength is 4 pixels, each next one is sqrt(2) times longer, and an envelope's deviation is one
    wavelength. Gain and offset do not matter. Zhang, Shan, Gao, Chen and Zhang, "Local Gabor binary pattern
    histogram sequence (LGBPHS)", 2005, who match with `histogram_intersection`.

    scales: the number of wavelengths.
    orientations: the number of directions in a half turn.
    radius, grid, block: as in `lbp_histogram`. With 40 filters, each region takes 9 kB.
    """

    scales: Annotated[int, Meta(ge=1, le=8)] = 5
    orientations: Annotated[int, Meta(ge=1, le=16)] = 8
    radius: Radius = 2
    grid: Size = (4, 4)
    block: Size | None = None

    cache: ClassVar[bool] = True

    def extract(self, image: biofw.Array) -> biofw.Array:
        histogram = LbpHistogram(radius=self.radius, grid=self.grid, block=self.block)
        return np.concatenate([histogram.extract(magnitude) for magnitude in self.magnitudes(image)], axis=2)

    def magnitudes(self, image: biofw.Array) -> Iterator[biofw.Array]:
        """The size of each filter's response, scale by scale. The edge is replicated."""
        image = as_plane(image)
        if max(image.shape) > MAX_SIDE:
            raise biofw.InputError(f"Resize the image, of shape {image.shape}, to at most {MAX_SIDE} a side.")
        level = (image - image.min()).astype(np.float32)
        for down, across in _bank(image.shape, self.scales, self.orientations):
            # A real image times interleaved real and imaginary parts takes half the work.
            yield np.abs(down @ (level @ across.view(np.float32)).view(np.complex64))


@lru_cache(maxsize=2)
def _bank(shape: tuple[int, int], scales: int, orientations: int) -> list[tuple[biofw.Array, biofw.Array]]:
    """A Gabor filter with a round envelope is separable: it is `down @ image @ across`."""
    return [
        (_wave(shape[0], wavelength, np.sin(angle)), _wave(shape[1], wavelength, np.cos(angle)).T.copy())
        for wavelength in 4 * np.sqrt(2) ** np.arange(scales)
        for angle in np.pi * np.arange(orientations) / orientations
    ]


def _wave(size: int, wavelength: float, share: float) -> biofw.Array:
    """The matrix that filters along an axis, which takes `share` of the wave's frequency."""
    reach = round(5 * wavelength)  # far enough that the filter's mean is negligible
    offsets = np.arange(-reach, reach + 1)
    taps = np.exp(-0.5 * (offsets / wavelength) ** 2 + 2j * np.pi * share * offsets / wavelength)
    matrix = np.zeros((size, size), complex)
    rows = np.arange(size)[:, None]
    np.add.at(matrix, (rows, np.clip(rows + offsets, 0, size - 1)), np.tile(taps, (size, 1)))
    return matrix.astype(np.complex64)
