from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from biofw import Array


@dataclass(frozen=True)
class Standardize:
    """Give each column of a series the mean 0 and the deviation 1.

    A vector is one column. A constant column becomes 0.
    """

    cache: ClassVar[bool] = True

    def preprocess(self, series: Array) -> Array:
        return standardized(series.astype(np.float64))


def standardized(series: Array) -> Array:
    """Return each column at the mean 0 and the deviation 1, as float32."""
    deviation = series.std(axis=0)
    varies = deviation > 1e-9 * np.abs(series).max(axis=0)
    return np.asarray((series - series.mean(axis=0)) / np.where(varies, deviation, np.inf), np.float32)
