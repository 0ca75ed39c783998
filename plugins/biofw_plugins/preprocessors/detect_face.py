"""Face detection with OpenCV's YuNet."""

import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, NamedTuple

import cv2
import msgspec
import numpy as np

import biofw
from biofw import Array
from biofw_plugins.extractors.files import until_changed
from biofw_plugins.face_crops import (
    ARCFACE_SIDE,
    EYE_DISTANCE,
    EYE_LEVEL,
    EyeDistance,
    EyeLevel,
    FaceCrop,
    Preset,
)
from biofw_plugins.model_files import YUNET
from biofw_plugins.preprocessors.resize import Side

# YuNet was trained on faces of about 10 to 300 pixels, so a larger picture is searched at several sizes.
_CLOSE, _WIDE, _DISTANT = 320, 640, 1920
_MARGIN = 1.25
"""How far around a face, in its own sizes from its centre, its landmarks are looked for again."""
_SMALLEST_INPUT = 64

_one_at_a_time = threading.Lock()


class Face(NamedTuple):
    """A face that was found, in the picture's own pixels. Points are complex."""

    centre: complex
    area: float
    landmarks: Array


@dataclass(frozen=True)
class DetectFace:
    """Find a face with OpenCV's YuNet, and crop it by five landmarks.

    A photograph of any size to (height, width, 3) float32. By default that is the crop that ArcFace-style
    networks take. With `preset="classic"` it is the tighter one of `align`, for the systems that expect a
    cropped face. A picture without a face is a failure to acquire.

    A picture of over 320 pixels is searched at 640 and at 320, and then at 1920 if those show no face. The
    chosen face's landmarks are found again at close range, and the crop is cut from the whole resolution.

    Wu, Peng and Yu, "YuNet: a tiny millisecond-level face detector", 2023.

    model: any release's .onnx file, or the folder of the published one, whose SHA-256 is checked. By default
        that is in $BIOFW_MODELS, or else downloaded once.
    face: which of several to take: the one nearest to the picture's centre, or the largest.
    preset: where the landmarks lie in the crop, as in `align`.
    height, width: of the result, in pixels. Without a width, it is square.
    eye_distance, eye_level: for the classic preset, as in `align`.
    threshold: the least confidence of a face.
    """

    model: Path | None = None
    face: Literal["central", "largest"] = "central"
    preset: Preset = "arcface"
    height: Side = ARCFACE_SIDE
    width: Side | None = None
    eye_distance: EyeDistance = EYE_DISTANCE
    eye_level: EyeLevel = EYE_LEVEL
    threshold: Annotated[float, msgspec.Meta(gt=0, lt=1)] = 0.6

    rgb: ClassVar[bool] = True
    needs_white: ClassVar[bool] = True
    cache: ClassVar[bool] = True

    def __post_init__(self) -> None:
        self._crop()

    def cache_key(self) -> tuple[Path, str]:
        return YUNET.find(self.model), cv2.__version__

    def preprocess(self, image: Array) -> Array:
        if image.shape[2:] != (3,):
            raise biofw.InputError(f"Expected a picture, but got an array of shape {image.shape}.")
        crop, points = self._crop(), self.landmarks(image)
        # Means of blocks take a large face most of the way down, for much less than the crop's own filter.
        if (factor := min(int(abs(crop.fit(points).turn) / 2), *image.shape[:2])) > 1:
            height, width = (side // factor for side in image.shape[:2])
            with _serial_opencv():
                whole_blocks = image[: height * factor, : width * factor]
                image = cv2.resize(whole_blocks, (width, height), interpolation=cv2.INTER_AREA)
            points = (points - (factor - 1) / 2 * (1 + 1j)) / factor
        return crop.cut(image, crop.fit(points))

    def landmarks(self, image: Array) -> Array:
        """Return the eyes, nose and mouth corners of the chosen face in an RGB picture, as x + iy."""
        height, width = image.shape[:2]
        with _serial_opencv():
            bgr = cv2.cvtColor(cv2.convertScaleAbs(cv2.max(image, (0, 0, 0, 0))), cv2.COLOR_RGB2BGR)
            is_large = max(height, width) > _CLOSE
            faces = self._faces(bgr, _CLOSE) + (self._faces(bgr, _WIDE) if is_large else [])
            if not faces and max(height, width) > _WIDE:
                faces = self._faces(bgr, _DISTANT)
            if not faces:
                raise biofw.AcquisitionError("No face was found.")
            middle = complex(width, height) / 2
            face = min(faces, key=lambda it: -it.area if self.face == "largest" else abs(it.centre - middle))
            return (self._closer(bgr, face) if is_large else face).landmarks

    def _crop(self) -> FaceCrop:
        return FaceCrop(
            self.preset, self.height, self.width or self.height, self.eye_distance, self.eye_level
        )

    def _closer(self, bgr: Array, face: Face) -> Face:
        """The same face as found in its own surroundings, or as it is if it is not found there."""
        size = math.sqrt(face.area)
        reach = _MARGIN * size * (1 + 1j)
        first, last = face.centre - reach, face.centre + reach
        top, left = max(int(first.imag), 0), max(int(first.real), 0)
        window = bgr[top : max(int(last.imag), 0), left : max(int(last.real), 0)]
        found = self._faces(window, _CLOSE, complex(left, top)) if window.size else []
        same = [it for it in found if abs(it.centre - face.centre) < size / 3]
        return min(same, key=lambda it: abs(it.centre - face.centre), default=face)

    def _faces(self, bgr: Array, longest: int, origin: complex = 0) -> list[Face]:
        """The faces in a picture, which is shrunk for the search if a side is longer than `longest`."""
        old = np.array(bgr.shape[1::-1])
        new = np.maximum(np.rint(old * min(longest / old.max(), 1)), 1).astype(int)
        if (new != old).any():
            bgr = cv2.resize(bgr, new.tolist(), interpolation=cv2.INTER_AREA)
        if new.min() < _SMALLEST_INPUT:  # the network halves its input five times
            right, below = np.maximum(_SMALLEST_INPUT - new, 0)
            bgr = np.pad(bgr, ((0, below), (0, right), (0, 0)))
        detector = _detector(YUNET.find(self.model))
        detector.setScoreThreshold(self.threshold)
        detector.setInputSize(bgr.shape[1::-1])
        if (rows := detector.detect(bgr)[1]) is None:
            return []
        # A row has the box's corner and size, the five landmarks, and the confidence.
        pairs = rows[:, :14].reshape(-1, 7, 2) * (old / new)
        points = (pairs + (old / new - 1) / 2) @ np.array([1, 1j]) + origin
        sizes = pairs[:, 1] @ np.array([1, 1j])
        return [
            Face(it[0] + size / 2, size.real * size.imag, it[2:])
            for it, size in zip(points, sizes, strict=True)
        ]


@contextmanager
def _serial_opencv() -> Iterator[None]:
    """The engine spreads the work, and a detector keeps its last input's size, so it serves one caller."""
    with _one_at_a_time:
        threads = cv2.getNumThreads()
        cv2.setNumThreads(1)
        try:
            yield
        finally:
            cv2.setNumThreads(threads)


@until_changed
def _detector(path: Path) -> Any:
    log = getattr(cv2.utils, "logging", cv2)  # where OpenCV 5 and 4 keep it
    level = log.setLogLevel(0)  # silent, since errors are raised
    try:
        content, side = np.fromfile(path, np.uint8), _SMALLEST_INPUT
        detector = cv2.FaceDetectorYN.create("onnx", content, np.empty(0, np.uint8), (side, side))
        detector.detect(np.zeros((side, side, 3), np.uint8))
    except cv2.error:
        raise biofw.InputError(f"{path} is not a YuNet model, such as {YUNET.name}.") from None
    finally:
        log.setLogLevel(level)
    return detector
