"""The common part of matchers whose compiled loop scores listed pairs of arrays of varying length."""

from typing import ClassVar

import numpy as np

from biofw import Array, Ragged


class Pairwise:
    """A whole matrix and a list of pairs are both a list of (row, column) to it."""

    variable_length: ClassVar[bool] = True
    releases_gil: ClassVar[bool] = True

    def compare(self, probes: Ragged, gallery: Ragged) -> Array:
        rows, columns = np.divmod(np.arange(len(probes) * len(gallery)), max(len(gallery), 1))
        return failing_at_nan(self._scores(probes, gallery, rows, columns).reshape(len(probes), len(gallery)))

    def compare_pairs(self, probes: Ragged, gallery: Ragged) -> Array:
        rows = np.arange(min(len(probes), len(gallery)))
        return failing_at_nan(self._scores(probes, gallery, rows, rows))

    def _scores(self, probes: Ragged, gallery: Ragged, rows: Array, columns: Array) -> Array:
        """Return a score for each of these pairs, or NaN for one that fails."""
        raise NotImplementedError


def failing_at_nan(scores: Array) -> Array:
    """Mask the scores that are NaN, which makes those comparisons failures."""
    return np.ma.array(scores, mask=failed) if (failed := np.isnan(scores)).any() else scores
