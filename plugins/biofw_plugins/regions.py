"""Divides an image into equal regions, and counts the codes in each."""

from collections.abc import Callable
from functools import lru_cache
from typing import Annotated, NamedTuple

import msgspec
import numpy as np

import biofw
from biofw import Array

MAX_FEATURES = 2**22
"""Values in one sample's histograms: 16 MB, nearly all of them zeros."""

Count = Annotated[int, msgspec.Meta(ge=1)]
Size = Count | tuple[Count, Count]
"""(rows, columns), or one number for both."""


class Regions(NamedTuple):
    """`rows` x `columns` blocks of `height` x `width` pixels, the first at (`top`, `left`)."""

    rows: int
    columns: int
    height: int
    width: int
    top: int
    left: int


def as_pair(size: Size) -> tuple[int, int]:
    return size if isinstance(size, tuple) else (size, size)


def as_plane(image: Array) -> Array:
    """A grey image in the form that kernels take: contiguous, and float32 unless that would round it."""
    if image.ndim != 2 or not image.size:
        planes = " If the arrays are colour pictures, declare their white with --white." * (image.ndim == 3)
        raise biofw.InputError(f"Expected a grey image (height, width), but got shape {image.shape}.{planes}")
    if image.dtype == np.float32:
        return np.ascontiguousarray(image)
    if image.dtype.kind in "iu" and image.itemsize > 2 and image.min() >= -(2**24) and image.max() <= 2**24:
        return np.ascontiguousarray(image, np.float32)
    return np.ascontiguousarray(image, np.float32 if np.can_cast(image.dtype, np.float32) else np.float64)


def size_of(image: Array) -> tuple[int, int]:
    """The height and width of a grey or colour image."""
    height, width = (image if image.shape[2:] == (3,) and image.size else as_plane(image)).shape[:2]
    return height, width


def each_band(change: Callable[[Array], Array], image: Array) -> Array:
    """Apply a function of a grey image to one, or to each band of a colour image."""
    if image.shape[2:] != (3,):
        return change(as_plane(image))
    return np.stack([change(as_plane(image[..., band])) for band in range(3)], axis=2)


@lru_cache(maxsize=256)
def divide(shape: tuple[int, int], grid: Size = (8, 8), block: Size | None = None) -> Regions:
    """As many blocks as fit, or else a grid of equal ones, centred. Pixels left over are dropped."""
    down, across = as_pair(grid if block is None else block)
    fitted = shape[0] // down, shape[1] // across
    if 0 in fitted:
        wanted = f"a grid of {down}x{across}" if block is None else f"a block of {down}x{across}"
        raise biofw.InputError(f"An image of {shape[0]}x{shape[1]} pixels is too small for {wanted}.")
    rows, columns, height, width = (down, across, *fitted) if block is None else (*fitted, down, across)
    top, left = (shape[0] - rows * height) // 2, (shape[1] - columns * width) // 2
    return Regions(rows, columns, height, width, top, left)


def region_histograms(codes: Array, labels: Array, bins: int, regions: Regions) -> Array:
    """(rows, columns, bins) float32: the share of each region's pixels whose `labels[code]` is each bin.

    `codes` is int32. The caller makes sure that each indexes `labels`, and that each label is below `bins`.
    """
    if regions.rows * regions.columns * bins > MAX_FEATURES:
        raise biofw.InputError(
            f"{regions.rows}x{regions.columns} regions of {bins:,} bins are more than {MAX_FEATURES:,} "
            "values for each sample. Use fewer bins or fewer regions."
        )
    shares = np.empty((regions.rows, regions.columns, bins), np.float32)
    counts = np.zeros(regions.columns * bins, np.int32)
    _count(codes, labels, regions.height, regions.width, regions.top, regions.left, counts, shares)
    return shares


@biofw.kernel()
def _count(
    codes: Array, labels: Array, height: int, width: int, top: int, left: int, counts: Array, shares: Array
) -> None:
    rows, columns, bins = shares.shape
    for row in range(rows):
        for y in range(top + row * height, top + (row + 1) * height):
            for x in range(left, left + width):
                # Neighbours often share a bin. Visiting the regions in turn keeps their increments apart.
                for column in range(columns):
                    code = codes[np.uintp(y), np.uintp(x + column * width)]
                    counts[np.uintp(column * bins + labels[np.uint32(code)])] += 1
        for index in range(len(counts)):
            shares.flat[row * len(counts) + index] = np.float32(counts[index]) / np.float32(height * width)
            counts[index] = 0
