"""The compiled loops that count a block of scores.

Each step is a short loop of its own over a stretch of a row, so that the processor can overlap the look-ups
of many scores. Indices are unsigned, which spares each one numba's test for a negative index.
The loops make no arrays, since loading one that does imports much more of numba.
"""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from biofw.arrays import Array, Floats, Ints
from biofw.jit import kernel
from biofw.trials.bins import FAILED, Bins, Lookup
from biofw.trials.groups import NO_GROUP
from biofw.trials.tally import ImpostorCounts, RankState, cluster_of

_BUCKETS_AN_EDGE = 8
_MAX_BUCKETS = 2**21
_STRETCH = 512


class _Rows(NamedTuple):
    subject: Array
    cluster: Array
    first_column: Array
    mate_score: Array


_tables: WeakKeyDictionary[Bins, tuple[Lookup, Ints]] = WeakKeyDictionary()


def count_block(
    counts: ImpostorCounts,
    scores: Floats,
    probe_subject: Ints,
    template_subject: Ints,
    mate_score: Floats,
    first_column: Ints | None = None,
    people: tuple[Ints, Ints] | None = None,
) -> RankState:
    """Count a probes x templates block in place, but for genuine cells and those before `first_column`.

    `people` are those behind the probes and the templates, if they are not the subjects. Return how each
    probe stands against its `mate_score`, with the block's columns for its templates.
    """
    ranks = RankState.empty(len(scores))
    first = np.zeros(len(scores), np.int64) if first_column is None else _plain(first_column, np.int64)
    probe_cluster, template_cluster = map(cluster_of, people or (probe_subject, template_subject))
    rows = _Rows(_plain(probe_subject, np.int64), probe_cluster, first, _plain(mate_score, float))
    columns = _plain(template_subject, np.int64), template_cluster
    filled = counts.by_cell[0], counts.by_cluster[0], ranks.beaten_by, ranks.top_score, ranks.top_template
    room = np.empty(counts.bins.slots, np.int64), np.empty((2, _STRETCH), np.uint32)
    _count(_plain_scores(scores), rows, *columns, *_tables_for(counts.bins), *filled, *room)
    return ranks


def count_groups(
    counts: ImpostorCounts, scores: Floats, probe_person: Ints, template_person: Ints, group: Ints
) -> None:
    """Count each score of a block in place, in the `group` given for it, unless that is `NO_GROUP`."""
    clusters, tables = (cluster_of(probe_person), cluster_of(template_person)), _tables_for(counts.bins)
    filled = counts.by_cell, counts.by_cluster
    scores = _plain_scores(scores)
    room = np.empty_like(scores[0]), np.empty((3, scores.shape[1]), np.uint32)
    _count_groups(scores, _plain(group, np.int16), *clusters, *tables, *filled, *room)


def _plain_scores(scores: Floats) -> Array:
    return _plain(scores, np.float32 if scores.dtype == np.float32 else np.float64)


def _plain(array: Array, dtype: type) -> Array:
    """In the one layout that the kernel is compiled for."""
    return np.require(array, dtype, ["C", "W", "E"])


def _tables_for(bins: Bins) -> tuple[Lookup, Ints]:
    """To find a score's cell, and a cell's slot."""
    if bins not in _tables:
        # Most edges may be genuine scores, far above the impostors. The grid follows the impostors.
        buckets = min(_BUCKETS_AN_EDGE * len(bins.edges), _MAX_BUCKETS)
        slot_of_cell = np.repeat(np.arange(bins.slots, dtype=np.uint16), np.diff(bins.slot_bounds))
        _tables[bins] = Lookup.of(bins.edges, buckets, bins.edges[bins.grid]), slot_of_cell
    return _tables[bins]


