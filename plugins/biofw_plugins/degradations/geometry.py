"""Degradations that a careless crop or an obstacle causes."""

import cmath
import math
from dataclasses import dataclass
from typing import Annotated, ClassVar

import msgspec
import numpy as np

import biofw
from biofw import Array
from biofw_plugins.degradations.scale import Fraction, grey_scale
from biofw_plugins.regions import as_plane
from biofw_plugins.warping import warp


@dataclass(frozen=True)
class Shift:
    """Degradation: move the image in a random direction.

    The sample's seed picks the direction. The edge is replicated. Landmarks in the manifest do not move.

    distance: as a fraction of the image's shorter side.
    """

    distance: Fraction = 0.04

    strengths: ClassVar = (0.01, 0.02, 0.04, 0.08, 0.16)
    accepts_holes: ClassVar[bool] = True
    cache: ClassVar[bool] = True

    def preprocess(self, image: Array, context: biofw.Context) -> Array:
        plane = as_plane(image)
        direction = np.random.default_rng(context.seed).uniform(0, math.tau)
        return warp(plane, plane.shape, 1, cmath.rect(self.distance * min(plane.shape), direction))


@dataclass(frozen=True)
class Rotation:
    """Degradation: turn the image about its centre.

    The sample's seed picks the direction. The edge is replicated. Landmarks in the manifest do not move.

    degrees: the size of the turn.
    """

    degrees: Annotated[float, msgspec.Meta(ge=0, le=180)] = 10

    strengths: ClassVar = (2, 5, 10, 15, 25)
    accepts_holes: ClassVar[bool] = True
    cache: ClassVar[bool] = True

    def preprocess(self, image: Array, context: biofw.Context) -> Array:
        plane = as_plane(image)
        sign = 1 if np.random.default_rng(context.seed).random() < 0.5 else -1
        turn = cmath.rect(1, sign * math.radians(self.degrees))
        centre = complex(plane.shape[1] - 1, plane.shape[0] - 1) / 2
        return warp(plane, plane.shape, turn, centre - turn * centre)


@dataclass(frozen=True)
class Occlusion:
    """Degradation: hide a square at a random place.

    The square is black and lies within the image; one too wide for that becomes a band of the same area.
    The sample's seed picks the place, where a larger square covers every smaller one.

    area: the fraction of the image that is hidden.
    """

    area: Fraction = 0.2

    strengths: ClassVar = (0.05, 0.1, 0.2, 0.3, 0.5)
    accepts_holes: ClassVar[bool] = True
    cache: ClassVar[bool] = True

    def preprocess(self, image: Array, context: biofw.Context) -> Array:
        plane = as_plane(image).astype(np.float32)
        pixels = self.area * plane.size
        side = max(math.sqrt(pixels), pixels / min(plane.shape))
        height, width = np.minimum(round(side), plane.shape)
        down, across = np.random.default_rng(context.seed).random(2)
        top, left = int(down * (plane.shape[0] - height + 1)), int(across * (plane.shape[1] - width + 1))
        plane[top : top + height, left : left + width] = grey_scale(plane)[0]
        return plane
