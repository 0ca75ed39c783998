from dataclasses import dataclass
from typing import ClassVar

from biofw import Array
from biofw_plugins.patterns import Codes, Points, Radius, Sampling, label_table, wide_codes
from biofw_plugins.regions import Size, divide, region_histograms


@dataclass(frozen=True)
class LbpHistogram:
    """Histograms of LBP codes, region by region.

    A grey image (height, width) to (rows, columns, bins). Each region's histogram sums to 1. Regions are
    equal and centred, and pixels left over at the edges are dropped.

    points, radius, sampling: the operator, as in `lbp`, whose invariances the histograms share.
    codes: as in `lbp`. For 8 points, "uniform" has 59 bins, "raw" 256, "rotation_invariant" 36 and
        "rotation_invariant_uniform" 10.
    grid: the number of regions, (rows, columns).
    block: the size of a region in pixels, (height, width). If given, it replaces `grid`.

    Ahonen, Hadid and Pietikäinen, "Face recognition with local binary patterns", 2004.
    """

    points: Points = 8
    radius: Radius = 2
    sampling: Sampling = "bilinear"
    codes: Codes = "uniform"
    grid: Size = (8, 8)
    block: Size | None = None

    cache: ClassVar[bool] = True

    def extract(self, image: Array) -> Array:
        labels, bins = label_table(self.points, self.codes)
        raw = wide_codes(image, self.points, self.radius, self.sampling)
        return region_histograms(raw, labels, bins, divide(image.shape, self.grid, self.block))
