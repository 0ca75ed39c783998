"""A protocol's folds laid end to end, with the names and groups of all who take part."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from biofw.arrays import Bools, Ints
from biofw.data.samples import Samples
from biofw.data.text import Names, renumbered, shared_codes
from biofw.protocols.protocol import Fold, Protocol, Templates
from biofw.trials.groups import GroupRule, group_values, subject_values
from biofw.trials.sources import Sources
from biofw.trials.tally import TrialIndex
from biofw.trials.trial_set import AttackTrials, TrialSet

LARGE_GALLERY = 2**15
"""A gallery of more templates is laid out so that few of them are scored in both passes."""


@dataclass(frozen=True)
class FoldSet:
    """The evaluation set, or the development set."""

    kind: str
    folds: Sequence[Fold]
    index: TrialIndex
    probe_starts: Ints
    """Where each fold's probes begin in the index, and where the last fold's end."""
    template_starts: Ints
    attacks: AttackTrials | None
    is_pair_list: bool
    """Whether it is judged by its accuracy too, as pairs are that a list has balanced."""
    sources: Sources | None = None
    """Given if the protocol leaves out the mates that have their probe's source."""

    @classmethod
    def of(cls, protocol: Protocol, folds: Sequence[Fold], by: str | None) -> "FoldSet":
        """Lay some folds end to end, with their trials in the groups of the column `by`."""
        samples = protocol.samples
        if protocol.kind != "pairs":
            folds = [_by_subject(fold, samples.subject_numbers) for fold in folds]
        probes = np.concatenate([fold.probes.first_rows for fold in folds])
        templates = np.concatenate([fold.gallery.first_rows for fold in folds])
        attacked = [fold.attacks.gallery.first_rows for fold in folds if fold.attacks]
        taking_part = np.concatenate([probes, templates, *attacked])
        present, subject = renumbered(samples.subject_numbers[taking_part])
        person = np.empty(len(present), np.int64)
        person[subject] = renumbered(samples.person_numbers[taking_part])[1]
        index = TrialIndex(
            subjects=[samples.subject_names[number] for number in present.tolist()],
            probes=[name for fold in folds for name in template_names(samples, fold.probes)],
            probe_subject=subject[: len(probes)],
            probe_group=np.zeros(len(probes), np.int64),
            templates=[name for fold in folds for name in template_names(samples, fold.gallery)],
            template_subject=subject[len(probes) :][: len(templates)],
            subject_person=None if samples.people is None else person,
            unordered=protocol.spec.trials.all_pairs,
        )
        if by == "subject":  # of all pairs, neither sample is more the claimed one than the other
            rule: GroupRule = "either" if index.unordered else "claimed"
            index = index.with_subject_groups(index.subjects, rule)
        elif by is not None:
            rows = np.concatenate([side.rows for fold in folds for side in (fold.probes, fold.gallery)])
            owners = np.searchsorted(present, samples.subject_numbers[rows])
            index = _grouped(index, samples.metadata[by], probes, rows, owners)
        starts = np.cumsum([(0, 0), *((len(fold.probes), len(fold.gallery)) for fold in folds)], axis=0)
        attacks = _attacks(folds, np.searchsorted(present, samples.subject_numbers))
        is_pair_list = protocol.kind == "pairs" and not protocol.chooses_impostors
        sources = None
        if column := protocol.spec.trials.exclude_same:
            cells = Names.of(samples.metadata[column])
            sources = Sources.of(cells[probes], cells[templates])
        return cls(protocol.kind, folds, index, starts[:, 0], starts[:, 1], attacks, is_pair_list, sources)

    @cached_property
    def trial_set(self) -> TrialSet:
        """The trials of a pair list, one fold after another."""
        pairs = [fold.pairs for fold in self.folds if fold.pairs]
        probe = _end_to_end([one.probes for one in pairs], self.probe_starts)
        template = _end_to_end([one.gallery for one in pairs], self.template_starts)
        fold = np.repeat(
            np.arange(len(pairs), dtype=np.min_scalar_type(-len(pairs) - 1)),
            [len(one.probes) for one in pairs],
        )
        genuine = np.concatenate([one.genuine for one in pairs])
        return TrialSet(self.index, probe, template, genuine, fold if self.is_pair_list else None)

    @property
    def mated(self) -> Bools:
        """Marks the probes whose subject is enrolled in their own fold."""
        probed = np.split(self.index.probe_subject, self.probe_starts[1:-1])
        enrolled = np.split(self.index.template_subject, self.template_starts[1:-1])
        return np.concatenate([*map(np.isin, probed, enrolled)])


class Sets(NamedTuple):
    """A protocol's evaluation set, and its development set if it has one."""

    evaluation: FoldSet
    development: FoldSet | None

    @classmethod
    def of(cls, protocol: Protocol, by: str | None) -> "Sets":
        """Lay out both sets. Only the evaluation set's attacks are scored."""
        bona_fide = [replace(fold, attacks=None) for fold in protocol.development]
        development = FoldSet.of(protocol, bona_fide, by) if bona_fide else None
        return cls(FoldSet.of(protocol, protocol.folds, by), development)

    @property
    def folds(self) -> list[Fold]:
        """The folds of the evaluation set, and then those of the development set."""
        return [fold for one in self if one for fold in one.folds]


def template_names(samples: Samples, templates: Templates) -> list[str]:
    """Name each template by its first sample, and by how many more it has."""
    return [
        samples.names[row] if size == 1 else f"{samples.names[row]} (+{size - 1})"
        for row, size in zip(templates.first_rows.tolist(), templates.sizes.tolist(), strict=True)
    ]


def _end_to_end(parts: Sequence[Ints], starts: Ints) -> Ints:
    if len(parts) == 1:
        return parts[0]
    return np.concatenate([part + int(start) for part, start in zip(parts, starts, strict=False)])


def _attacks(folds: Sequence[Fold], subject: Ints) -> AttackTrials | None:
    attacked = [
        (one, one.pairs, one.species) for fold in folds if (one := fold.attacks) and one.pairs and one.species
    ]
    if not attacked:
        return None
    names, codes = shared_codes(*(species for *_, species in attacked))
    claimed = [subject[fold.gallery.first_rows][pairs.gallery] for fold, pairs, _ in attacked]
    return AttackTrials(Names(names, np.concatenate(codes)), np.concatenate(claimed))


def _grouped(index: TrialIndex, column: Sequence[str], probes: Ints, rows: Ints, owners: Ints) -> TrialIndex:
    """Groups the subjects if each has one value in all the `rows` that are compared, and else the probes."""
    groups = group_values([column[row] for row in rows.tolist()])
    if values := subject_values(len(index.subjects), owners, groups):
        return index.with_subject_groups(values, "within")
    groups = group_values([column[row] for row in probes.tolist()])
    return replace(index, groups=groups.values, probe_group=groups.codes)


def _by_subject(fold: Fold, subject: Ints) -> Fold:
    """In this order the genuine trials lie along a diagonal, so few tiles hold any."""
    probed, enrolled = subject[fold.probes.first_rows], subject[fold.gallery.first_rows]
    if len(enrolled) > LARGE_GALLERY:  # those whom nobody probes come last
        enrolled = np.where(np.isin(enrolled, probed), enrolled, len(subject))
    probes, gallery = (np.argsort(side, kind="stable") for side in (probed, enrolled))
    return replace(fold, probes=fold.probes.select(probes), gallery=fold.gallery.select(gallery))
