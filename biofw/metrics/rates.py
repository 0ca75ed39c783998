"""The exact ROC and its figures. A score at or above the threshold is accepted."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from biofw.arrays import Floats, Ints
from biofw.errors import InputError
from biofw.trials.bins import FAILED, allowed, count_before, count_cells, run_starts, sorted_scores
from biofw.trials.tally import Tally

FEWEST_ERRORS = 3
"""A target rate that allows fewer false matches than this is not reported."""


@dataclass(frozen=True)
class Roc:
    """Point k rejects the cells before k (see `Bins`), so point 2i + 2 has edge i as its threshold.

    The ROC is the straight segments between the points. Failures, where they count, are its first segment.
    """

    edges: Floats
    rejected_genuine: Ints
    rejected_impostors: Ints

    @classmethod
    def from_cells(cls, edges: Floats, genuine: Ints, impostors: Ints) -> "Roc":
        """Return the ROC of scores that are counted in cells."""
        return cls(edges, _running(genuine), _running(impostors))

    @classmethod
    def from_scores(cls, genuine: ArrayLike, impostor: ArrayLike) -> "Roc":
        """Return the ROC of two lists of scores, without the failures."""
        mates, others = sorted_scores(_as_scores(genuine)), sorted_scores(_as_scores(impostor))
        padded = np.concatenate([mates, np.array([np.inf], others.dtype)])
        starts = np.flatnonzero(run_starts(padded))
        # The edges are the genuine scores themselves, so counting those needs no search.
        edges, rejected = padded[starts], np.zeros(2 * len(starts) + 2, np.int64)
        rejected[1:-1:2] = rejected[2::2] = starts
        rejected[-1] = len(mates)
        return cls(edges, rejected, count_before(edges, others))

    @classmethod
    def from_tally(cls, tally: Tally) -> "Roc":
        """Return the ROC of a tally, without the failures."""
        edges, impostors = tally.impostors.bins.edges, tally.impostors.by_cell.sum(axis=0)
        impostors[FAILED] = 0
        return cls.from_cells(edges, count_cells(edges, tally.genuine.rising), impostors)

    @cached_property
    def genuine(self) -> int:
        """The number of genuine trials."""
        return int(self.rejected_genuine[-1])

    @cached_property
    def impostors(self) -> int:
        """The number of impostor trials."""
        return int(self.rejected_impostors[-1])

    @property
    def last(self) -> int:
        """The point that accepts nothing."""
        return len(self.rejected_genuine) - 1

    def misses(self, point: int) -> int:
        """Count the genuine trials that a point rejects."""
        return int(self.rejected_genuine[point])

    def false_matches(self, point: int) -> int:
        """Count the impostor trials that a point accepts."""
        return self.impostors - int(self.rejected_impostors[point])

    def threshold(self, point: int) -> float:
        """Return a point's threshold, which is infinity if it accepts nothing."""
        return float(self.edges[min(max(point - 1, 0) // 2, len(self.edges) - 1)])

    def point_at(self, threshold: float) -> int | None:
        """Return a threshold's point, or None if it falls among scores that were counted together."""
        edge = int(np.searchsorted(self.edges, np.float64(threshold)))
        point = 2 * edge + 2
        is_empty = all(
            side[point - 1] == side[point] for side in (self.rejected_genuine, self.rejected_impostors)
        )
        exact = self.edges[edge] == threshold or is_empty
        return point if exact else None

    def point_for(self, fmr: float) -> int:
        """Return the point of the lowest edge whose FMR does not exceed the target, or else the last."""
        first = int(np.searchsorted(self.rejected_impostors, self.impostors - allowed(fmr, self.impostors)))
        return min(max(first + first % 2, 2), self.last)

    def excess(self, point: int) -> int:
        """Return FNMR - FMR times both totals: a whole number, so that rounding cannot move the crossing."""
        return self.misses(point) * self.impostors - self.false_matches(point) * self.genuine

    def crossing(self) -> int:
        """Return the first point at which the FNMR has reached the FMR."""
        return bisect_left(range(self.last + 1), 0, key=self.excess)

    def eer(self) -> float:
        """Return the rate at which the ROC's straight segments cross FMR = FNMR."""
        after = self.crossing()
        short, over = -self.excess(after - 1), self.excess(after)
        return (self.misses(after - 1) * over + self.misses(after) * short) / ((short + over) * self.genuine)

    def equal_error_threshold(self) -> float:
        """Return the threshold where FMR and FNMR come nearest, in the middle of its gap between scores."""
        after = min(max(self.crossing() + 1, 2) // 2 * 2, self.last - 1)
        point = min(max(after - 2, 2), after, key=lambda at: abs(self.excess(at)))
        first = bisect_left(range(point), self.excess(point), key=self.excess)
        last = bisect_right(range(self.last), self.excess(point), key=self.excess) - 1
        highest = float(self.edges[last // 2 - 1])
        if first < 2 or highest == np.inf:
            return self.threshold(point)
        return halfway(float(self.edges[first // 2 - 1]), highest)

    def auc(self) -> float:
        """Return the chance that a genuine score is above an impostor's, a tie counting half."""
        mates = np.diff(self.rejected_genuine).astype(np.float64)
        mates *= self.rejected_impostors[1:] + self.rejected_impostors[:-1]
        return min(float(mates.sum()) / (2 * self.genuine * self.impostors), 1.0)

    def curve(self) -> tuple[Floats, Floats, Floats]:
        """Return (FMR, FNMR, threshold) by rising threshold, for each point that differs from the next."""
        mates, others = self.rejected_genuine, self.rejected_impostors
        differs = np.ones(len(mates), bool)
        differs[:-1] = (mates[1:] != mates[:-1]) | (others[1:] != others[:-1])
        differs[FAILED] = False
        points = np.flatnonzero(differs)
        threshold = self.edges.take((points >> 1) - 1, mode="clip").astype(np.float64, copy=False)
        past_an_edge = (points & 1).astype(bool)
        np.nextafter(threshold, np.inf, out=threshold, where=past_an_edge)
        if points[0] == FAILED + 1:  # there are scores below the first edge
            threshold[0] = -np.inf
        fmr = (self.impostors - others[points]) / self.impostors
        return fmr, mates[points] / self.genuine, threshold

    def defined(self) -> "Roc":
        """Return the ROC itself, or raise `InputError` if it lacks one class of score."""
        if reason := self.why_undefined():
            raise InputError(f"The ROC is {reason}.")
        return self

    def why_undefined(self) -> str | None:
        """Say which class of score the ROC lacks, if any."""
        if not self.genuine:
            return "undefined: there are no genuine scores"
        return None if self.impostors else "undefined: there are no impostor scores"


def roc(genuine: ArrayLike, impostor: ArrayLike) -> tuple[Floats, Floats, Floats]:
    """Return (FMR, FNMR, threshold) at every corner of the ROC. Higher is more alike; NaN is left out."""
    return Roc.from_scores(genuine, impostor).defined().curve()


def eer(genuine: ArrayLike, impostor: ArrayLike) -> float:
    """Return the equal error rate, where the ROC's straight segments cross FMR = FNMR."""
    return Roc.from_scores(genuine, impostor).defined().eer()


def auc(genuine: ArrayLike, impostor: ArrayLike) -> float:
    """Return the area under the ROC."""
    return Roc.from_scores(genuine, impostor).defined().auc()


def fnmr_at_fmr(genuine: ArrayLike, impostor: ArrayLike, fmr: float) -> float:
    """Return the lowest FNMR whose FMR does not exceed `fmr`."""
    curve = Roc.from_scores(genuine, impostor).defined()
    if reason := why_too_rare(fmr, curve.impostors, "impostor scores"):
        raise InputError(f"The FNMR at this FMR is not reported: {reason}.")
    return curve.misses(curve.point_for(fmr)) / curve.genuine


def why_too_rare(target: float, trials: int, what: str) -> str | None:
    """Return the reason why `trials` cannot support a target rate of false matches, if they cannot.

    A target of 0 asks for no false match among these trials (ZeroFMR), which needs only that there are some.
    """
    if not 0 <= target <= 1:
        raise InputError(f"A target rate is a fraction from 0 to 1, such as 0.01, not {target}.")
    if not target:
        return None if trials else f"there are no {what}"
    if allowed(target, trials) >= FEWEST_ERRORS:
        return None
    needed = np.ceil(FEWEST_ERRORS / target * (1 - 1e-14))
    return f"a target of {target:g} needs at least {needed:,.0f} {what}, and there are {trials:,}"


def halfway(rejected: float, accepted: float) -> float:
    """Return a threshold between two scores, even if they are infinite or neighbours."""
    middle = rejected / 2 + accepted / 2
    return middle if rejected < middle else accepted


def _running(cells: Ints) -> Ints:
    running = np.zeros(len(cells) + 1, np.int64)
    np.cumsum(cells, out=running[1:])
    return running


def _as_scores(scores: ArrayLike) -> Floats:
    array = np.asarray(scores)
    return array if array.dtype == np.float32 else array.astype(np.float64, copy=False)
