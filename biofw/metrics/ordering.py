"""Puts the clusters of many trials in the order of their scores."""

import numpy as np

from biofw.arrays import Floats, Ints
from biofw.trials.bins import distinct
from biofw.trials.tally import MAX_CLUSTERS

_LARGEST = np.finfo(np.float64).max


def in_order_of(scores: Floats, rising: Floats, cluster: Ints) -> Ints:
    """Return `cluster[np.argsort(scores)]`, given the same scores `rising`. None may be NaN.

    It is several times as quick to sort the scores with their clusters in the place of their last bytes.
    """
    tagged = _but_the_last_byte(scores)
    bits = tagged.view(np.int64)
    bits |= cluster
    tagged.sort()
    found = bits.astype(cluster.dtype)
    bits &= -MAX_CLUSTERS
    # The few scores that differ in that byte alone are sorted again.
    if len(close := distinct(tagged[1:][(tagged[1:] == tagged[:-1]) & (rising[1:] != rising[:-1])])):
        places = np.isin(tagged, close)
        rows = np.flatnonzero(np.isin(_but_the_last_byte(scores, tagged), close))
        found[places] = cluster[rows[np.argsort(scores[rows])]]
    return np.asarray(found)


def _but_the_last_byte(scores: Floats, out: Floats | None = None) -> Floats:
    rough: Floats = np.clip(
        scores, -_LARGEST, _LARGEST, out=out, dtype=np.float64
    )  # a tag makes infinity NaN
    bits = rough.view(np.int64)
    bits &= -MAX_CLUSTERS
    return rough
