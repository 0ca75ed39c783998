"""Harmonic interpolation of the holes in a range image."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

import biofw
from biofw import Array

_MOST_UNKNOWNS = 20_000


@dataclass(frozen=True)
class FillHoles:
    """Fill the holes of a range image from their surroundings.

    (height, width) with NaN holes to the same shape without. Each hole becomes the smoothest surface that
    meets its rim (Laplace's equation), so no new peak appears. An enclosed hole in a plane is restored; one
    that reaches the image's border, as a scan's background does, levels off towards it. Measured pixels never
    change, and an image with none is a failure to acquire. Use it after `remove_spikes`, and before any
    resampling.
    """

    accepts_holes: ClassVar[bool] = True
    cache: ClassVar[bool] = True

    def preprocess(self, image: Array) -> Array:
        holes = np.isnan(image)
        if not holes.any():
            return image
        if image.ndim != 2:
            raise biofw.InputError(f"A range image has two dimensions, not the shape {image.shape}.")
        if holes.all():
            raise biofw.AcquisitionError("The range image is all holes.")
        return _fill(image.astype(np.float64)).astype(np.float32)


def _fill(depth: Array) -> Array:
    """Solves at full resolution near the rims, and at half of it deep inside wide holes."""
    from scipy.ndimage import binary_erosion

    holes = np.isnan(depth)
    if holes.sum() > _MOST_UNKNOWNS:
        inner = binary_erosion(holes, iterations=3, border_value=1)
        if inner.any():
            rows, columns = np.nonzero(inner)
            depth[inner] = _interpolate(_fill(_halve(depth)), rows, columns)
            holes &= ~inner
    if holes.any():
        depth[holes] = _solve_laplace(depth, holes)
    return depth


def _halve(depth: Array) -> Array:
    height, width = depth.shape
    padded = np.pad(depth, ((0, height % 2), (0, width % 2)), mode="edge")
    blocks = padded.reshape(len(padded) // 2, 2, -1, 2)
    with np.errstate(invalid="ignore"):  # a block of four holes stays a hole
        means: Array = np.nansum(blocks, axis=(1, 3)) / (~np.isnan(blocks)).sum(axis=(1, 3))
    return means


def _interpolate(halved: Array, rows: Array, columns: Array) -> Array:
    from scipy.ndimage import map_coordinates

    values: Array = map_coordinates(halved, [(rows - 0.5) / 2, (columns - 0.5) / 2], order=1, mode="nearest")
    return values


def _solve_laplace(depth: Array, holes: Array) -> Array:
    """The values that make each hole pixel the mean of its neighbours within the image."""
    from scipy.sparse import csc_array
    from scipy.sparse.linalg import spsolve

    rows, columns = np.nonzero(holes)
    unknowns = np.arange(len(rows))
    number = np.full(depth.shape, -1)
    number[holes] = unknowns
    # A step off the image lands on the pixel itself, and so cancels one of the diagonal's four.
    near_rows = (rows + np.array([[-1], [1], [0], [0]])).clip(0, depth.shape[0] - 1)
    near_columns = (columns + np.array([[0], [0], [-1], [1]])).clip(0, depth.shape[1] - 1)
    neighbours = number[near_rows, near_columns]
    is_unknown = neighbours >= 0
    weights = np.concatenate([np.full(len(rows), 4.0), np.full(is_unknown.sum(), -1.0)])
    equations = np.concatenate([unknowns, np.nonzero(is_unknown)[1]])
    laplacian = csc_array((weights, (equations, np.concatenate([unknowns, neighbours[is_unknown]]))))
    rim = np.where(is_unknown, 0, depth[near_rows, near_columns]).sum(axis=0)
    values: Array = spsolve(laplacian, rim, permc_spec="MMD_AT_PLUS_A")
    return values
