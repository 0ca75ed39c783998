from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np
from msgspec import Meta

import biofw
from biofw_plugins.filters import Sigma, band_pass, check_band, compress, gaussian


@dataclass(frozen=True)
class LocalContrast:
    """Band-pass filter, divided by the local contrast.

    A difference of Gaussians is divided by its own root mean square in a Gaussian window, so that detail in
    shadow counts as much as detail in light. The image keeps its shape, and its gain does not matter; with
    gamma=1, nor does its offset.

    inner: the narrower Gaussian's deviation, in pixels.
    outer: the wider Gaussian's deviation.
    window: the deviation of the window in which contrast is measured.
    floor: added to each local contrast, as a share of their mean, so that flat regions stay flat.
    gamma: the power to raise the grey levels to first; 0 takes log(1 + x).
    """

    inner: Sigma = 0.5
    outer: Sigma = 2.0
    window: Sigma = 3.0
    floor: Annotated[float, Meta(ge=1e-6)] = 0.1
    gamma: Annotated[float, Meta(ge=0, le=1)] = 1.0

    cache: ClassVar[bool] = True

    def __post_init__(self) -> None:
        check_band(self.inner, self.outer)

    def preprocess(self, image: biofw.Array) -> biofw.Array:
        band = band_pass(compress(image, self.gamma), self.inner, self.outer)
        contrast = np.sqrt(gaussian(band * band, self.window))
        floor = self.floor * float(contrast.mean())
        return np.asarray(band / (contrast + floor)) if floor else band
