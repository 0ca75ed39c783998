from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal

import numpy as np
from msgspec import Meta
from scipy.ndimage import gaussian_filter1d

import biofw
from biofw import Array
from biofw_plugins.preprocessors.standardize import standardized

Column = Annotated[int, Meta(ge=0)]
Feature = Literal["x", "y", "dx", "dy", "speed", "direction", "turning", "pressure", "pressure_change"]


@dataclass(frozen=True)
class PenFeatures:
    """Functions of time of a pen's path, each standardised within the signature.

    It takes a row for each point, at a steady rate, and gives a row for each point. Position, size and the
    scale of pressure do not matter. The defaults are the columns of SVC2004. Where the rows have no column
    of pressure, as in its first task, pressure is 0 throughout.

    features: any of x and y; dx and dy, their changes; speed; direction, as its cosine and sine; turning, the
        change of direction; pressure; and pressure_change. Speed and pressure_change are taken as square
        roots, so that a few jumps do not set their scale.
    smoothing: the deviation of a Gaussian that smooths the path and the pressure first, in points.
    x, y, pressure: their columns, from 0.
    """

    features: Annotated[tuple[Feature, ...], Meta(min_length=1)] = ("dx", "dy", "pressure")
    smoothing: Annotated[float, Meta(ge=0, le=100)] = 0.0
    x: Column = 0
    y: Column = 1
    pressure: Column = 6

    suits: ClassVar = ("signature", "series")
    cache: ClassVar[bool] = True
    variable_length: ClassVar[bool] = True

    def extract(self, points: Array) -> Array:
        if points.ndim != 2 or points.shape[1] <= max(self.x, self.y):
            raise biofw.InputError(
                f"It needs a row for each point, with x and y, not the shape {points.shape}."
            )
        if len(points) < 2:
            raise biofw.AcquisitionError("It has fewer than two points.")
        pressure = points[:, self.pressure] if self.pressure < points.shape[1] else np.zeros(len(points))
        path = np.array([points[:, self.x], points[:, self.y], pressure], np.float64)
        path -= path[:, :1]  # so that smoothing leaves a constant at exactly 0
        if self.smoothing:
            path = gaussian_filter1d(path, self.smoothing, mode="nearest")
        dx, dy, change = np.gradient(path, axis=1)
        speed = np.hypot(dx, dy)
        cos, sin = np.array([dx, dy]) / np.where(speed > 0, speed, 1)
        functions = {
            **dict(zip(("x", "y", "pressure"), path, strict=True)),
            "dx": dx,
            "dy": dy,
            "speed": np.sqrt(speed),
            "direction": [cos, sin],
            "turning": cos * np.gradient(sin) - sin * np.gradient(cos),
            "pressure_change": np.sign(change) * np.sqrt(np.abs(change)),
        }
        return standardized(np.vstack([functions[name] for name in self.features]).T)
