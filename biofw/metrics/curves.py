"""What the plots draw. Scores are the tally's, in which distances are negated, and failures are left out."""

from typing import NamedTuple

import numpy as np

from biofw.arrays import Floats, Ints
from biofw.metrics.rates import Roc
from biofw.trials.tally import Tally

_HIDDEN_TAIL = 0.0005


class Distributions(NamedTuple):
    """The histograms of the genuine and the impostor scores."""

    bounds: Floats
    """Evenly spaced; one more than the bars."""
    genuine: Floats
    """The share of the scores in each bar. The end bars take in the outliers."""
    impostor: Floats


def cmc(tally: Tally) -> Floats:
    """Return the CMC: item k is the share of mated probes found within rank k + 1. Failures never are."""
    searches = tally.searches
    if searches is None or not searches.mated.any():
        return np.empty(0)
    gallery = round((tally.impostors.total + np.count_nonzero(searches.mated)) / len(searches.mated))
    ranks = searches.rank[searches.mated]
    return np.asarray(np.bincount(ranks, minlength=gallery + 1)[1:].cumsum() / len(ranks))


def bayes_error(roc: Roc, log_odds: Floats) -> tuple[Floats, Floats]:
    """Return the least normalised cost at each log odds of the prior, and the cost at Bayes's threshold."""
    fmr, fnmr, threshold = roc.curve()
    odds, bayes = np.exp(-log_odds), np.searchsorted(threshold, -log_odds)
    least, point = np.empty(len(odds)), len(fmr)
    for at in np.argsort(log_odds):  # the best threshold falls as the prior rises
        costs = fnmr[: point + 1] + odds[at] * fmr[: point + 1]
        least[at] = costs[point := int(costs.argmin())]
    return least / np.minimum(odds, 1), (fnmr[bayes] + odds * fmr[bayes]) / np.minimum(odds, 1)


def distributions(counts: Roc, bars: int = 60) -> Distributions:
    """Return histograms of both classes of score. Impostors counted together are spread evenly."""
    sides = counts.rejected_genuine, counts.rejected_impostors
    first, last = np.searchsorted(counts.edges, -np.inf, side="right"), len(counts.edges) - 2
    tails = [np.searchsorted(side, side[-1] * np.array([_HIDDEN_TAIL, 1 - _HIDDEN_TAIL])) for side in sides]
    ends = np.clip(np.array([np.min(tails), np.max(tails)]) // 2 - 1, first, last)
    low, high = np.clip(counts.edges[ends], -1e300, 1e300)
    margin = 0 if low < high else max(abs(low), 1) / 2
    bounds = np.linspace(low - margin, high + margin, bars + 1)
    genuine, impostor = (
        np.diff(_below(counts.edges, side, bounds[1:-1]) / side[-1], prepend=0, append=1) for side in sides
    )
    return Distributions(bounds, genuine, impostor)


def _below(edges: Floats, rejected: Ints, bounds: Floats) -> Floats:
    """How many scores lie below each bound."""
    edge = np.searchsorted(edges, bounds)
    previous = np.where(edge > 0, edges[edge - 1], -np.inf)
    with np.errstate(all="ignore"):  # in a cell without a finite end, the scores stand at its other end
        share = np.nan_to_num((bounds - previous) / (edges[edge] - previous), nan=0)
    share[edges[edge] == bounds] = 1
    return np.asarray(rejected[2 * edge + 1] + share * (rejected[2 * edge + 2] - rejected[2 * edge + 1]))
