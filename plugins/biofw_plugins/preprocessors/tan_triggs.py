from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np
from msgspec import Meta

import biofw
from biofw_plugins.filters import Sigma, band_pass, check_band, compress

_LEAST_SCALE = 1e-30
"""A nearly flat image's contrast underflows. At this scale, all its detail is cut off at tau already."""


@dataclass(frozen=True)
class TanTriggs:
    """Tan and Triggs' lighting normalisation.

    Gamma correction, a difference of Gaussians, two rounds of contrast equalisation and a tanh. The image
    keeps its shape, with values between -tau and tau, and its gain does not matter. Tan and Triggs, "Enhanced
    local texture feature sets for face recognition under difficult lighting conditions", 2010.

    gamma: the power to raise the grey levels to; 0 takes log(1 + x).
    inner: the narrower Gaussian's deviation, in pixels.
    outer: the wider Gaussian's deviation.
    alpha: the exponent of the means that measure contrast; a small one discounts highlights.
    tau: the size at which values are cut off.
    """

    gamma: Annotated[float, Meta(ge=0, le=1)] = 0.2
    inner: Sigma = 1.0
    outer: Sigma = 2.0
    alpha: Annotated[float, Meta(ge=0.01, le=2)] = 0.1
    tau: Annotated[float, Meta(gt=0, le=1e6)] = 10.0

    cache: ClassVar[bool] = True

    def __post_init__(self) -> None:
        check_band(self.inner, self.outer)

    def preprocess(self, image: biofw.Array) -> biofw.Array:
        band = band_pass(compress(image, self.gamma), self.inner, self.outer)
        powers = np.abs(band) ** self.alpha
        first = float(powers.mean())
        if first == 0:
            return band
        # Both rounds rescale the whole image, so one set of powers serves the two.
        second = float(np.minimum(powers / first, self.tau**self.alpha).mean())
        band /= max(self.tau * (first * second) ** (1 / self.alpha), _LEAST_SCALE)
        return np.asarray(self.tau * np.tanh(band))
