"""Kernels that sum one term for each feature, for `LANES` gallery rows at a time.

Every kernel adds the same terms in the same order: in runs of `RUN` features, whose sums are added in
float64. So a pair has one score, whichever kernel computes it and wherever it stands in a tile.
"""

from typing import Any

import numpy as np

import biofw
from biofw import Array
from biofw_plugins.simd import LANES, convert, if_less, interleave, load, prefetch, spread, store

RUN = 32
SPAN = 128  # features of the gallery rows that are held at a time, in the fastest cache
CHI_SQUARE, ABSOLUTE, SQUARED, SMALLER, UNEQUAL = range(5)
_TINY = float(np.finfo(np.float32).tiny)  # makes 0 / 0 zero


@biofw.kernel(forceinline=True)
def term(kind: int, a: Any, b: Any, weight: float) -> Any:
    gap = a - b
    if kind == ABSOLUTE:
        return abs(gap)
    if kind == CHI_SQUARE:
        return gap / (abs(a) + spread(_TINY, a) + abs(b)) * gap * spread(weight, a)
    if kind == SQUARED:
        return gap * gap
    zero = spread(0, a)
    if kind == SMALLER:
        return if_less(a, b, a, b) + zero * a  # the comparison alone would drop a NaN in a
    return if_less(zero, abs(gap), spread(1, a), abs(gap))


@biofw.kernel()
def transpose(rows: Array, start: int, panel: Array) -> int:
    """Fills `panel` (SPAN, LANES) with the features from `start` on, a row in each lane. Returns how many."""
    count, features = rows.shape
    length = min(SPAN, features - start)
    whole = length - length % LANES
    for square in range(0, whole, LANES):
        for lane in range(count):
            store(panel, (square + lane) * LANES, load(rows, lane * features + start + square))
        half = LANES // 2
        while half:  # interleaving rows that are ever closer together transposes a square
            for pair in range(LANES // 2):
                first = (square + pair + (pair & -half)) * LANES
                second = first + half * LANES
                low, high = interleave(load(panel, first), load(panel, second))
                store(panel, first, low)
                store(panel, second, high)
            half //= 2
    for k in range(whole, length):
        for lane in range(count):
            panel[k, lane] = rows[lane, start + k]
    return int(length)


@biofw.kernel()
def sum_pairs(kind: int, weights: Array, probes: Array, gallery: Array, panels: Array, totals: Array) -> None:
    """Adds to `totals` (LANES,) the terms of up to `LANES` probes, each against its own gallery row."""
    for start in range(0, len(weights), SPAN):
        transpose(probes, start, panels[:SPAN])
        length = transpose(gallery, start, panels[SPAN:])
        for run in range(0, length, RUN):
            partial = spread(0, panels)
            for k in range(run, min(run + RUN, length)):
                a, b = load(panels, k * LANES), load(panels, (SPAN + k) * LANES)
                partial = partial + term(kind, a, b, weights[start + k])
            store(totals, 0, load(totals, 0) + convert(partial, totals))


@biofw.kernel()
def sum_terms(kind: int, weights: Array, probes: Array, gallery: Array, panel: Array, totals: Array) -> None:
    """Adds to `totals` (probes, LANES) the terms of each probe against up to `LANES` gallery rows."""
    for start in range(0, len(weights), SPAN):
        length = transpose(gallery, start, panel)
        for probe in range(len(probes)):
            total = load(totals, probe * LANES)
            for run in range(0, length, RUN):
                # A later probe's span is too far away for the processor to foresee.
                for line in range(0, RUN, 16):
                    prefetch(probes, (probe + 2) * len(weights) + start + run + line)
                partial = spread(0, panel)
                for k in range(run, min(run + RUN, length)):
                    a, b = spread(probes[probe, np.uintp(start + k)], panel), load(panel, k * LANES)
                    partial = partial + term(kind, a, b, weights[np.uintp(start + k)])
                total = total + convert(partial, totals)
            store(totals, probe * LANES, total)
