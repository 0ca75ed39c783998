"""What the matchers that sum a term for each feature have in common."""

from typing import ClassVar

import numpy as np

from biofw import Array
from biofw_plugins.matchers import kernels, lookup
from biofw_plugins.matchers.rows import as_rows
from biofw_plugins.simd import LANES, aligned_zeros


class Termwise:
    """A matcher whose score is a sum, over the features, of the term that `term` names."""

    term: ClassVar[int]
    releases_gil: ClassVar[bool] = True

    def compare(self, probes: Array, gallery: Array) -> Array:
        return self._score(probes, gallery, paired=False)

    def compare_pairs(self, probes: Array, gallery: Array) -> Array:
        return self._score(probes, gallery, paired=True)

    def _weights(self, shape: tuple[int, ...]) -> Array:
        """The weight of each feature, broadcasting against `shape`."""
        return np.ones(())

    def _finish(self, sums: Array, features: int) -> Array:
        return sums

    def _score(self, probes: Array, gallery: Array, *, paired: bool) -> Array:
        add_up = _row_against_row if paired else _all_against_all
        shape = probes.shape[1:]
        probes, gallery = as_rows(probes, gallery, paired=paired)
        weights = np.broadcast_to(self._weights(shape), shape).astype(probes.dtype).ravel()
        with np.errstate(over="ignore", invalid="ignore"):
            sums = add_up(self.term, weights, probes, gallery)
        if sums.dtype == np.float32 and not np.isfinite(sums).all():  # float64 may have the range
            sums = add_up(self.term, *(array.astype(np.float64) for array in (weights, probes, gallery)))
        return self._finish(sums, len(weights))


def _all_against_all(term: int, weights: Array, probes: Array, gallery: Array) -> Array:
    sums = np.empty((len(probes), len(gallery)), probes.dtype)
    panel, totals = aligned_zeros(kernels.SPAN, probes.dtype), aligned_zeros(len(probes), np.float64)
    levels = lookup.find_levels(probes) if len(gallery) > LANES else None
    for start in range(0, len(gallery), LANES):
        rows = gallery[start : start + LANES]
        totals.fill(0)
        if levels:
            lookup.sum_levels(term, weights, levels, rows, panel, totals)
        else:
            kernels.sum_terms(term, weights, probes, rows, panel, totals)
        sums[:, start : start + LANES] = totals[:, : len(rows)]
    return sums


def _row_against_row(term: int, weights: Array, probes: Array, gallery: Array) -> Array:
    totals = np.zeros(len(probes) + LANES)
    panels = aligned_zeros(2 * kernels.SPAN, probes.dtype)
    for start in range(0, len(probes), LANES):
        some = slice(start, start + LANES)
        kernels.sum_pairs(term, weights, probes[some], gallery[some], panels, totals[some])
    return totals[: len(probes)].astype(probes.dtype)
