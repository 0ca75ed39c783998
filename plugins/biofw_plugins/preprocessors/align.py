"""Geometric normalisation by landmarks."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

import biofw
from biofw import Array
from biofw_plugins.face_crops import (
    ARCFACE_SIDE,
    EYE_DISTANCE,
    EYE_LEVEL,
    EyeDistance,
    EyeLevel,
    FaceCrop,
    Preset,
)
from biofw_plugins.preprocessors.resize import Side
from biofw_plugins.regions import size_of

_EYES = ("left_eye", "right_eye")
_OTHERS = ("nose", "left_mouth", "right_mouth")
_COLUMNS = {f"{name}{axis}".replace("_", ""): f"{name}_{axis}" for name in _EYES + _OTHERS for axis in "xy"}
_LEFT_RIGHT_READINGS = ([0, 1, 2, 3, 4], [1, 0, 2, 4, 3], [1, 0, 2, 3, 4], [0, 1, 2, 4, 3])
_NO_VALUE = re.compile(r"#.*|<?n/?a>?|none|null|-*", re.IGNORECASE)  # a spreadsheet's errors begin with #
_STEEPEST_EYES = math.radians(60)
_NEAREST_EYES = 2


@dataclass(frozen=True)
class Align:
    """Crop by two eyes or five landmarks from the manifest.

    Any grey, colour or range image to (height, width) float32, by the similarity transform that best takes
    the landmarks to fixed places. It depends on them alone, so a sample's registered channels stay
    registered. Shrinking is anti-aliased, holes carry no weight, and the image's edge is replicated.

    The columns are left_eye_x, left_eye_y, right_eye_x and right_eye_y, and optionally the same for nose,
    left_mouth and right_mouth, in pixels of the upright image from the centre of its top left pixel. Left is
    the picture's left, but the subject's own left gives the same crop. With eyes alone the face is taken to
    be within 60 degrees of upright; with five landmarks it may lie any way. A row whose eyes are missing or
    outside the image is a failure to acquire.

    height, width: of the result, in pixels: by default 64, or 112 for ArcFace.
    eye_distance: between the eyes, as a fraction of the width.
    eye_level: of the eyes below the top, as a fraction of the height.
    eyes_only: ignore the other three landmarks.
    preset: "classic" is a tight crop by the two fractions above. "arcface" is the one that ArcFace-style
        networks were trained on, scaled to the height, and black beyond the image's edge.
    """

    height: Side | None = None
    width: Side | None = None
    eye_distance: EyeDistance = EYE_DISTANCE
    eye_level: EyeLevel = EYE_LEVEL
    eyes_only: bool = False
    preset: Preset = "classic"

    accepts_holes: ClassVar[bool] = True
    rgb: ClassVar = "either"
    cache: ClassVar[bool] = True

    def __post_init__(self) -> None:
        crop = self._crop()
        vars(self).update(height=crop.height, width=crop.width)  # so that one crop has one line

    def preprocess(self, image: Array, context: biofw.Context) -> Array:
        points = self._landmarks(context.metadata)
        _check_places(points, size_of(image))
        crop = self._crop()
        readings = [_upright(points)] if len(points) == 2 else points[list(_LEFT_RIGHT_READINGS)]
        return crop.cut(image, min(map(crop.fit, readings), key=lambda fit: fit.error))

    def _crop(self) -> FaceCrop:
        height = self.height or (ARCFACE_SIDE if self.preset == "arcface" else 64)
        width = self.width or (height if self.preset == "arcface" else 64)
        return FaceCrop(self.preset, height, width, self.eye_distance, self.eye_level)

    def _landmarks(self, metadata: Mapping[str, str]) -> Array:
        # Underscores do not count, as in any column's name: `lefteye_x` is `left_eye_x`.
        metadata = {_COLUMNS.get(key.replace("_", ""), key): cell for key, cell in metadata.items()}
        if absent := [f"{eye}_{axis}" for eye in _EYES for axis in "xy" if f"{eye}_{axis}" not in metadata]:
            raise biofw.InputError(f"The manifest lacks the landmark columns {', '.join(absent)}.")
        names = _EYES if self.eyes_only else _EYES + _OTHERS
        points = np.array(
            [complex(*(_number(metadata, f"{name}_{axis}") for axis in "xy")) for name in names]
        )
        given = np.isfinite(points) & (points != 0) & (points != -1 - 1j)  # detectors' marks for "not found"
        if not given[:2].all():
            raise biofw.AcquisitionError("The manifest gives no position for its eyes.")
        return points if given.all() else points[:2]


def _number(metadata: Mapping[str, str], column: str) -> float:
    cell = metadata.get(column, "").strip()
    try:
        return math.nan if _NO_VALUE.fullmatch(cell) else float(cell)
    except ValueError:
        raise biofw.InputError(f"The column {column} holds {cell!r}, which is not a number.") from None


def _check_places(points: Array, shape: tuple[int, ...]) -> None:
    height, width = shape
    eyes, distance = points[:2], abs(points[1] - points[0])
    if not all(-0.5 <= eye.real <= width and -0.5 <= eye.imag <= height for eye in eyes):
        raise biofw.AcquisitionError(f"An eye lies outside the image: {width} wide and {height} high.")
    if distance < _NEAREST_EYES:
        raise biofw.AcquisitionError("Its eyes are almost at one place. Are the landmarks in pixels?")
    if np.abs(points - eyes.mean()).max() > max(height, width):
        raise biofw.AcquisitionError("Its nose or mouth lies far outside the image.")


def _upright(eyes: Array) -> Array:
    """The picture's left eye first, whichever the manifest calls left."""
    eyes = np.sort(eyes)
    if abs(np.angle(eyes[1] - eyes[0])) > _STEEPEST_EYES:
        raise biofw.AcquisitionError(
            "One eye is above the other, so two eyes cannot tell which way is up. Are x and y exchanged?"
        )
    return eyes
