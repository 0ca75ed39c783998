from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from biofw import Array
from biofw_plugins.patterns import Codes, Points, Radius, Sampling, label_table, lbp_codes, smallest_rotation


@dataclass(frozen=True)
class Lbp:
    """Local binary pattern codes: the LBP face.

    (height, width) to int32 codes of the same shape; the edge is replicated. Bit 0 is the neighbour to the
    west, and the others follow counter-clockwise. A neighbour equal to the centre gives 1, and rounding
    never decides a tie. `lbp(radius=1, sampling="nearest")` is the original 3x3 operator.

    points: neighbours on the circle, up to 24.
    radius: of the circle, in pixels.
    sampling: "bilinear" is invariant to gain and offset; "nearest" to any strictly increasing grey map.
    codes: "raw"; "uniform" numbers the patterns with at most two transitions in rising order, and gives all
        others one last label (59 labels for 8 points); "rotation_invariant" is the code's smallest rotation;
        "rotation_invariant_uniform" is a uniform pattern's count of ones, and points + 1 for the others.

    Ojala, Pietikäinen and Mäenpää, "Multiresolution gray-scale and rotation invariant texture
    classification with local binary patterns", 2002.
    """

    points: Points = 8
    radius: Radius = 2
    sampling: Sampling = "bilinear"
    codes: Codes = "raw"

    cache: ClassVar[bool] = True

    def preprocess(self, image: Array) -> Array:
        raw = lbp_codes(image, self.points, self.radius, self.sampling)
        if self.codes == "raw":
            return raw
        if self.codes == "rotation_invariant":
            return smallest_rotation(raw, self.points)
        labels, _ = label_table(self.points, self.codes)
        return labels.take(raw).astype(np.int32)
