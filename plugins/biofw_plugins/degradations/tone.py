"""Degradations of the grey levels."""

from dataclasses import dataclass
from typing import Annotated, ClassVar

import msgspec
import numpy as np

import biofw
from biofw import Array
from biofw_plugins.degradations.scale import grey_scale
from biofw_plugins.regions import each_band, size_of


@dataclass(frozen=True)
class Gamma:
    """Degradation: bend the grey scale.

    Black and white stay, and the levels between keep their order, so whole-pixel LBP does not change.

    exponent: above 1 darkens, and below 1 brightens.
    """

    exponent: Annotated[float, msgspec.Meta(ge=0.05, le=16)] = 2

    strengths: ClassVar = (1.5, 2, 3, 4, 6)
    accepts_holes: ClassVar[bool] = True
    rgb: ClassVar = "either"
    cache: ClassVar[bool] = True

    def preprocess(self, image: Array) -> Array:
        black, white = grey_scale(image)
        levels: Array = ((image.astype(np.float64) - black) / (white - black)) ** self.exponent
        return (black + (white - black) * levels).astype(np.float32)


@dataclass(frozen=True)
class SideLight:
    """Degradation: darken the image towards one side.

    The light falls off by a constant factor from column to column. The sample's seed picks the dark side.

    stops: how many times the light halves from one edge to the other.
    """

    stops: Annotated[float, msgspec.Meta(ge=0, le=32)] = 2

    strengths: ClassVar = (1, 2, 3, 5, 8)
    strength_unit: ClassVar = "stops"
    accepts_holes: ClassVar[bool] = True
    rgb: ClassVar = "either"
    cache: ClassVar[bool] = True

    def preprocess(self, image: Array, context: biofw.Context) -> Array:
        light = np.exp2(np.linspace(0, -self.stops, size_of(image)[1]))
        black, _ = grey_scale(image)
        if np.random.default_rng(context.seed).random() < 0.5:
            light = light[::-1]
        return each_band(lambda band: black + (band - black) * light, image).astype(np.float32)
