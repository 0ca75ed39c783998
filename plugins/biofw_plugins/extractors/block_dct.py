from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated, ClassVar

import msgspec
import numpy as np

import biofw
from biofw import Array
from biofw_plugins.regions import Count, Size, as_pair, as_plane, divide

_ROUNDING = 2.0**-48  # coefficients below this share of a block's absolute sum are float64's noise


@dataclass(frozen=True)
class BlockDct:
    """The first zig-zag DCT coefficients of each block.

    (height, width) to (rows, columns, keep), by the orthonormal DCT-II in JPEG's zig-zag order. Blocks are
    centred, and pixels left over at the edges are dropped. With the defaults, the features are invariant to
    each block's gain and offset, and a flat block gives zeros.

    block: the size of a block in pixels: one number, or (height, width).
    keep: how many coefficients to keep.
    skip: how many to drop before those. The first is the block's mean level (DC).
    normalize: whether to scale each block's coefficients to unit length.

    Ekenel and Stiefelhagen, "Local appearance-based face recognition using discrete cosine transform", 2005.
    """

    block: Size = 8
    keep: Count = 5
    skip: Annotated[int, msgspec.Meta(ge=0)] = 1
    normalize: bool = True

    cache: ClassVar[bool] = True

    def __post_init__(self) -> None:
        height, width = as_pair(self.block)
        if self.skip + self.keep > height * width:
            raise biofw.InputError(
                f"A block of {height}x{width} has {height * width} coefficients, too few to skip "
                f"{self.skip} and keep {self.keep}."
            )

    def extract(self, image: Array) -> Array:
        plane = as_plane(image)
        rows, columns, height, width, top, left = divide(plane.shape, block=self.block)
        down, across, vertical = _bases(height, width, self.skip, self.keep)
        features = np.empty((rows, columns, self.keep), np.float32)
        lines = np.empty((len(down) + 1, columns * width))
        _transform(plane, top, left, down, across, vertical, self.normalize, lines, features)
        return features


def _cosines(size: int, frequencies: Array) -> Array:
    waves = np.cos(np.pi / size * np.outer(frequencies, np.arange(size) + 0.5))
    return np.asarray(waves / np.linalg.norm(waves, axis=1, keepdims=True))


@lru_cache(maxsize=64)
def _bases(height: int, width: int, skip: int, keep: int) -> tuple[Array, Array, Array]:
    """The vertical waves in use, and each coefficient's horizontal wave and index among the vertical."""
    u, v = np.divmod(np.arange(height * width), width)
    zigzag = np.lexsort((np.where((u + v) % 2, u, v), u + v))[skip : skip + keep]
    used, vertical = np.unique(u[zigzag], return_inverse=True)
    return _cosines(height, used), _cosines(width, v[zigzag]), vertical


@biofw.kernel(fastmath={"contract"})
def _transform(
    image: Array,
    top: int,
    left: int,
    down: Array,
    across: Array,
    vertical: Array,
    normalize: bool,
    lines: Array,
    features: Array,
) -> None:
    rows, columns, keep = features.shape
    waves, height = down.shape
    width = across.shape[1]
    values = np.empty(keep)
    for row in range(rows):
        lines[:] = 0
        for y in range(height):
            source = np.uintp(top + row * height + y)
            for x in range(columns * width):
                lines[waves, x] += abs(image[source, np.uintp(left + x)])
            for wave in range(waves):
                weight = down[wave, y]
                for x in range(columns * width):
                    lines[wave, x] += weight * image[source, np.uintp(left + x)]
        for column in range(columns):
            size = energy = 0.0
            for x in range(width):
                size += lines[waves, np.uintp(column * width + x)]
            for k in range(keep):
                value = 0.0
                for x in range(width):
                    value += across[k, x] * lines[np.uintp(vertical[k]), np.uintp(column * width + x)]
                values[k] = value
                energy += value * value
            length = np.sqrt(energy)
            scale = 0.0 if length <= _ROUNDING * size else 1 / length if normalize else 1.0
            for k in range(keep):
                features[row, column, k] = values[k] * scale
