"""The check that a result never depends on the rest of its batch.

A plugin that breaks this rule learns from the probes, and so flatters itself. The conformance suite runs the
check on made-up data, and every evaluation on its own.
"""

import warnings
from collections.abc import Callable, Iterable

import numpy as np

from biofw.arrays import Array, Ints

ROUNDING = 1e-4
"""How far float32 sums in another order may move a result, as a share of its largest value."""
COARSE_ROUNDING = 0.01
"""How far half precision or cancellation may move results besides, as a share of their range."""
FLIPS = 0.25
"""The share of a quantised feature's values that rounding may flip, since some lie right on a threshold."""
_MOST_LEVELS = 16
BATCH = 6
"""How many samples an evaluation tries together."""


def same(
    first: Iterable[Array], second: Iterable[Array], tolerance: float = ROUNDING, of_range: float = 0
) -> bool:
    """Tell whether two series of arrays are equal, but for a share of each one's largest value and range."""
    for one, other in zip(first, second, strict=True):
        finite = one[np.isfinite(one)].astype(float)
        allowed = tolerance * np.abs(finite).max() + of_range * np.ptp(finite) if finite.size else 0
        if one.shape != other.shape or not np.allclose(one, other, 0, allowed, equal_nan=True):
            return False
    return True


def depends_on_batch(
    run: Callable[[Ints], Iterable[Array]], count: int, of_range: float = 0, flips: float = 0
) -> bool:
    """Tell whether any of `count` items gets another result alone than among the others.

    `run` takes the numbers of some items, and returns a result for each.
    """
    # Alone, a sample has no deviation to divide by: that is the finding, and no cause for a warning.
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        together = [np.array(result) for result in run(np.arange(count))]
        alone = [np.array(result) for item in reversed(range(count)) for result in run(np.array([item]))]
    if [result.shape for result in together] != [result.shape for result in reversed(alone)]:
        return True
    one, other = (np.concatenate([result.ravel() for result in side]) for side in (together, alone[::-1]))
    if same([one], [other], of_range=of_range):
        return False
    is_quantised = len(np.union1d(one, other)) <= min(_MOST_LEVELS, one.size / 4)
    return not (is_quantised and np.mean(one != other) <= flips)


def other_trials_used(
    score: Callable[[Ints, Ints], Array], probes: int, gallery: int, of_range: float = 0
) -> list[str]:
    """Return which of "probes" and "gallery" hold other samples that a score depends on.

    `score` takes the numbers of some probes and of some templates, and returns their matrix of scores.
    """
    rows, columns = np.arange(probes), np.arange(gallery)
    by_row = depends_on_batch(lambda some: score(some, columns), probes, of_range)
    by_column = depends_on_batch(lambda some: score(rows, some).T, gallery, of_range)
    return ["probes"] * by_row + ["gallery"] * by_column
