"""Where a face's five landmarks lie in a crop, and the crop that puts them there.

Points are complex, as in `warping`: the eyes, the nose and the mouth's corners, the picture's left first.
"""

from dataclasses import dataclass
from typing import Annotated, Literal, NamedTuple

import msgspec
import numpy as np

from biofw import Array
from biofw_plugins.regions import size_of
from biofw_plugins.warping import warp

Preset = Literal["classic", "arcface"]
EyeDistance = Annotated[float, msgspec.Meta(ge=0.01, lt=1)]
EyeLevel = Annotated[float, msgspec.Meta(gt=0, lt=1)]

EYE_DISTANCE, EYE_LEVEL = 0.46, 0.3
ARCFACE_SIDE = 112
_ARCFACE = np.array(
    [38.2946 + 51.6963j, 73.5318 + 51.5014j, 56.0252 + 71.7366j, 41.5493 + 92.3655j, 70.7299 + 92.2041j]
)
_MEAN_FACE = np.array([-0.5, 0.5, 0.57j, -0.41 + 1.15j, 0.41 + 1.15j])  # in eye distances, from their middle


class Fit(NamedTuple):
    """The crop's pixel at p shows the picture at `turn * p + shift`."""

    error: float
    turn: complex
    shift: complex


@dataclass(frozen=True)
class FaceCrop:
    """The size of a crop, and how a face lies in it. The eyes' fractions apply to the classic preset."""

    preset: Preset
    height: int
    width: int
    eye_distance: float = EYE_DISTANCE
    eye_level: float = EYE_LEVEL

    def __post_init__(self) -> None:
        if self.preset == "arcface" and (self.eye_distance, self.eye_level) != (EYE_DISTANCE, EYE_LEVEL):
            raise ValueError('the preset "arcface" fixes the eyes. To move them, give preset="classic".')

    def fit(self, points: Array) -> Fit:
        """Return the similarity transform between two eyes, or five landmarks, and their places."""
        middle = (self.width - 1) / 2
        if self.preset == "classic":
            eyes = complex(middle, self.eye_level * self.height - 0.5)
            return _least_squares(eyes + self.eye_distance * self.width * _MEAN_FACE[: len(points)], points)
        centred = _ARCFACE[: len(points)] - (ARCFACE_SIDE - 1) / 2 * (1 + 1j)
        places = centred * self.height / ARCFACE_SIDE + complex(middle, (self.height - 1) / 2)
        error, turn, shift = _least_squares(points, places)  # ArcFace's errors are those in the crop
        return Fit(error, 1 / turn, -shift / turn)

    def cut(self, image: Array, fit: Fit) -> Array:
        """Return the crop. Beyond the picture, ArcFace's is black, and the classic one repeats the edge."""
        crop = warp(image, (self.height, self.width), fit.turn, fit.shift)
        if self.preset == "arcface":
            shown = fit.turn * (np.arange(self.width) + 1j * np.arange(self.height)[:, None]) + fit.shift
            height, width = size_of(image)
            crop[(abs(2 * shown.real + 1 - width) > width) | (abs(2 * shown.imag + 1 - height) > height)] = 0
        return crop


def _least_squares(source: Array, target: Array) -> Fit:
    centred = source - source.mean()
    turn = complex(np.vdot(centred, target) / np.vdot(centred, centred))
    shift = complex(target.mean() - turn * source.mean())
    return Fit(float(np.linalg.norm(turn * source + shift - target)), turn, shift)
