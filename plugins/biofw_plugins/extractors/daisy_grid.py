"""DAISY descriptors, smoothed only where the grid needs them."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import ClassVar

import numpy as np
from scipy.ndimage import gaussian_filter1d

import biofw
from biofw_plugins.regions import Count, as_plane


@dataclass(frozen=True)
class DaisyGrid:
    """DAISY descriptors on a regular grid.

    A descriptor holds histograms of smoothed gradient orientations, at its centre and on rings around it, and
    sums to 1. The result is (rows, columns, (rings * histograms + 1) * orientations). Gain and offset do not
    matter. The values and the defaults are those of `skimage.feature.daisy`. Tola, Lepetit and Fua, "DAISY:
    an efficient dense descriptor applied to wide-baseline stereo", 2010.

    step: between descriptors, in pixels.
    radius: of the outermost ring, in pixels. No descriptor is centred nearer than this to the image's edge.
    rings: the number of rings.
    histograms: the number on each ring.
    orientations: the number of bins from 0 to 360 degrees.
    """

    step: Count = 4
    radius: Count = 15
    rings: Count = 3
    histograms: Count = 8
    orientations: Count = 8

    cache: ClassVar[bool] = True

    def extract(self, image: biofw.Array) -> biofw.Array:
        plane, side = as_plane(image), 2 * self.radius + 1
        if min(plane.shape) < side:
            raise biofw.InputError(f"An image of shape {plane.shape} cannot hold a ring {side} pixels wide.")
        votes, found = self._votes(plane), []
        for ring in range(self.rings + 1):
            down, rows = _smoothing(self, ring, plane.shape[0], math.sin)
            across, columns = _smoothing(self, ring, plane.shape[1], math.cos)
            smoothed = down @ votes @ across.T
            found += [smoothed[:, some][:, :, others] for some, others in zip(rows, columns, strict=True)]
        descriptors = np.concatenate(found).transpose(1, 2, 0) + np.float32(1e-10)  # a flat area is uniform
        return np.ascontiguousarray(descriptors / descriptors.sum(axis=2, keepdims=True))

    def _votes(self, plane: biofw.Array) -> biofw.Array:
        """Each gradient's length, shared among the orientations by a von Mises weight: (bins, *shape)."""
        down, across = np.diff(plane, axis=0, append=plane[-1:]), np.diff(plane, axis=1, append=plane[:, -1:])
        bins = np.linspace(-np.pi, np.pi, self.orientations, endpoint=False, dtype=np.float32)[:, None, None]
        nearness = np.cos(np.arctan2(down, across, dtype=np.float32) - bins)
        return np.asarray(
            np.hypot(down, across, dtype=np.float32) * np.exp(self.orientations / np.pi * nearness)
        )


@lru_cache(maxsize=32)
def _smoothing(
    grid: DaisyGrid, ring: int, size: int, along: Callable[[float], float]
) -> tuple[biofw.Array, biofw.Array]:
    """The matrix that smooths along an axis where a ring needs it, and the rows of it for each histogram.

    Ring 0 is the centre, which is smoothed as ring 1 is. The edge is mirrored.
    """
    angles = [2 * math.pi * place / grid.histograms for place in range(grid.histograms if ring else 1)]
    shifts = np.array([round(grid.radius * ring / grid.rings * along(angle)) for angle in angles])
    wanted = shifts[:, None] + np.arange(grid.radius, size - grid.radius, grid.step)
    places, rows = np.unique(wanted.ravel(), return_inverse=True)
    spikes = (np.arange(size) == places[:, None]).astype(np.float32)
    sigma = grid.radius * max(ring, 1) / (2 * grid.rings)
    return gaussian_filter1d(spikes, sigma, mode="reflect"), rows.reshape(wanted.shape)
