"""Keeps the order of the rows out of the paired tests between systems whose scores name nobody.

A paired test needs trials in clusters that all systems share, and a tally deals nameless ones by position. So
the tests of one run are made on a second deal, in an order that follows from the systems' scores alone.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from biofw.api.scored_system import ScoredSystem
from biofw.arrays import Array, Ints, fixed_shuffle
from biofw.metrics.comparisons import is_sorted
from biofw.trials.score_rows import ScoreRows
from biofw.trials.trial_set import anonymous_index


def dealt_by_score(systems: Sequence[ScoredSystem]) -> Sequence[ScoredSystem]:
    """Return systems that hold the same nameless trials, with their rows in an order of the scores' own.

    There are none if the rows do not pair up, as where several lists were each sorted by score.
    """
    if not all(np.array_equal(systems[0].classes, it.classes) for it in systems[1:]):
        return []
    if len({id(it.rows) for it in systems if is_sorted(it.genuine_scores)}) > 1:
        return []
    # The order in which the systems were given must not matter either.
    digests = sorted((_digest(it) for it in systems), key=lambda digest: int(digest.sum()))
    keys = _hashed(digests)
    order, deal = np.argsort(keys)[fixed_shuffle(len(keys))], f"{keys.sum():x}"
    return [replace(it, rows=_in_order(it.rows, order, deal), scores=it.scores[order]) for it in systems]


def _digest(system: ScoredSystem) -> Array:
    """A hash of each row. Rows with equal ones can take each other's place."""
    rows, fold_or_claim = system.rows, np.zeros(len(system.scores), np.int64)
    fold_or_claim[rows.rows] = 0 if rows.trials.fold is None else rows.trials.fold
    if rows.attacks is not None and rows.attacks.subject is not None:
        fold_or_claim[rows.attack_rows] = rows.attacks.subject
    return _hashed(
        [np.add(system.scores, 0.0, dtype=np.float64).view(np.uint64), system.classes, fold_or_claim]
    )


def _hashed(columns: Sequence[Array]) -> Array:
    mixed = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        mixed ^= column.astype(np.uint64, copy=False)
        for _ in range(2):
            mixed ^= mixed >> np.uint64(32)
            mixed *= np.uint64(0x9E3779B97F4A7C15)
    return mixed


def _in_order(rows: ScoreRows, order: Ints, deal: str) -> ScoreRows:
    """What a paired test needs of the rows, in a new order. The templates are named after the `deal`."""

    def moved(some: Ints | slice) -> tuple[Ints, Ints]:
        """The new rows of some old ones, and which of those stands in each."""
        place = np.full(len(order), -1)
        place[some] = np.arange(len(place[some]))
        return (new := np.flatnonzero((place := place[order]) >= 0)), place[new]

    kept, which = moved(rows.rows)
    trials = rows.trials.select(which)
    index, probe, template = anonymous_index(trials.genuine)
    index = replace(index, templates=[deal] * len(index.templates))
    found = ScoreRows(replace(trials, index=index, probe=probe, template=template), kept)
    if rows.attacks is None or rows.attack_rows is None:
        return found
    attacked, which = moved(rows.attack_rows)
    claimed = None if rows.attacks.subject is None else rows.attacks.subject[which]
    attacks = replace(rows.attacks, species=rows.attacks.species[which], subject=claimed)
    return replace(found, attacks=attacks, attack_rows=attacked)
