from dataclasses import dataclass
from functools import cache
from typing import Annotated, ClassVar

import numpy as np
from msgspec import Meta

import biofw
from biofw_plugins.extractors.histogram import Histogram
from biofw_plugins.regions import Size, as_plane


@dataclass(frozen=True)
class Lpq:
    """Local phase quantisation histograms.

    A grey image to (rows, columns, 256). A pixel's code holds the signs of the real and imaginary parts of
    its window's four lowest Fourier coefficients; the edge is replicated. Gain and offset do not matter, and
    a small symmetric blur matters little. Ojansivu and Heikkilä, "Blur insensitive texture classification
    using local phase quantization", 2008.

    window: the window's side, an odd number of pixels.
    rho: the correlation of adjacent pixels, by which the parts are decorrelated first; 0 leaves that out.
    grid, block: as in `lbp_histogram`.
    """

    window: Annotated[int, Meta(ge=3, le=31)] = 7
    rho: Annotated[float, Meta(ge=0, lt=1)] = 0.9
    grid: Size = (8, 8)
    block: Size | None = None

    cache: ClassVar[bool] = True

    def __post_init__(self) -> None:
        if self.window % 2 == 0:
            raise biofw.InputError(f"window must be odd, but got {self.window}.")

    def extract(self, image: biofw.Array) -> biofw.Array:
        padded = np.pad(as_plane(image).astype(np.float32), self.window // 2, mode="edge")
        return Histogram(256, self.grid, self.block).extract(_signs(padded, _filters(self.window, self.rho)))


@cache
def _filters(window: int, rho: float) -> biofw.Array:
    """(8, window, window), each summing to 0."""
    y, x = np.indices((window, window)).reshape(2, -1) - window // 2
    waves = np.exp(-2j * np.pi / window * np.stack([x, y, x + y, x - y]))
    filters = np.concatenate([waves.real, waves.imag])
    if rho:
        # Symmetry gives equal eigenvalues. Slightly unequal gains keep rounding from choosing their axes.
        filters *= 1 + 1e-6 * np.arange(8)[:, None]
        pixel_covariance = rho ** np.hypot(y - y[:, None], x - x[:, None])
        _, axes = np.linalg.eigh(filters @ pixel_covariance @ filters.T)
        filters = axes.T @ filters
    return np.ascontiguousarray(filters.reshape(8, window, window), np.float32)


@biofw.kernel(fastmath={"contract"})
def _signs(padded: biofw.Array, filters: biofw.Array) -> biofw.Array:
    """Pixels count from the window's centre, so that a flat window gives exact zeros."""
    window, stride = filters.shape[1], padded.shape[1]
    height, width = len(padded) - window + 1, stride - window + 1
    pixels, count = padded.reshape(-1), (height - 1) * stride + width
    centres = pixels[window // 2 * (stride + 1) :]
    codes = np.zeros((height, stride), np.int32)
    flat_codes = codes.reshape(-1)
    for bit in range(8):
        response = np.zeros(count, np.float32)
        for y in range(window):
            for x in range(window):
                weight, neighbours = filters[bit, y, x], pixels[y * stride + x :]
                for index in range(count):
                    response[index] += weight * (neighbours[index] - centres[index])
        for index in range(count):
            flat_codes[index] |= (response[index] >= 0) << bit
    return codes[:, :width]
