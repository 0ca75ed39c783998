from dataclasses import dataclass
from typing import ClassVar

import numpy as np

import biofw


@dataclass(frozen=True)
class Equalize:
    """Global histogram equalisation.

    Each value becomes 255 times the share of the pixels that are no brighter. Values are ranked, not binned,
    so no strictly increasing map of the grey levels changes the result, at any bit depth.
    """

    cache: ClassVar[bool] = True

    def preprocess(self, image: biofw.Array) -> biofw.Array:
        _, levels, counts = np.unique(image, return_inverse=True, return_counts=True)
        table: biofw.Array = (255 * counts.cumsum() / image.size).astype(np.float32)
        return table.take(levels).reshape(image.shape)
