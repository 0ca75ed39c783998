"""The thresholds at which scores are counted, and how a score finds its place among them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from biofw.arrays import Array, Bools, Floats, Ints, evenly, stretches
from biofw.errors import InputError

FAILED = 0
"""The cell, and the slot, of a NaN score."""

_ROUND_RATES = np.outer(10.0 ** -np.arange(3, 12), np.arange(100, 1000, 5)).ravel()
_EVEN_EDGES = 2000
_GRID_RATES = np.concatenate([np.geomspace(1e-7, 0.2, 100), np.linspace(0.2, 1, 33)])
_GRID_GENUINE = 32
_BRIDGE_EDGES = 32
_HUGE = 1e300
_NEIGHBOURS = 1024
_ALL_GENUINE = 2**18


@dataclass(frozen=True, eq=False)
class Bins:
    """Edges that cut the scores into cells, and a coarse grid among them that cuts the cells into slots.

    Cell 2i + 2 holds the scores equal to edge i, and cell 2i + 1 those between it and the edge before.
    No cell between two edges holds both a genuine and an impostor score, so the counts give the exact ROC.
    """

    edges: Floats
    """Distinct, rising and float64, which holds every float32 exactly. The last is infinity."""
    grid: Ints
    """Indices into `edges`."""

    @classmethod
    def choose(cls, genuine: Floats, pilot: Floats, pinned: Sequence[float] = ()) -> "Bins":
        """Return the bins for a system's scores.

        `pilot` is a sample of its impostor scores, and `pinned` are thresholds whose rates will be asked for.
        """
        return cls.from_sorted(sorted_scores(genuine), sorted_scores(pilot), pinned)

    @classmethod
    def from_sorted(cls, genuine: Floats, pilot: Floats, pinned: Sequence[float] = ()) -> "Bins":
        """Do the same for scores that are sorted already, and hold no failure."""
        if np.isnan(pinned).any():
            raise InputError("A threshold must be a number, not NaN.")
        coarse = np.concatenate(
            [
                _accepting(pilot, _GRID_RATES),
                genuine[evenly(len(genuine), _GRID_GENUINE)],
                _bridge(pilot, genuine),
                np.asarray(pinned, np.float64),
            ]
        )
        fine = [_accepting(pilot, _ROUND_RATES), pilot[evenly(len(pilot), _EVEN_EDGES)], [np.inf]]
        edges = distinct(np.sort(np.concatenate([genuine, coarse, *fine]), kind="stable"))
        return cls(edges, distinct(np.searchsorted(edges, np.sort(coarse))))

    @property
    def cells(self) -> int:
        """The number of cells."""
        return 2 * len(self.edges) + 1

    @property
    def slots(self) -> int:
        """The number of slots."""
        return len(self.grid) + 2

    @property
    def slot_bounds(self) -> Ints:
        """Slot i is the cells from `slot_bounds[i]` up to `slot_bounds[i + 1]`."""
        return np.concatenate([[FAILED, FAILED + 1], 2 * self.grid + 2, [self.cells]])


def beside_impostors(genuine: Floats, impostors: Floats) -> Floats:
    """Of very many sorted genuine scores, return those that the exact ROC needs for edges, and some more.

    The ROC runs straight through a row of genuine scores that has no impostor among them.
    """
    if len(genuine) <= _ALL_GENUINE:
        return genuine
    kept = run_starts(_count_below(impostors, genuine))
    kept[:-1] |= kept[1:]
    kept[evenly(len(genuine), _EVEN_EDGES)] = True
    return genuine.compress(kept)


def sorted_scores(scores: Floats, *, in_place: bool = False) -> Floats:
    """Return scores as a rising vector, without the failures."""
    rising = scores if in_place else scores.flatten()
    rising.sort()
    return rising[: np.searchsorted(rising, rising.dtype.type(np.nan))]


def count_cells(edges: Floats, rising: Floats, failed: int = 0) -> Ints:
    """Count the sorted scores in each cell."""
    if len(rising) < len(edges):
        edge = np.searchsorted(edges, rising)
        counts = np.bincount(2 * edge + 1 + (edges[edge] == rising), minlength=2 * len(edges) + 1)
    else:
        counts = np.diff(count_before(edges, rising))
    counts[FAILED] = failed
    return counts


def count_before(edges: Floats, rising: Floats) -> Ints:
    """Count the sorted scores before each cell, and last all of them."""
    before = np.zeros((len(edges) + 1, 2), np.int64)
    if len(rising):
        # The edges are rounded up to the scores' type, which spares a wider copy of the scores.
        with np.errstate(over="ignore"):
            bounds = edges.astype(np.result_type(rising, np.float32))
            np.nextafter(bounds, np.inf, out=bounds, where=bounds < edges)
        before[1:, 0] = below = _count_below(rising, bounds)
        before[1:, 1] = reached = below + (rising.take(below, mode="clip") == edges)
        tied = np.flatnonzero(rising.take(reached, mode="clip") == edges)
        before[tied + 1, 1] = np.searchsorted(rising, bounds[tied], side="right")
    return before.ravel()


def _count_below(rising: Floats, bounds: Floats) -> Ints:
    """Count the scores below each of some rising bounds. A few neighbours need search only a few scores."""
    below, starts = np.empty(len(bounds), np.int64), np.searchsorted(rising, bounds[::_NEIGHBOURS]).tolist()
    for at, start, stop in zip(stretches(len(bounds), _NEIGHBOURS), starts, [*starts[1:], None], strict=True):
        np.add(rising[start:stop].searchsorted(bounds[at]), start, out=below[at])
    return below


def run_starts(rising: Floats | Ints) -> Bools:
    """Mark the first of each run of equal values."""
    first = np.ones(len(rising), bool)
    np.not_equal(rising[1:], rising[:-1], out=first[1:])
    return first


def distinct(rising: Floats | Ints) -> Array:
    """Return the distinct values of an array that is sorted already."""
    first = run_starts(rising)
    return rising if first.all() else rising[first]


def allowed(rate: float | Floats, trials: int) -> Ints:
    """Return the most errors among `trials` within `rate`, even where 0.29 * 100 rounds below 29."""
    return np.asarray(np.floor(rate * trials * (1 + 1e-14)), np.int64)


def _accepting(rising: Floats, rates: Floats) -> Floats:
    """For each rate, the lowest score that accepts no more than that share."""
    counts = allowed(rates, len(rising))
    return rising[-counts[counts > 0]]


def _bridge(pilot: Floats, genuine: Floats) -> Floats:
    """Even steps from the pilot's top to the genuine median: the rarest impostors, which a pilot misses."""
    if not (len(pilot) and len(genuine)):
        return np.empty(0)
    start, stop, largest = float(pilot[-1]), float(genuine[len(genuine) // 2]), float(np.finfo("f4").max)
    if not -largest < start < stop < largest:
        return np.empty(0)
    return np.linspace(start, stop, _BRIDGE_EDGES + 2)[1:-1].astype(pilot.dtype)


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
