"""Finds pictures and subjects that stand where they would flatter a result."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product, repeat
from operator import add

import numpy as np

from biofw.arrays import Array, Ints
from biofw.data.samples import Samples
from biofw.errors import counted, some
from biofw.protocols.protocol import Fold, Protocol
from biofw.trials.bins import distinct, run_starts

_NAMED = 10


@dataclass
class Findings:
    """What a check found: problems that stop a run, notes that do not, and advice on the problems."""

    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    remedies: list[str] = field(default_factory=list)

    def __add__(self, other: "Findings") -> "Findings":
        return Findings(*map(add, vars(self).values(), vars(other).values()))


def subject_leaks(protocol: Protocol) -> Findings:
    """Find test subjects who are trained on, or who are in the development set too."""
    findings, samples = Findings(), protocol.samples
    for fold in protocol.all_folds:
        # Training on enrolled samples alone is training on the gallery, which the results state.
        train = _of_people(samples, fold.train, np.append(fold.gallery.rows, fold.probes.rows))
        shared = _people(
            samples, train[~np.isin(train, fold.gallery.rows)] if protocol.has_gallery else train
        )
        if shared and "trained_subjects" in protocol.spec.allow:
            findings.notes.append("Test subjects are among the training subjects, as the protocol declares.")
        elif shared:
            findings.problems.append(
                f"Test subjects are among the training subjects: {some(shared, _NAMED)}. Remove them from "
                'training, or declare allow = ["trained_subjects"] in a protocol file.'
            )
    tested = np.concatenate([side.rows for fold in protocol.folds for side in (fold.gallery, fold.probes)])
    developed = [side.rows for fold in protocol.development for side in (fold.gallery, fold.probes)]
    if developed and (shared := _people(samples, _of_people(samples, tested, np.concatenate(developed)))):
        findings.notes.append(f"The development and evaluation sets share subjects: {some(shared, _NAMED)}.")
    return Findings(list(dict.fromkeys(findings.problems)), list(dict.fromkeys(findings.notes)))


def picture_leaks(
    protocol: Protocol, pictures: Mapping[str, Array], sides: Sequence[tuple[str, str]]
) -> tuple[Protocol, Findings]:
    """Find probes that are copies of enrolled or training samples, by the digests in `pictures`.

    `sides` are the (gallery, probe) channels that are compared. Where biofw chose the roles, the protocol
    that is returned has lost those probes.
    """
    samples, identities = protocol.samples, _identities(protocol.samples, pictures)
    copies: dict[int, str] = {}
    repeats: dict[int, str] = {}
    for fold, (gallery, probe) in product(protocol.all_folds, sides):
        probes, known = fold.probes.rows, identities[probe]
        # Fusers learn from the gallery.
        train = _of_people(samples, fold.train, probes)
        learnt = np.append(train, fold.gallery.rows) if protocol.kind == "search" else train
        trained = _matches(known, probes, known, learnt)
        enrolled = _enrolled_copies(fold, protocol, identities[gallery], known)
        for role, (row, other) in (*zip(repeat("training"), trained), *zip(repeat("enrolled"), enrolled)):
            copies[row] = f"{samples.describe(row)} is the {role} picture {samples.describe(other)}"
            if row == other and protocol.kind == "pairs":
                copies[row] = f"{samples.names[row]} is paired with itself"
        may_repeat = protocol.kind == "search" and _any_repeats(known[probes])
        for row, first in _matches(known, probes, known, probes) if may_repeat else ():
            if row != first and row not in copies:
                repeats[row] = f"{samples.describe(first)} and {samples.describe(row)}"
    protocol, findings = _judge_copies(protocol, copies)
    if twice := some([*repeats.values()], _NAMED, "; "):
        findings.notes.append(f"A probe that is listed twice counts twice: {twice}.")
    if twins := [pair for channel in pictures.values() for pair in _under_two_subjects(samples, channel)]:
        findings.notes.append(f"The same picture stands under two subjects: {some(twins, _NAMED, '; ')}.")
    return protocol, findings


def _judge_copies(protocol: Protocol, copies: Mapping[int, str]) -> tuple[Protocol, Findings]:
    if not copies:
        return protocol, Findings()
    if "enrolled_probes" in protocol.spec.allow:
        note = f"Probes that are also enrolled or trained on, as the protocol declares: {len(copies)}."
        return protocol, Findings(notes=[note])
    if not protocol.split_by_biofw or protocol.kind == "pairs":
        remedy = 'If the copies are meant, declare allow = ["enrolled_probes"] in a protocol file.'
        return protocol, Findings([f"The probe {copy}." for copy in copies.values()], remedies=[remedy])
    note = f"Left out {counted(len(copies), 'probe')}: {some([*copies.values()], _NAMED, '; ')}."
    protocol = _without(protocol, np.array([*copies]))
    if all(len(fold.probes) for fold in protocol.folds):
        return protocol, Findings(notes=[note])
    return protocol, Findings([f"No probe remains. {note}"])


def _identities(samples: Samples, pictures: Mapping[str, Array]) -> dict[str, Array]:
    """Equal for the same picture of the same subject; 0 where none was read."""
    spread = samples.subject_numbers.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    return {channel: np.where(digests, digests + spread, 0) for channel, digests in pictures.items()}


def _enrolled_copies(
    fold: Fold, protocol: Protocol, gallery: Array, probe: Array
) -> Iterator[tuple[int, int]]:
    if protocol.kind == "search":
        yield from _matches(probe, fold.probes.rows, gallery, fold.gallery.rows)
    elif fold.pairs is None:  # all pairs: one list, in which a later template copies an earlier one
        template_of = np.zeros(len(probe), np.int64)
        template_of[fold.probes.rows] = np.repeat(np.arange(len(fold.probes)), fold.probes.sizes)
        for row, first in _matches(probe, fold.probes.rows, gallery, fold.gallery.rows):
            if template_of[row] != template_of[first]:
                yield row, first
    else:
        # A copy is of the same subject, so impostor pairs hold none.
        mates = np.flatnonzero(fold.pairs.genuine)
        left, right = (
            fold.probes.select(fold.pairs.probes[mates]),
            fold.gallery.select(fold.pairs.gallery[mates]),
        )
        within = []
        for ids, side in (probe, left), (gallery, right):
            pair = np.repeat(np.arange(len(side), dtype=np.uint64), side.sizes)
            within += [np.where(ids[side.rows], ids[side.rows] + pair, 0), np.arange(len(side.rows))]
        yield from ((int(left.rows[one]), int(right.rows[other])) for one, other in _matches(*within))


def _matches(ids: Array, rows: Ints, other_ids: Array, other_rows: Ints) -> Iterator[tuple[int, int]]:
    """Each of `rows` that has the identity of one of `other_rows`, with the first of those."""
    own, others = ids[rows], other_ids[other_rows]
    if _any_repeats(np.append(distinct(np.sort(own)), distinct(np.sort(others)))):
        known, first = np.unique(others, return_index=True)
        place = np.searchsorted(known, own) % len(known)
        same = (known[place] == own) & (own != 0)
        yield from zip(rows[same].tolist(), other_rows[first[place[same]]].tolist(), strict=True)


def _any_repeats(ids: Array) -> bool:
    """Most data have no copies, and a plain sort shows that many times sooner than finding them would."""
    return not run_starts(np.sort(ids[ids != 0])).all()


def _under_two_subjects(samples: Samples, pictures: Array) -> list[str]:
    rows = np.flatnonzero(pictures if _any_repeats(pictures) else [])
    rows = rows[np.argsort(pictures[rows], kind="stable")]
    subject = samples.subject_numbers[rows]
    twins = np.flatnonzero((np.diff(pictures[rows]) == 0) & (np.diff(subject) != 0))
    return sorted(f"{samples.names[rows[twin]]} and {samples.names[rows[twin + 1]]}" for twin in twins)


def _without(protocol: Protocol, rows: Ints) -> Protocol:
    def cleaned(fold: Fold) -> Fold:
        fewer = fold.probes.keeping(~np.isin(fold.probes.rows, rows))
        probes = fewer.select(np.flatnonzero(fewer.sizes))
        return replace(fold, probes=probes, gallery=probes if protocol.kind == "all_pairs" else fold.gallery)

    folds, development = ([*map(cleaned, folds)] for folds in (protocol.folds, protocol.development))
    return replace(protocol, folds=folds, development=development)


def _of_people(samples: Samples, rows: Ints, others: Ints) -> Ints:
    """Return those of `rows` whose person has one of the rows `others`."""
    person, wanted = samples.person_numbers, np.zeros(len(samples), bool)
    wanted[person[others]] = True
    return rows[wanted[person[rows]]]


def _people(samples: Samples, rows: Ints) -> list[str]:
    return [samples.person_names[number] for number in np.unique(samples.person_numbers[rows])]
