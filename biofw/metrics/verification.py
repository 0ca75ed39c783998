"""The figures of an ROC, each with its jackknife."""

from bisect import bisect_left
from dataclasses import dataclass, replace
from math import log, sqrt

import numpy as np

from biofw.arrays import Floats, Ints
from biofw.metrics.rates import Roc, why_too_rare
from biofw.metrics.roc_sides import BinnedSide, ListedSide, RocSide
from biofw.metrics.variance import JackknifeVariance, Statistic, Statistics
from biofw.trials.bins import count_cells, distinct
from biofw.trials.tally import Tally

_NOT_COUNTED = "the impostor scores were not counted at this threshold"


@dataclass(frozen=True)
class Verification:
    """An ROC, with whose trials lie on each of its two sides."""

    roc: Roc
    genuine: RocSide
    impostors: RocSide

    @classmethod
    def of(cls, tally: Tally, *, generalised: bool = False, group: int | None = None) -> "Verification":
        """Return that of a tally, or of one group. If `generalised`, a failure is a rejection."""
        index, trials, edges = tally.index, tally.genuine, tally.impostors.bins.edges
        if group is not None:
            trials = trials.select((index.probe_group == group)[trials.probe])
        mates = ListedSide(index, trials.score, index.probe_subject[trials.probe], generalised=generalised)
        others = BinnedSide(tally, group, generalised=generalised)
        return cls(
            Roc.from_cells(edges, count_cells(edges, mates.rising, mates.failed), others.cells), mates, others
        )

    @classmethod
    def of_lists(cls, mates: ListedSide, others: ListedSide) -> "Verification":
        """Return that of two lists of scores."""
        edges = distinct(np.sort(np.concatenate([mates.rising, others.rising, [np.inf]])))
        cells = (count_cells(edges, side.rising, side.failed) for side in (mates, others))
        return cls(Roc.from_cells(edges, *cells), mates, others)

    def eer(self) -> Statistic | str:
        """Return the EER. Its variance is that of a mean of both rates, weighted by the ROC's slope."""
        if reason := self.roc.why_undefined():
            return reason
        value, slope = self.roc.eer(), self._slope(self.roc.crossing())
        jackknife = self._fnmr_jackknife(value).mean_with(self._fmr_jackknife(value), slope / (1 + slope))
        return Statistic(value, jackknife, threshold=self.roc.equal_error_threshold())

    def auc(self) -> Statistic | str:
        """Return the AUC. Its variance is that of each trial's place among the other side's scores."""
        if reason := self.roc.why_undefined():
            return reason
        value, mates, others = self.roc.auc(), self.roc.rejected_genuine, self.roc.rejected_impostors
        beating = _placed(self.genuine, mates, _midpoints(others), value)
        beaten = _placed(self.impostors, others, 1 - _midpoints(mates), value)
        return Statistic(
            value, replace(beating.plus(1, beaten, 1), trials=min(beating.trials, beaten.trials))
        )

    def fnmr_at(self, fmr: float, what: str = "impostor scores") -> Statistic | str:
        """Return the FNMR at an FMR. Its variance includes that of the threshold, found on these trials."""
        roc = self.roc
        too_rare = why_too_rare(fmr, roc.impostors, what)
        if reason := roc.why_undefined() or too_rare:
            return reason
        point = roc.point_for(fmr)
        misses = roc.misses(point)
        value = misses / roc.genuine
        slope = self._slope(point) * value * (1 - value) / (fmr * (1 - fmr)) if fmr < 1 else 0
        jackknife = self._fnmr_jackknife(value).plus(1, self._fmr_jackknife(fmr), slope)
        return Statistic(value, jackknife, misses, roc.genuine, roc.threshold(point))

    def at(self, threshold: float) -> Statistics:
        """Return the FMR and the FNMR at a threshold that was fixed beforehand."""
        roc, point = self.roc, self.roc.point_at(threshold)
        figures: Statistics = {"fmr": "there are no impostor scores", "fnmr": "there are no genuine scores"}
        if point is None:
            return dict.fromkeys(figures, _NOT_COUNTED)
        if roc.impostors:
            count = roc.false_matches(point)
            value = count / roc.impostors
            figures["fmr"] = Statistic(value, self._fmr_jackknife(value), count, roc.impostors, threshold)
        if roc.genuine:
            count = roc.misses(point)
            value = count / roc.genuine
            figures["fnmr"] = Statistic(value, self._fnmr_jackknife(value), count, roc.genuine, threshold)
        return figures

    def _fnmr_jackknife(self, rate: float) -> JackknifeVariance:
        return self.genuine.rejection_jackknife(rate)

    def _fmr_jackknife(self, rate: float) -> JackknifeVariance:
        return self.impostors.rejection_jackknife(1 - rate).opposite()

    def _slope(self, point: int) -> float:
        """How fast the log odds of FNMR rise as those of FMR fall: on these axes an ROC bends little."""
        roc = self.roc

        def odds(at: int) -> tuple[float, float]:
            return _log_odds(roc.misses(at), roc.genuine), -_log_odds(roc.false_matches(at), roc.impostors)

        def along(distance: float) -> tuple[float, float]:
            return odds(
                bisect_left(range(roc.last), sum(odds(point)) + distance, key=lambda at: sum(odds(at)))
            )

        fewest = min(roc.misses(point), roc.genuine - roc.misses(point), roc.false_matches(point))
        reach = 0.5 + 4 / sqrt(fewest + 1)
        rise, fall = (after - before for before, after in zip(along(-reach), along(reach), strict=True))
        return (rise + reach / 20) / (fall + reach / 20)


def half_total_error(rates: Statistics) -> Statistic | str:
    """Return the mean of the FMR and the FNMR in `rates`."""
    fmr, fnmr = rates["fmr"], rates["fnmr"]
    if isinstance(fmr, str):
        return fmr
    if isinstance(fnmr, str):
        return fnmr
    return Statistic(
        (fmr.value + fnmr.value) / 2, fnmr.jackknife.mean_with(fmr.jackknife), threshold=fmr.threshold
    )


def _log_odds(count: int, total: int) -> float:
    return log((count + 0.5) / (total - count + 0.5))


def _midpoints(rejected: Ints) -> Floats:
    """For each cell, the share of a side's trials below it, its own counting half."""
    return np.asarray((rejected[1:] + rejected[:-1]) / (2 * rejected[-1]))


def _placed(side: RocSide, rejected: Ints, placement: Floats, auc: float) -> JackknifeVariance:
    """One side's part in the jackknife of the AUC, which is the mean of its trials' placements."""
    counts = np.diff(rejected)
    variance = float((counts * np.square(placement - auc)).sum()) / side.population.total
    return side.population.jackknife(side.sums(counts, placement), auc, variance)
