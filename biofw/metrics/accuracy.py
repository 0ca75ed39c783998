"""The accuracy on a pair list, at thresholds that never saw the pairs that they judge."""

from dataclasses import replace

import numpy as np

from biofw.arrays import Bools, Floats
from biofw.metrics.pair_means import Part, mean_over_pairs
from biofw.metrics.rates import halfway
from biofw.metrics.variance import Statistic
from biofw.trials.bins import run_starts
from biofw.trials.tally import PairList, TrialIndex


def accuracy(
    index: TrialIndex, pairs: PairList, development: PairList | None, generalised: bool
) -> Statistic | str:
    """Return the share of pairs that are judged rightly, or the reason why there is none.

    Each of several folds takes its threshold from the others, and a single fold from `development`.
    """
    scored, folds = ~np.isnan(pairs.trials.score), np.unique(pairs.fold[run_starts(pairs.fold)])
    if not scored.any():
        return "undefined: no pair has a score"
    if len(folds) == 1 and development is None:
        return "there is one fold and no development set, so no other pairs can fix the threshold"
    scores, fixed = pairs.trials.score.astype(np.float64), None
    if len(folds) > 1 or development is None:
        threshold, order = np.empty(len(scores)), np.argsort(scores)
        rising, genuine, fold_of = scores[order], pairs.genuine[order], pairs.fold[order]
        for fold in folds:
            threshold[pairs.fold == fold] = _best_threshold(rising[fold_of != fold], genuine[fold_of != fold])
    else:
        order = np.argsort(development.trials.score)
        fixed = _best_threshold(development.trials.score[order], development.genuine[order])
        threshold = np.full(len(scores), fixed)
    if np.isnan(threshold).any():
        others = "for one fold, the other folds" if len(folds) > 1 else "the development pairs"
        return f"{others} lack genuine or impostor scores, and so cannot fix a threshold"
    counted = scored | generalised
    right = (scores >= threshold) == pairs.genuine
    first, second = index.probe_subject[pairs.trials.probe], index.template_subject[pairs.trials.template]
    mean = mean_over_pairs(index, [Part(right[counted], first[counted], second[counted])]).mean
    return replace(mean, count=int(right[counted].sum()), total=int(counted.sum()), threshold=fixed)


def _best_threshold(rising: Floats, genuine: Bools) -> float:
    """The lowest of the most accurate thresholds, halfway between two scores. Failures are sorted last.

    NaN without both kinds of pair.
    """
    scored = np.count_nonzero(~np.isnan(rising))
    if genuine[:scored].all() or not genuine[:scored].any():
        return np.nan
    scores = np.concatenate([[-np.inf], rising[:scored], [np.inf]])
    gain = np.concatenate([[0], np.where(genuine[:scored], -1, 1).cumsum()])
    possible = scores[:-1] < scores[1:]
    possible[0] = True
    cut = np.flatnonzero(possible)[gain[possible].argmax()]
    return halfway(float(scores[cut]), float(scores[cut + 1])) if cut else -np.inf
