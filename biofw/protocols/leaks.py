"""Finds pictures and subjects that stand where they would flatter a result."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product

import numpy as np

from biofw.arrays import Array, Ints
from biofw.data.samples import Samples
from biofw.errors import counted, some
from biofw.protocols.protocol import Fold, Protocol, Templates

_NAMED = 10


@dataclass
class Findings:
    """What a check found: problems that stop a run, notes that do not, and advice on the problems."""

    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    remedies: list[str] = field(default_factory=list)

    def __add__(self, other: "Findings") -> "Findings":
        return Findings(
            self.problems + other.problems, self.notes + other.notes, self.remedies + other.remedies
        )


def subject_leaks(protocol: Protocol) -> Findings:
    """Find test subjects who are trained on, or who are in the development set too."""
    findings, samples = Findings(), protocol.samples
    for fold in protocol.all_folds:
        # Training on enrolled samples alone is training on the gallery, which the results state.
        train = fold.train if protocol.kind != "search" else np.setdiff1d(fold.train, fold.gallery.rows)
        shared = _subjects_in_both(samples, train, _tested([fold]))
        if shared and "trained_subjects" in protocol.allow:
            findings.notes.append("Test subjects are among the training subjects, as the protocol declares.")
        elif shared:
            findings.problems.append(
                f"Test subjects are among the training subjects: {some(shared, _NAMED)}. Remove them from "
                'training, or declare allow = ["trained_subjects"] in a protocol file.'
            )
    if shared := _subjects_in_both(samples, _tested(protocol.development), _tested(protocol.folds)):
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
        learnt = fold.gallery.rows if protocol.kind == "search" else fold.train
        for role, found in (
            ("training", _matches(known, probes, known, np.append(fold.train, learnt))),
            ("enrolled", _enrolled_copies(fold, protocol.kind, identities[gallery], known)),
        ):
            copies |= {
                row: f"{samples.describe(row)} is the {role} picture {samples.describe(other)}"
                if row != other or protocol.kind != "pairs"
                else f"{samples.names[row]} is paired with itself"
                for row, other in found
            }
        for row, first in _matches(known, probes, known, probes):
            if row != first and row not in copies and protocol.kind == "search":
                repeats[row] = f"{samples.describe(first)} and {samples.describe(row)}"
    protocol, findings = _judge_copies(protocol, copies)
    if repeats:
        findings.notes.append(
            f"A probe that is listed twice counts twice: {some([*repeats.values()], _NAMED, '; ')}."
        )
    if twins := [pair for channel in pictures.values() for pair in _under_two_subjects(samples, channel)]:
        findings.notes.append(f"The same picture stands under two subjects: {some(twins, _NAMED, '; ')}.")
    return protocol, findings


def _judge_copies(protocol: Protocol, copies: Mapping[int, str]) -> tuple[Protocol, Findings]:
    if not copies:
        return protocol, Findings()
    if "enrolled_probes" in protocol.allow:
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


def _enrolled_copies(fold: Fold, kind: str, gallery: Array, probe: Array) -> Iterator[tuple[int, int]]:
    if kind == "search":
        yield from _matches(probe, fold.probes.rows, gallery, fold.gallery.rows)
    elif fold.pairs is None:  # all pairs: one list, in which a later template copies an earlier one
        template_of = np.zeros(len(probe), np.int64)
        template_of[fold.probes.rows] = np.repeat(np.arange(len(fold.probes)), fold.probes.sizes)
        for row, first in _matches(probe, fold.probes.rows, gallery, fold.gallery.rows):
            if template_of[row] != template_of[first]:
                yield row, first
    else:
        left, right = fold.probes.select(fold.pairs.probes), fold.gallery.select(fold.pairs.gallery)
        pair = [np.repeat(np.arange(len(side), dtype=np.uint64), side.sizes) for side in (left, right)]
        within = [
            np.where(ids[side.rows], ids[side.rows] + number, 0)
            for ids, side, number in zip((probe, gallery), (left, right), pair, strict=True)
        ]
        for one, other in _matches(
            within[0], np.arange(len(left.rows)), within[1], np.arange(len(right.rows))
        ):
            yield int(left.rows[one]), int(right.rows[other])


def _matches(ids: Array, rows: Ints, other_ids: Array, other_rows: Ints) -> Iterator[tuple[int, int]]:
    """Each of `rows` that has the identity of one of `other_rows`, with the first of those."""
    known, first = np.unique(other_ids[other_rows], return_index=True)
    if len(known):
        place = np.searchsorted(known, ids[rows]) % len(known)
        same = (known[place] == ids[rows]) & (ids[rows] != 0)
        yield from zip(rows[same].tolist(), other_rows[first[place[same]]].tolist(), strict=True)


def _under_two_subjects(samples: Samples, pictures: Array) -> list[str]:
    rows = np.flatnonzero(pictures)
    rows = rows[np.argsort(pictures[rows], kind="stable")]
    subject = samples.subject_numbers[rows]
    twins = np.flatnonzero((np.diff(pictures[rows]) == 0) & (np.diff(subject) != 0))
    return sorted(f"{samples.names[rows[twin]]} and {samples.names[rows[twin + 1]]}" for twin in twins)


def _without(protocol: Protocol, rows: Ints) -> Protocol:
    def kept(templates: Templates) -> Templates:
        fewer = templates.keeping(~np.isin(templates.rows, rows))
        return fewer.select(np.flatnonzero(fewer.sizes))

    def cleaned(folds: Sequence[Fold]) -> list[Fold]:
        both = protocol.kind == "all_pairs"
        return [
            replace(f, probes=kept(f.probes), gallery=kept(f.gallery) if both else f.gallery) for f in folds
        ]

    return replace(protocol, folds=cleaned(protocol.folds), development=cleaned(protocol.development))


def _tested(folds: Sequence[Fold]) -> Ints:
    return np.concatenate(
        [np.empty(0, np.int64), *(side.rows for f in folds for side in (f.gallery, f.probes))]
    )


def _subjects_in_both(samples: Samples, rows: Ints, other_rows: Ints) -> list[str]:
    if not len(rows):
        return []
    shared = np.intersect1d(samples.subject_numbers[rows], samples.subject_numbers[other_rows])
    return [samples.subject_names[number] for number in shared.tolist()]