@kernel()
def _count(
    scores: Array,
    rows: _Rows,
    template_subject: Array,
    template_cluster: Array,
    lookup: Lookup,
    slot_of_cell: Array,
    by_cell: Array,
    clusters: Array,
    beaten_by: Array,
    top_score: Array,
    top_column: Array,
    own: Array,
    work: Array,
) -> None:
    slots, columns = clusters.shape[1], scores.shape[1]
    buckets, cells = work[0], work[1]
    for row in range(len(scores)):
        cluster = rows.cluster[row]
        for slot in range(slots):
            own[slot] = clusters[cluster, slot]
        start, top_score[row], top_column[row] = max(rows.first_column[row], 0), np.nan, -1
        while start < columns:
            stop = start + _impostors_ahead(template_subject[start : start + _STRETCH], rows.subject[row])
            stretch = scores[row, start:stop]
            _find_cells(stretch, lookup, buckets, cells)
            beaten, best = _standing(stretch, cells, rows.mate_score[row], top_score[row])
            beaten_by[row] += beaten
            if best >= 0:
                top_score[row], top_column[row] = stretch[best], start + best
            _add(cells, template_cluster[start:stop], slot_of_cell, by_cell, own, clusters)
            start = stop
            while start < columns and template_subject[start] == rows.subject[row]:
                start += 1
        for slot in range(slots):  # overwriting makes a trial within the probe's cluster count once
            clusters[cluster, slot] = own[slot]


@kernel()
def _count_groups(
    scores: Array,
    groups: Array,
    probe_cluster: Array,
    template_cluster: Array,
    lookup: Lookup,
    slot_of_cell: Array,
    by_cell: Array,
    by_cluster: Array,
    counted: Array,
    work: Array,
) -> None:
    buckets, cells, columns = work[0], work[1], work[2]
    for row in range(len(scores)):
        count = np.uint64(0)
        for column in range(len(columns)):  # within many groups, few trials count
            counted[count], columns[count] = scores[row, column], column
            count += np.uint64(groups[row, column] != NO_GROUP)
        _find_cells(counted[:count], lookup, buckets, cells)
        for index in range(count):
            group, cell = np.uint16(groups[row, columns[index]]), cells[index]
            own, other, slot = probe_cluster[row], template_cluster[columns[index]], slot_of_cell[cell]
            by_cell[group, cell] += 1
            by_cluster[group, own, slot] += 1
            by_cluster[group, other, slot] += other != own


@kernel()
def _impostors_ahead(subjects: Array, subject: int) -> int:
    """How many templates come before the probe's next mate."""
    mates = 0
    for index in range(len(subjects)):
        mates += subjects[index] == subject
    ahead = 0 if mates else len(subjects)
    while mates and subjects[ahead] != subject:
        ahead += 1
    return ahead


@kernel()
def _find_cells(scores: Array, lookup: Lookup, buckets: Array, cells: Array) -> None:
    edges, low, scale, first_edge = lookup
    one, last_bucket = np.uint32(1), float(len(first_edge) - 2)
    for index in range(len(scores)):
        place = (scores[index] - low) * scale
        buckets[index] = np.int32(min(place, last_bucket) if place > 0 else 0.0)
    for index in range(len(scores)):
        cells[index] = first_edge[buckets[index]]
    for index in range(len(scores)):
        score, edge = scores[index], cells[index]
        edge += np.uint32(edges[edge] < score)
        cells[index] = edge + edge + one
        if not score < edges[edge]:  # a tie, a failure or a crowded bucket
            stop = first_edge[buckets[index] + one]
            while edge < stop:
                middle = (edge + stop) >> one
                edge, stop = (middle + one, stop) if edges[middle] < score else (edge, middle)
            cells[index] = edge + edge + one + np.uint32(edges[edge] == score) if score == score else FAILED


@kernel()
def _standing(scores: Array, cells: Array, mate: float, top: float) -> tuple[int, int]:
    """How many scores reach the mate's, and where the best is if it beats `top`, or else -1."""
    beaten, better, best, highest = 0, 0, -1, np.uint32(FAILED + 1)
    for index in range(len(scores)):
        beaten += scores[index] >= mate
        better += not scores[index] <= top
        highest = max(highest, cells[index])  # unlike a maximum of floats, this one is vectorised
    for index in range(len(scores) if better else 0):
        if cells[index] == highest and not scores[index] <= top:
            top, best = scores[index], index
    return beaten, best


@kernel()
def _add(
    cells: Array, cluster: Array, slot_of_cell: Array, by_cell: Array, own: Array, clusters: Array
) -> None:
    for index in range(len(cluster)):
        cell, slot = cells[index], slot_of_cell[cells[index]]
        other = cluster[index]
        by_cell[cell] += 1
        own[slot] += 1
        clusters[other, slot] += 1
