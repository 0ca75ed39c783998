"""Dividing a set's rows into folds: by a column, or by repeated random splits of its subjects."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import xxhash

from biofw.arrays import Bools, Ints
from biofw.data.samples import Samples
from biofw.data.tables import Table
from biofw.data.text import natural_key, plain
from biofw.errors import InputError
from biofw.protocols.roles import Roles
from biofw.protocols.schema import Splits

MAX_FOLDS = 2000


class FoldRows(NamedTuple):
    """Marks the rows that play each role in one fold."""

    name: str
    train: Bools
    gallery: Bools
    probe: Bools


def fold_members(table: Table, column: str, tested: Bools) -> tuple[list[str], Ints]:
    """Return the tested folds' names in natural order, and each row's fold, or -1 if it has none."""
    cells = table.names(column)
    values, codes = list(map(plain, cells.values)), cells.codes
    names = sorted(sorted(set(map(plain, cells[tested].values)) - {""}), key=natural_key)
    if len(names) > MAX_FOLDS:
        raise InputError(f"{table.origin} has {len(names):,} folds, and the limit is {MAX_FOLDS:,}.")
    number = {name: index for index, name in enumerate(names)}
    return names, np.array([number.get(value, -1) for value in values], np.int64)[codes]


def column_folds(
    table: Table, samples: Samples, roles: Roles, column: str, stated: bool
) -> Iterator[FoldRows]:
    """Yield a fold for each value of a column. A gallery or training row without one serves them all."""
    names, fold = fold_members(table, column, roles.tested)
    table.refuse(f"a probe has no {column}", np.flatnonzero(roles.probe & (fold < 0)))
    membership = samples.subject_numbers * len(names) + fold
    if stated:
        _refuse_parted_mates(table, samples, roles, fold, membership)
    lent = (roles.tested | roles.spare) & (fold >= 0)
    # Most subjects, not all: one who strays into a second fold is a leak, for the engine to refuse.
    folds_of_subject = np.unique(np.unique(membership[lent]) // len(names), return_counts=True)[1]
    has_one_gallery = stated and (fold[roles.gallery] < 0).all()
    divides_subjects = (folds_of_subject == 1).mean() > 0.5 and not has_one_gallery
    # Training rows of people who are tested in the same fold can only be meant for the other folds.
    crosses = divides_subjects and np.isin(membership[roles.train & (fold >= 0)], membership[lent]).all()
    trainable = lent if crosses and not roles.train.any() else roles.train
    for number, name in enumerate(names):
        inside, others = fold == number, (fold != number) & (fold >= 0)
        train = trainable & ~(inside if crosses else others)
        if stated or divides_subjects:
            yield FoldRows(name, train, roles.gallery & ~others, roles.probe & inside)
        else:
            yield FoldRows(name, train, roles.tested & ~inside, roles.tested & inside)


def _refuse_parted_mates(table: Table, samples: Samples, roles: Roles, fold: Ints, membership: Ints) -> None:
    """Where folds share no sample, a probe whose mate is enrolled in another fold only is not meant to be a
    stranger. Where they do, each fold is a list of its own, and may leave anyone out of its gallery."""
    subject, own = samples.subject_numbers, roles.gallery & (fold >= 0)
    mated = np.isin(membership, membership[own]) | np.isin(subject, subject[roles.gallery & ~own])
    parted = np.flatnonzero(roles.probe & ~mated & np.isin(subject, subject[own]))
    if len(parted) and len(set(samples.names)) == len(set(zip(samples.names, fold.tolist(), strict=True))):
        problem = (
            "a probe's subject is enrolled only in another fold. To serve all, a gallery row names no fold"
        )
        table.refuse(problem, parted, samples.subjects)


def split_folds(samples: Samples, roles: Roles, splits: Splits, seed: int) -> Iterator[FoldRows]:
    """Yield random splits, each of which tests some subjects and trains on all rows of the others.

    Where a person is several subjects, it is people who are drawn and counted.
    """
    subject, names = samples.person_numbers, samples.person_names
    testable = np.intersect1d(subject[roles.gallery], subject[roles.probe]).tolist()
    if splits.test_subjects > len(testable):
        raise InputError(
            f"[splits] asks for {splits.test_subjects} test subjects, but only {len(testable)} of "
            f"{samples.origin} have both a gallery sample and a probe."
        )
    lent = roles.train if roles.train.any() else roles.tested | roles.spare
    for repeat in range(1, splits.repeats + 1):
        # Ordered by a hash of the name, so that a seed means one split on every machine and numpy version.
        keys = (f"{seed} {repeat} {names[number]}" for number in testable)
        lots = [xxhash.xxh3_64_intdigest(key.encode(errors="replace")) for key in keys]
        order = np.argsort(np.array(lots, np.uint64), kind="stable")
        drawn = np.array(testable)[order[: splits.test_subjects]]
        tested, enrolled = np.isin(subject, drawn), np.isin(subject, drawn[splits.unenrolled_subjects :])
        yield FoldRows(str(repeat), lent & ~tested, roles.gallery & enrolled, roles.probe & tested)
