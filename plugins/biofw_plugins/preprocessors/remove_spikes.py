"""Finds the points of a range image that lie off the surface around them."""

from dataclasses import dataclass
from typing import Annotated, ClassVar

import msgspec
import numpy as np

from biofw import Array
from biofw_plugins.regions import as_plane

_OFFSETS = np.arange(-2, 3)
_STRIDES_A_SIDE = 128
_BATCH = 1 << 15


@dataclass(frozen=True)
class RemoveSpikes:
    """Turn the spikes of a range image into holes.

    (height, width) to the same shape; every other pixel keeps its value. A point is compared with a robust
    plane through 24 neighbours, which span about a thirtieth of the image, so that steep sides stay and
    small clumps go. A point with no measured neighbour goes too. The defaults suit any unit of depth.
    Follow it with `fill_holes`, before any resampling.

    tolerance: a point this near the plane is never a spike, in the image's units. By default it is three
        times the median difference between neighbours, or three levels of coarsely quantised depth.
    deviations: a spike is also this many times farther from the plane than its neighbours typically are.
    """

    tolerance: Annotated[float, msgspec.Meta(ge=0)] | None = None
    deviations: Annotated[float, msgspec.Meta(ge=0)] = 6

    accepts_holes: ClassVar[bool] = True
    cache: ClassVar[bool] = True

    def preprocess(self, image: Array) -> Array:
        depth = as_plane(image).astype(np.float32)
        stride = max(round(max(depth.shape) / _STRIDES_A_SIDE), 1)
        tolerance = 3 * _typical_step(depth, stride) if self.tolerance is None else self.tolerance
        padded = np.pad(depth, 2 * stride, constant_values=np.nan)
        windows = np.lib.stride_tricks.sliding_window_view(padded, (4 * stride + 1,) * 2)
        windows = windows[:, :, ::stride, ::stride]
        rim = (windows[..., 0, 2] + windows[..., 4, 2] + windows[..., 2, 0] + windows[..., 2, 4]) / 4
        rows, columns = np.nonzero(~np.isnan(depth) & ~(np.abs(depth - rim) <= tolerance / 2))
        for start in range(0, len(rows), _BATCH):
            row, column = rows[start : start + _BATCH], columns[start : start + _BATCH]
            distance, scatter = _off_plane(windows[row, column])
            is_spike = ~(distance <= np.maximum(self.deviations * scatter, tolerance))
            depth[row[is_spike], column[is_spike]] = np.nan
        return depth


def _typical_step(depth: Array, stride: int) -> float:
    sparse = depth[::stride, ::stride]
    steps = np.abs(np.concatenate([np.diff(sparse, axis=axis).ravel() for axis in (0, 1)]))
    steps = steps[~np.isnan(steps)]
    return (float(np.median(steps)) or _terrace_step(sparse)) if len(steps) else 0


def _terrace_step(depth: Array) -> float:
    """Where most neighbours are equal: a low one of the steps that last, as those of a spike do not."""
    lasting = [
        np.minimum(np.abs(lines[3:-2] - lines[2:-3]), np.abs(lines[5:] - lines[:-5]))
        for lines in (depth, depth.T)
    ]
    steps = np.concatenate([each[each > 0] for each in lasting])
    return float(np.quantile(steps, 0.25)) if len(steps) else 0


def _off_plane(windows: Array) -> tuple[Array, Array]:
    """For (points, 5, 5): how far each centre is from its neighbours' plane, and how far they are."""
    windows = windows - windows[:, 2:3, 2:3]
    windows[:, 2, 2] = np.nan
    down, across = (np.nan_to_num(_median(np.diff(windows, axis=axis))) for axis in (1, 2))
    levelled = windows - down * _OFFSETS[:, None] - across * _OFFSETS
    level = _median(levelled)
    return np.abs(level).ravel(), _median(np.abs(levelled - level)).ravel()


def _median(windows: Array) -> Array:
    """Of each window's measured values, as (points, 1, 1). Much quicker than np.nanmedian."""
    ordered = np.sort(windows.reshape(len(windows), -1))
    counts = (~np.isnan(ordered)).sum(axis=1)
    points = np.arange(len(ordered))
    medians: Array = (ordered[points, (counts - 1) // 2] + ordered[points, counts // 2]) / 2
    return medians[:, None, None]
