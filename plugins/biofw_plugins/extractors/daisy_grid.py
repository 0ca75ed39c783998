"""DAISY descriptors, from scikit-image."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from skimage.feature import daisy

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
        descriptors = daisy(plane, self.step, self.radius, self.rings, self.histograms, self.orientations)
        return np.ascontiguousarray(descriptors, np.float32)
