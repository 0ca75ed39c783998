from dataclasses import dataclass
from typing import ClassVar

import numpy as np

import biofw
from biofw_plugins.filters import Sigma, gaussian_gradients


@dataclass(frozen=True)
class Gradientfaces:
    """Gradient directions, which lighting changes little.

    The image is filtered with the derivatives of a Gaussian, and each pixel becomes the angle of its
    gradient, from 0 (brighter to the right) through pi / 2 (brighter below) to 2 pi; a flat place gives 0.
    Gain and offset do not matter. Zhang, Tang, Fang, Shang and Liu, "Face recognition under varying
    illumination using Gradientfaces", 2009, who match with `l1`.

    sigma: the deviation of the Gaussian, in pixels.
    """

    sigma: Sigma = 0.75

    cache: ClassVar[bool] = True

    def preprocess(self, image: biofw.Array) -> biofw.Array:
        angles: biofw.Array = np.arctan2(*gaussian_gradients(image - np.float64(image.min()), self.sigma))
        return np.where(angles < 0, angles + np.float32(2 * np.pi), angles)
