"""The arithmetic of a template's mean feature. It is imported on use, since it needs numba."""

import numpy as np

from biofw.arrays import Array, Floats, Ints
from biofw.jit import kernel
from biofw.protocols.pooling import Pooling
from biofw.protocols.protocol import Templates


def mean_features(features: Array, templates: Templates, pooling: Pooling) -> Array:
    """Return the mean feature of each template, from a stack that has the features of their rows in order."""
    values = np.ascontiguousarray(features, np.result_type(features.dtype, np.float32)).reshape(
        len(features), -1
    )
    shares = pooling.shares(templates.rows, templates.bounds)
    means = np.zeros((len(templates), values.shape[1]), values.dtype)
    factors = shares / _lengths(values) if pooling.unit_samples else shares
    _add_up(values, factors.astype(values.dtype), templates.bounds.astype(np.int64), means)
    divisors = _lengths(means) if pooling.unit_templates else np.add.reduceat(shares, templates.bounds[:-1])
    means /= divisors[:, np.newaxis]
    return means.reshape(len(templates), *features.shape[1:])


def _lengths(rows: Array) -> Floats:
    """A row of zeros has no direction, and stays as it is."""
    lengths = np.sqrt(np.vecdot(rows, rows))
    return np.where(lengths > 0, lengths, 1)


@kernel()
def _add_up(values: Array, factors: Array, bounds: Ints, sums: Array) -> None:
    for template in range(len(sums)):
        total = sums[template]
        for row in range(bounds[template], bounds[template + 1]):
            factor, sample = factors[row], values[row]
            for at in range(len(total)):
                total[at] += factor * sample[at]
