from dataclasses import dataclass
from typing import Annotated, ClassVar

import msgspec
import numpy as np

import biofw
from biofw import Array
from biofw_plugins.regions import Size, as_plane, divide, region_histograms


@dataclass(frozen=True)
class Histogram:
    """Histograms of any image of codes, region by region.

    (height, width) to (rows, columns, bins). Each region's histogram sums to 1. Regions are equal and
    centred, and pixels left over at the edges are dropped.

    bins: bin k counts the values from k up to k + 1. A value outside every bin is an error.
    grid: the number of regions, (rows, columns).
    block: the size of a region in pixels, (height, width). If given, it replaces `grid`.
    """

    bins: Annotated[int, msgspec.Meta(ge=1, le=2**16)] = 256
    grid: Size = (8, 8)
    block: Size | None = None

    cache: ClassVar[bool] = True
    needs_white: ClassVar[bool] = True

    def extract(self, image: Array) -> Array:
        codes = as_plane(image)
        low, high = codes.min(), codes.max()
        if not 0 <= low <= high < self.bins:
            raise biofw.InputError(
                f"bins={self.bins} counts codes from 0 to {self.bins - 1}, but the image holds values "
                f"from {low:g} to {high:g}."
            )
        labels = np.arange(self.bins, dtype=np.uint16)
        regions = divide(codes.shape, self.grid, self.block)
        return region_histograms(codes.astype(np.int32), labels, self.bins, regions)
