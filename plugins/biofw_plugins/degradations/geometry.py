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
from biofw_plugins.regions import size_of
from biofw_plugins.warping import warp


@dataclass(frozen=True)
class Shift:
    """Degradation: move the image in a random direction.

    The sample's seed picks the direction. The edge is replicated. Landmarks in the manifest do not move.

    distance: as a fraction of the image's shorter side.
    """

    distance: Fraction = 0.04

    strengths: ClassVar = (0.01, 0.02, 0.04, 0.08, 0.16)
    strength_unit: ClassVar = "fraction of the shorter side"
    accepts_holes: ClassVar[bool] = True
    rgb: ClassVar = "either"
    cache: ClassVar[bool] = True

    def preprocess(self, image: Array, context: biofw.Context) -> Array:
        size = size_of(image)
        direction = np.random.default_rng(context.seed).uniform(0, math.tau)
        return warp(image, size, 1, cmath.rect(self.distance * min(size), direction))


@dataclass(frozen=True)
class Rotation:
    """Degradation: turn the image about its centre.

    The sample's seed picks the direction. The edge is replicated. Landmarks in the manifest do not move.

    degrees: the size of the turn.
    """

    degrees: Annotated[float, msgspec.Meta(ge=0, le=180)] = 10

    strengths: ClassVar = (2, 5, 10, 15, 25)
    strength_unit: ClassVar = "degrees"
    accepts_holes: ClassVar[bool] = True
    rgb: ClassVar = "either"
    cache: ClassVar[bool] = True

    def preprocess(self, image: Array, context: biofw.Context) -> Array:
        size = size_of(image)
        sign = 1 if np.random.default_rng(context.seed).random() < 0.5 else -1
        turn = cmath.rect(1, sign * math.radians(self.degrees))
        centre = complex(size[1] - 1, size[0] - 1) / 2
        return warp(image, size, turn, centre - turn * centre)


@dataclass(frozen=True)
class Occlusion:
    """Degradation: hide a square at a random place.

    The square is black and lies within the image; one too wide for that becomes a band of the same area.
    The sample's seed picks the place, where a larger square covers every smaller one.

    area: the fraction of the image that is hidden.
    """

    area: Fraction = 0.2

    strengths: ClassVar = (0.05, 0.1, 0.2, 0.3, 0.5)
    strength_unit: ClassVar = "fraction of the image"
    accepts_holes: ClassVar[bool] = True
    rgb: ClassVar = "either"
    cache: ClassVar[bool] = True

    def preprocess(self, image: Array, context: biofw.Context) -> Array:
        size, hidden = size_of(image), image.astype(np.float32)
        pixels = self.area * math.prod(size)
        side = max(math.sqrt(pixels), pixels / min(size))
        height, width = np.minimum(round(side), size)
        down, across = np.random.default_rng(context.seed).random(2)
        top, left = int(down * (size[0] - height + 1)), int(across * (size[1] - width + 1))
        hidden[top : top + height, left : left + width] = grey_scale(hidden)[0]
        return hidden
