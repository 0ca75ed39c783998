"""A quicker way to the same sums, for probes that hold few distinct values, as histograms do.

Each feature's term is worked out once for each value that the probes take there. A probe's sum then needs
only additions. They are those of `kernels.sum_terms`, in the same order, so the scores are identical.
"""

from typing import NamedTuple

import numpy as np

import biofw
from biofw import Array
from biofw_plugins.matchers.kernels import RUN, SPAN, term, transpose
from biofw_plugins.simd import LANES, aligned_zeros, convert, load, spread, store

_MOST_LEVELS = 2**16 // RUN  # so that a row of the table has a 16-bit number
_PROBES_PER_LEVEL = 6  # with fewer, filling the table costs more than it saves


class Levels(NamedTuple):
    """Probes as references into a table, which is filled anew for each run of features."""

    values: Array
    """The value of each level: 0, 1 / n, 2 / n and so on."""
    counts: Array
    """(runs, RUN): how many levels each feature needs."""
    rows: Array
    """(runs, probes, RUN): the table's row for each value of each probe."""
    table: Array
    """(rows, LANES): room for the terms of one run."""


def find_levels(probes: Array) -> Levels | None:
    """None, unless the probes are counts or shares of one total, and numerous enough to gain by it."""
    if len(probes) < 2 * _PROBES_PER_LEVEL:
        return None
    some = probes[:: len(probes) // _PROBES_PER_LEVEL]
    total = np.rint(1 / some.min(where=some > 2.0**-16, initial=1))
    if not np.array_equal(np.rint(np.abs(some) * total) / total, some):
        return None
    highest = np.rint(probes.max(axis=0) * total)
    if not highest.max(initial=0) < _MOST_LEVELS or highest.sum() * _PROBES_PER_LEVEL > probes.size:
        return None
    counts = np.pad(highest.astype(np.intp) + 1, (0, -len(highest) % RUN)).reshape(-1, RUN)
    ends = counts.cumsum(axis=1)
    rows = np.empty((len(counts), len(probes), RUN), np.uint16)
    line = np.zeros(counts.size, np.int32)
    if not _find_rows(probes, total, (ends - counts).astype(np.uint16), line, rows):
        return None
    values = np.arange(counts.max(initial=0), dtype=probes.dtype) / total
    return Levels(values, counts, rows, aligned_zeros(ends.max(initial=0), probes.dtype))


@biofw.kernel()
def _find_rows(probes: Array, total: float, firsts: Array, line: Array, rows: Array) -> bool:
    """Fills `rows`, or gives up at the first probe with a value that is not exactly a level."""
    for probe in range(len(probes)):
        misfit = False
        for k in range(probes.shape[1]):
            level = np.rint(abs(probes[probe, k]) * total)
            misfit |= level / total != probes[probe, k]
            line[k] = np.int32(level)
        if misfit:
            return False
        for run in range(len(rows)):
            for k in range(RUN):
                rows[run, probe, k] = firsts[run, k] + line[run * RUN + k]
    return True


@biofw.kernel()
def sum_levels(
    kind: int, weights: Array, levels: Levels, gallery: Array, panel: Array, totals: Array
) -> None:
    """As `kernels.sum_terms`."""
    values, counts, rows, table = levels
    for run in range(len(rows)):
        start = run * RUN
        if start % SPAN == 0:
            transpose(gallery, start, panel)
        length, row = min(RUN, len(weights) - start), 0
        for k in range(length):
            b, weight = load(panel, (start % SPAN + k) * LANES), weights[start + k]
            for level in range(counts[run, k]):
                store(table, row * LANES, term(kind, spread(values[level], panel), b, weight))
                row += 1
        for probe in range(rows.shape[1]):
            partial = spread(0, panel)
            for k in range(length):
                partial = partial + load(table, rows[run, probe, k] * LANES)
            store(totals, probe * LANES, load(totals, probe * LANES) + convert(partial, totals))
