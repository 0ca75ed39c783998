"""Finds where scores fall among edges, with a table instead of a search for each."""

from typing import NamedTuple

import numpy as np

from biofw.arrays import Floats, Ints

_HUGE = 1e300


class Lookup(NamedTuple):
    """Buckets of equal width, each of which knows its first edge.

    Scores and edges find their buckets by the same float64 arithmetic, so rounding cannot reorder them.
    """

    edges: Floats
    low: float
    scale: float
    first_edge: Ints
    """For each bucket, and for one past the last, how many edges lie in the buckets before it."""

    @classmethod
    def of(cls, edges: Floats, buckets: int, typical: Floats | None = None) -> "Lookup":
        """Return the table for some edges. Its buckets span the rising `typical` scores, or the edges."""
        spanned = edges if typical is None else typical
        low, high = _span(np.clip(spanned[np.isfinite(spanned)], -_HUGE, _HUGE))
        scale = buckets / max(high - low, 1 / _HUGE)
        before = np.bincount(_bucket(edges, low, scale, buckets) + 1, minlength=buckets + 2).cumsum()
        return cls(np.array(edges), low, scale, before.astype(np.uint32))

    def edges_reached(self, scores: Floats) -> Ints:
        """Count the edges that each score is at or above. The count for NaN means nothing."""
        bucket = _bucket(scores, self.low, self.scale, len(self.first_edge) - 2)
        reached = np.where(np.diff(self.first_edge), -1, self.first_edge[:-1].astype(np.int64))[bucket]
        beside_an_edge = np.flatnonzero(reached < 0)
        reached[beside_an_edge] = np.searchsorted(self.edges, scores[beside_an_edge], side="right")
        return np.asarray(reached)


def _span(rising: Floats) -> tuple[float, float]:
    """Without the far outliers, which go to the end buckets so that they do not widen the others."""
    if not len(rising):
        return 0.0, 0.0
    trim = len(rising) // 20
    least, low, high, most = rising[[0, trim, -1 - trim, -1]].tolist()
    return max(least, low - (high - low) / 2), min(most, high + (high - low) / 2)


def _bucket(scores: Floats, low: float, scale: float, last: int) -> Ints:
    with np.errstate(over="ignore", invalid="ignore"):
        place = np.subtract(scores, low, dtype=np.float64)
        place *= scale
    return np.asarray(np.fmin(np.fmax(place, 0, out=place), last, out=place), np.int64)
