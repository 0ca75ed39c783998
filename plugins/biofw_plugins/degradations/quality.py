"""Degradations that a poor camera or a poor link causes."""

from dataclasses import dataclass
from io import BytesIO
from typing import Annotated, ClassVar

import msgspec
import numpy as np
from PIL import Image

import biofw
from biofw import Array
from biofw_plugins.degradations.scale import Fraction, grey_scale
from biofw_plugins.preprocessors.resize import Resize
from biofw_plugins.regions import as_plane, each_band, size_of
from biofw_plugins.warping import smooth


@dataclass(frozen=True)
class Noise:
    """Degradation: add Gaussian noise.

    The sample's seed fixes the pattern. The result is clipped to black and white, and not rounded.

    sigma: the standard deviation, as a fraction of the grey scale: 0.02 is 5 levels of an 8-bit image.
    """

    sigma: Fraction = 0.04

    strengths: ClassVar = (0.01, 0.02, 0.04, 0.08, 0.16)
    strength_unit: ClassVar = "fraction of the grey scale"
    accepts_holes: ClassVar[bool] = True
    rgb: ClassVar = "either"
    cache: ClassVar[bool] = True

    def preprocess(self, image: Array, context: biofw.Context) -> Array:
        black, white = grey_scale(image)
        pattern = np.random.default_rng(context.seed).standard_normal(image.shape, np.float32)
        noisy: Array = image + self.sigma * (white - black) * pattern
        return noisy.clip(black, white).astype(np.float32)


@dataclass(frozen=True)
class Blur:
    """Degradation: Gaussian blur.

    sigma: the standard deviation, as a fraction of the image's shorter side.
    """

    sigma: Fraction = 0.02

    strengths: ClassVar = (0.005, 0.01, 0.02, 0.04, 0.08)
    strength_unit: ClassVar = "fraction of the shorter side"
    accepts_holes: ClassVar[bool] = True
    rgb: ClassVar = "either"
    cache: ClassVar[bool] = True

    def preprocess(self, image: Array) -> Array:
        return smooth(image, self.sigma * min(size_of(image)))


@dataclass(frozen=True)
class LowResolution:
    """Degradation: shrink the image and enlarge it again.

    pixel: the size of a coarse pixel, as a fraction of the image's shorter side: 0.05 leaves 20 across it.
    """

    pixel: Fraction = 0.05

    strengths: ClassVar = (0.02, 0.03, 0.05, 0.08, 0.125)
    strength_unit: ClassVar = "fraction of the shorter side"
    accepts_holes: ClassVar[bool] = True
    rgb: ClassVar = "either"
    cache: ClassVar[bool] = True

    def preprocess(self, image: Array) -> Array:
        height, width = size_of(image)
        factor = max(self.pixel * min(height, width), 1)
        small = Resize(round(height / factor), round(width / factor)).preprocess(image)
        return Resize(height, width).preprocess(small)


@dataclass(frozen=True)
class Jpeg:
    """Degradation: JPEG compression.

    The image passes through 8 bits, and returns on its own scale.

    compression: 100 minus libjpeg's quality, so that more is worse.
    """

    compression: Annotated[float, msgspec.Meta(ge=0, le=99)] = 80

    strengths: ClassVar = (50, 70, 80, 90, 95)
    strength_unit: ClassVar = "100 minus the JPEG quality"
    accepts_holes: ClassVar[bool] = True
    rgb: ClassVar = "either"
    cache: ClassVar[bool] = True

    def preprocess(self, image: Array) -> Array:
        image = each_band(as_plane, image)
        black, white = grey_scale(image)
        level = (white - black) / 255
        file = BytesIO()
        levels = np.rint(np.nan_to_num((image - black) / level)).astype(np.uint8)
        Image.fromarray(levels).save(file, "JPEG", quality=round(100 - self.compression))
        restored = black + level * np.asarray(Image.open(file, formats=["JPEG"]), np.float32)
        return np.where(np.isnan(image), np.nan, restored)
