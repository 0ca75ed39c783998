from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np
from msgspec import Meta

import biofw
from biofw_plugins.patterns import Points, Radius, label_table, lbp_codes
from biofw_plugins.regions import Size, as_plane, divide, region_histograms


@dataclass(frozen=True)
class Ltp:
    """Local ternary pattern histograms.

    A grey image to (rows, columns, 2 * bins): each region's uniform histogram of the neighbours that are at
    least `threshold` above the centre, then that of those as far below it. Offset does not matter, but gain
    does. Tan and Triggs, "Enhanced local texture feature sets for face recognition under difficult lighting
    conditions", 2010.

    threshold: in the image's own scale: about 5 for 8 bits, and 0.1 after `tan_triggs`.
    points, radius, grid, block: as in `lbp_histogram`.
    """

    threshold: Annotated[float, Meta(ge=0)] = 5.0
    points: Points = 8
    radius: Radius = 2
    grid: Size = (8, 8)
    block: Size | None = None

    cache: ClassVar[bool] = True
    needs_white: ClassVar[bool] = True

    def extract(self, image: biofw.Array) -> biofw.Array:
        image = as_plane(image)
        regions = divide(image.shape, self.grid, self.block)
        labels, bins = label_table(self.points, "uniform")
        halves = (
            lbp_codes(signed, self.points, self.radius, "bilinear", float(self.threshold))
            for signed in (image, -image)
        )
        return np.concatenate([region_histograms(codes, labels, bins, regions) for codes in halves], axis=2)
