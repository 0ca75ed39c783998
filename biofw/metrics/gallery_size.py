"""The figures of searches through a smaller gallery: their exact mean over all such parts of the real one."""

from bisect import bisect_left
from math import sqrt

import numpy as np

from biofw.arrays import Floats, Ints
from biofw.metrics.identification import FPIRS, open_set, rank1
from biofw.metrics.variance import Statistic, Statistics
from biofw.trials.tally import Tally, Trials

NO_SCORES = "it needs every score, which `biofw evaluate --save-scores` keeps"


def by_gallery_size(tally: Tally, scores: Trials | None, closed_only: bool) -> dict[int, Statistics]:
    """Return rank-1, and FNIR at each target FPIR, at round sizes of gallery up to the one that was tested.

    A size counts the impostor templates and one mate. Each has a threshold of its own.
    """
    if (searches := tally.searches) is None or not searches.mated.any():
        return {}
    index, mated = tally.index, searches.mated
    whole = {"rank1": rank1(index, searches)} | ({} if closed_only else open_set(index, searches))
    # Folds may differ in size, and only the scores tell by how much.
    others = np.full(len(mated), round((tally.impostors.total + mated.sum()) / len(mated))) - mated
    if scores is not None:
        impostor = index.probe_subject[scores.probe] != index.template_subject[scores.template]
        others = np.bincount(scores.probe[impostor], minlength=len(mated))
        scores = scores.select(~mated[scores.probe] & ~np.isnan(scores.score))
        scores = scores.select(np.argsort(-scores.score))
    largest = int((others + mated).max())
    sizes = [size for power in range(10) for step in (1, 2, 5) if 1 < (size := step * 10**power) < largest]
    figures: dict[int, Statistics] = {}
    for size in sizes:
        first = _none_drawn(searches.rank[mated] - 1, others[mated], size - 1) * (searches.rank[mated] > 0)
        figures[size] = {"rank1": _like(whole["rank1"], float(first.mean()))}
        for fpir in FPIRS:
            if isinstance(fnir := whole.get(key := f"fnir@fpir={fpir}"), Statistic):
                if scores is None:
                    figures[size][key] = NO_SCORES
                    continue
                rejected = _highest_rejected(scores, np.flatnonzero(~mated), others, size, fpir)
                found = first * (searches.mate_score[mated] > rejected)
                figures[size][key] = _like(fnir, 1 - float(found.mean()))
    return figures | {largest: {key: it for key, it in whole.items() if isinstance(it, Statistic)}}


def _none_drawn(marked: Ints, total: Ints, drawn: int) -> Floats:
    """The chance that none of the `marked` among `total` templates is in a draw of some of them."""
    from scipy.special import gammaln  # slow to import

    taken, clean = np.minimum(drawn, total), total - np.maximum(marked, 0)
    ways = gammaln(clean + 1) - gammaln(np.maximum(clean - taken, 0) + 1)
    return np.where(clean < taken, 0, np.exp(ways - gammaln(total + 1) + gammaln(total - taken + 1)))


def _highest_rejected(falling: Trials, strangers: Ints, others: Ints, size: int, fpir: float) -> float:
    """The highest score of a probe without a mate that must be rejected, to keep within the FPIR."""

    def too_many(count: int) -> bool:
        alarming = np.bincount(falling.probe[: count + 1], minlength=len(others))[strangers]
        return bool(1 - _none_drawn(alarming, others[strangers], size).mean() > fpir * (1 + 1e-9))

    first = bisect_left(range(len(falling.score)), True, key=too_many)
    return float(falling.score[first]) if first < len(falling.score) else -np.inf


def _like(whole: Statistic | str, value: float) -> Statistic | str:
    """A rate with the design effect of the whole gallery's. That errs wide, as a mean varies less."""
    if isinstance(whole, str):
        return whole
    value, spread = min(max(value, 0), 1), whole.value * (1 - whole.value)
    factor = sqrt(value * (1 - value) / spread) if spread else 0
    return Statistic(value, whole.jackknife.times(factor))
