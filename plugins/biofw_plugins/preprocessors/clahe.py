from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np
from msgspec import Meta

import biofw
from biofw_plugins.regions import as_plane

LEVELS = 256


@dataclass(frozen=True)
class Clahe:
    """Contrast-limited adaptive histogram equalisation.

    The image's range is cut into 256 levels, so gain and offset do not matter. Each tile gets its own
    equalising map, and each pixel blends those of the four nearest tiles. The image keeps its shape, with
    values from 0 to 255. On an image that spans 0 to 255 they are those of OpenCV's `createCLAHE`, before its
    rounding. Zuiderveld, "Contrast limited adaptive histogram equalization", 1994.

    tiles: how many tiles there are along each side.
    clip: a tile's histogram is cut at this multiple of its mean height, in whole pixels and at least one.
    """

    tiles: Annotated[int, Meta(ge=1)] = 8
    clip: Annotated[float, Meta(ge=1)] = 2.0

    cache: ClassVar[bool] = True

    def preprocess(self, image: biofw.Array) -> biofw.Array:
        image = as_plane(image)
        if self.tiles > min(image.shape):
            raise biofw.InputError(f"An image of shape {image.shape} is too small for {self.tiles} tiles.")
        raised = image - np.float64(image.min())
        levels = np.rint(raised * (LEVELS - 1) / (raised.max() or 1)).astype(np.intp)
        whole_tiles = levels
        if any(size % self.tiles for size in levels.shape):  # OpenCV then pads both axes
            whole_tiles = np.pad(
                levels, [(0, self.tiles - it % self.tiles) for it in levels.shape], "reflect"
            )
        height, width = (size // self.tiles for size in whole_tiles.shape)
        return _blend(levels, self._maps(whole_tiles, height, width), height, width)

    def _maps(self, levels: biofw.Array, height: int, width: int) -> biofw.Array:
        """The equalising map of each tile of this height and width, as (tiles, tiles, levels)."""
        row, column = np.arange(levels.shape[0]) // height, np.arange(levels.shape[1]) // width
        bins = (row[:, None] * self.tiles + column) * LEVELS + levels
        counts = np.bincount(bins.ravel(), minlength=self.tiles**2 * LEVELS).reshape(self.tiles, -1, LEVELS)
        area = height * width
        kept = np.minimum(counts, max(int(min(self.clip, LEVELS) * area / LEVELS), 1)).cumsum(axis=2)
        # All levels share the pixels that were cut off, and evenly spaced levels take the remainder.
        each, remainder = np.divmod(area - kept[..., -1:], LEVELS)
        level, spacing = np.arange(LEVELS), LEVELS // np.maximum(remainder, 1)
        return np.asarray(
            (kept + each * (level + 1) + np.minimum(level // spacing + 1, remainder)) * (255 / area)
        )


@biofw.kernel()
def _blend(levels: biofw.Array, maps: biofw.Array, tile_height: int, tile_width: int) -> biofw.Array:
    height, width = levels.shape
    tiles = len(maps)
    blended = np.empty((height, width), np.float32)
    for y in range(height):
        down = max(y / tile_height - 0.5, 0.0)
        top = int(down)
        bottom, down = min(top + 1, tiles - 1), down - top
        for x in range(width):
            across = max(x / tile_width - 0.5, 0.0)
            left, level = int(across), levels[y, x]
            right, across = min(left + 1, tiles - 1), across - left
            above = (1 - across) * maps[top, left, level] + across * maps[top, right, level]
            below = (1 - across) * maps[bottom, left, level] + across * maps[bottom, right, level]
            blended[y, x] = (1 - down) * above + down * below
    return blended
