import math
from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal

import numpy as np
from msgspec import Meta

import biofw
from biofw import Array, Ragged
from biofw_plugins.matchers.pairwise import Pairwise
from biofw_plugins.simd import LANES, if_less, load, spread, store

MAX_POINTS = 20_000
"""In one series. Two such take a tenth of a second."""


@dataclass(frozen=True)
class Dtw(Pairwise):
    """Dynamic time warping distance between two series.

    Each is (points, features), or a vector of points. The distance is the least sum of Euclidean distances
    along a path that pairs their points in order, from both starts to both ends, over the sum of the two
    lengths. A series without points fails the comparison. After Sakoe and Chiba, "Dynamic programming
    algorithm optimization for spoken word recognition", 1978, whose symmetric form counts a diagonal step
    twice, where this counts it once.

    penalty: the cost of each step that advances in only one series.
    """

    penalty: Annotated[float, Meta(ge=0)] = 0.0

    direction: ClassVar[Literal["distance", "similarity"]] = "distance"

    def _scores(self, probes: Ragged, gallery: Ragged, rows: Array, columns: Array) -> Array:
        first, second = _points(probes), _points(gallery)
        if first.shape[1] != second.shape[1]:
            raise biofw.InputError(
                f"The two sides' points have {first.shape[1]} and {second.shape[1]} features."
            )
        return _distances(first, probes.offsets, second, gallery.offsets, rows, columns, self.penalty)


def _points(series: Ragged) -> Array:
    biofw.check_limit(int(np.diff(series.offsets).max(initial=0)), MAX_POINTS, "points in one series")
    values = series.values
    return np.array(values, np.float32).reshape(len(values), math.prod(values.shape[1:]))


@biofw.kernel()
def _distances(
    first: Array, starts: Array, second: Array, others: Array, rows: Array, columns: Array, penalty: float
) -> Array:
    distances = np.full(len(rows), np.nan, np.float32)
    for pair in range(len(rows)):
        one = first[starts[rows[pair]] : starts[rows[pair] + 1]]
        other = second[others[columns[pair]] : others[columns[pair] + 1]]
        if len(one) and len(other):
            distances[pair] = _least_cost(one, other, penalty) / (len(one) + len(other))
    return distances


@biofw.kernel()
def _least_cost(one: Array, other: Array, penalty: float) -> float:
    """The cells of an anti-diagonal do not depend on one another, so they fill the processor's lanes.

    With `other` backwards, both series run along a diagonal. Infinite points around it close the borders.
    """
    height, width, features = len(one), len(other), one.shape[1]
    down, across = height + LANES, width + 2 * LANES
    ahead, backwards = np.zeros(features * down, np.float32), np.full(features * across, np.inf, np.float32)
    for feature in range(features):
        for row in range(height):
            ahead[feature * down + row] = one[row, feature]
        for column in range(width):
            backwards[feature * across + LANES + width - 1 - column] = other[column, feature]
    # Three diagonals, by row. Each begins a block early, for the row before the first.
    size = down + LANES
    sums = np.full(3 * size, np.inf, np.float32)
    now, last, earlier = LANES, size + LANES, 2 * size + LANES
    sums[earlier - 1] = 0
    step = spread(np.float32(penalty), sums)
    for diagonal in range(height + width - 1):
        for row in range(max(diagonal - width + 1, 0), min(diagonal + 1, height), LANES):
            squares = spread(np.float32(0), sums)
            for feature in range(features):
                gap = load(ahead, feature * down + row)
                gap = gap - load(backwards, feature * across + LANES + width - 1 - diagonal + row)
                squares = squares + gap * gap
            left, above, corner = (
                load(sums, last + row),
                load(sums, last + row - 1),
                load(sums, earlier + row - 1),
            )
            aside = if_less(left, above, left, above) + step
            store(sums, now + row, if_less(aside, corner, aside, corner) + math.sqrt(squares))
        sums[earlier - 1] = np.inf
        now, last, earlier = earlier, now, last
    return float(sums[last + height - 1])
