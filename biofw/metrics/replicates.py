"""The variance of any function of the trials, by Fay's generalised replication (Fay 1989; Judkins 1990).

In each replicate, every cluster of subjects weighs 1 + FAY or 1 - FAY, by the signs in one row of a Hadamard
matrix. With m[r] the function's value on replicate r,

    variance = mean((m[r] - mean(m)) ** 2) / FAY ** 2.

For a mean this is exactly the jackknife of `variance.py`. Unlike that, replication also suits quantiles (Shao
and Wu 1992). All systems get the same replicates, so their differences pair up.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np

from biofw.arrays import Floats
from biofw.metrics.variance import with_variances

FAY = 0.8
"""Near 1, a replicate all but drops a subject, and so shows how much a curved metric can hang on one."""

_FEWEST_REPLICATES, _MOST_REPLICATES = 32, 256
_WALKS = 63


def replicate_weights(clusters: int) -> Floats:
    """Return each cluster's weight in each replicate, as (replicates, clusters)."""
    replicates = min(max(1 << clusters.bit_length(), _FEWEST_REPLICATES), _MOST_REPLICATES)
    return np.asarray(1 + FAY * _hadamard(replicates)[:, np.arange(clusters) % (replicates - 1)])


def replicate_shifts(values: Floats) -> Floats:
    """Return how far each cluster pulls a function that has these values on the replicates, along axis 0.

    Those after the last cluster's are the pulls that two clusters have only together.
    """
    with np.errstate(invalid="ignore"):  # a value may be infinite
        return np.asarray(_hadamard(len(values)).T @ (values - values.mean(axis=0)) / (FAY * len(values)))


def independent_shifts(rates: Sequence[Floats], trials: Sequence[float]) -> list[Floats]:
    """Return (clusters, rates) shifts for both sides of an ROC of independent trials, from its rates alone.

    Each side's rates rise from 0 to 1. Their errors are then a Brownian bridge, of which each cluster takes
    one walk, by signs that are always the same.
    """
    random, found = np.random.default_rng(0), []
    for side, (rising, count) in enumerate(zip(rates, trials, strict=True)):
        steps = np.sqrt(np.diff(rising, prepend=0))
        walks = (random.choice([-1, 1], (len(rising), _WALKS)).T * steps).cumsum(axis=1)
        shifts = with_variances(walks - walks[:, -1:] * rising, rising * (1 - rising) / count)
        found.append(np.pad(shifts, ((_WALKS * side, _WALKS * (1 - side)), (0, 0))))
    return found


@cache
def _hadamard(size: int) -> Floats:
    """Sylvester's matrix without its constant column: the others are orthogonal, and each sums to zero."""
    rows = np.arange(size)
    return np.where(np.bitwise_count(rows[:, np.newaxis] & rows[1:]) & 1, -1.0, 1.0)
