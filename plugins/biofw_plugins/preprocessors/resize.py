from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated, ClassVar

import msgspec
import numpy as np

import biofw
from biofw import Array
from biofw_plugins.regions import as_plane, each_band

MAX_SIDE = 8192

Side = Annotated[int, msgspec.Meta(ge=1, le=MAX_SIDE)]


@dataclass(frozen=True)
class Resize:
    """Anti-aliased resize to a fixed height and width.

    Any grey or colour image to (height, width) float32, without rounding to whole levels. The filter is a
    triangle that widens with the reduction, as in Pillow's bilinear resize. Flat areas stay exactly flat, and
    an image of the right size passes unchanged. Holes carry no weight: a pixel is a hole only if all under it
    are.

    height, width: of the result, in pixels. Without a width, it is square.
    """

    height: Side = 64
    width: Side | None = None

    accepts_holes: ClassVar[bool] = True
    rgb: ClassVar = "either"
    cache: ClassVar[bool] = True

    def preprocess(self, image: Array) -> Array:
        return each_band(self._resize, image)

    def _resize(self, plane: Array) -> Array:
        width = self.width or self.height
        if plane.shape == (self.height, width):
            return plane.astype(np.float32)
        filters = *_taps(plane.shape[0], self.height), *_taps(plane.shape[1], width)
        resized = _resample(plane, *filters)
        if not np.isfinite(resized).all():
            known = np.isfinite(plane)
            with np.errstate(invalid="ignore"):
                resized = _resample(np.where(known, plane, 0), *filters) / _resample(
                    as_plane(known), *filters
                )
        return resized.astype(np.float32)


@lru_cache(maxsize=256)
def _taps(old: int, new: int) -> tuple[Array, Array]:
    """For each new pixel along an axis, the first old pixel under its filter, and the weights from there."""
    reach = max(old / new, 1)
    count = min(int(np.ceil(2 * reach)), old)
    centres = (np.arange(new) + 0.5) * old / new - 0.5
    first = np.clip(np.floor(centres - reach) + 1, 0, old - count)
    weights = np.maximum(1 - np.abs(first[:, None] + np.arange(count) - centres[:, None]) / reach, 0)
    return first.astype(np.intp), weights / weights.sum(axis=1, keepdims=True)


def _resample(image: Array, tops: Array, down: Array, lefts: Array, across: Array) -> Array:
    """In float64, whose rounding vanishes in float32. That is what keeps flat areas flat."""
    resized = np.zeros((len(tops), len(lefts)))
    _filter(image, tops, down, lefts, across, np.empty(image.shape[1]), resized)
    return resized


@biofw.kernel(fastmath={"contract"})
def _filter(
    image: Array, tops: Array, down: Array, lefts: Array, across: Array, line: Array, resized: Array
) -> None:
    for y in range(len(tops)):
        for x in range(len(line)):
            line[x] = 0
        for tap in range(down.shape[1]):
            source, weight = np.uintp(tops[y] + tap), down[y, tap]
            for x in range(len(line)):
                line[x] += weight * image[source, x]
        for x in range(len(lefts)):
            total = 0.0
            for tap in range(across.shape[1]):
                total += across[x, tap] * line[np.uintp(lefts[x] + tap)]
            resized[y, x] = total
