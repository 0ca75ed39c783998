from dataclasses import dataclass
from typing import ClassVar

import numpy as np

import biofw
from biofw_plugins.extractors.lbp_histogram import LbpHistogram
from biofw_plugins.patterns import Points, Radius
from biofw_plugins.regions import Size


@dataclass(frozen=True)
class MultiscaleLbp:
    """LBP histograms at several radii.

    A grey image to (rows, columns, radii * bins): each region's uniform histograms, end to end. Gain and
    offset do not matter. Chan, Kittler and Messer, "Multi-scale local binary pattern histograms for face
    recognition", 2007.

    radii: in pixels.
    points, grid, block: as in `lbp_histogram`.
    """

    radii: tuple[Radius, ...] = (1, 2, 3, 4)
    points: Points = 8
    grid: Size = (8, 8)
    block: Size | None = None

    cache: ClassVar[bool] = True

    def __post_init__(self) -> None:
        if not self.radii:
            raise biofw.InputError("radii needs at least one radius.")

    def extract(self, image: biofw.Array) -> biofw.Array:
        scales = (
            LbpHistogram(self.points, radius, grid=self.grid, block=self.block) for radius in self.radii
        )
        return np.concatenate([scale.extract(image) for scale in scales], axis=2)
