"""The one path from a table and a protocol's settings to its folds."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from biofw.arrays import Bools
from biofw.data.columns import attack_column
from biofw.data.samples import Samples
from biofw.data.tables import Table
from biofw.data.text import Names
from biofw.errors import InputError, counted
from biofw.protocols.channels import Channels, has_one_source, make_samples, name_within_people
from biofw.protocols.folds import FoldRows, column_folds, split_folds
from biofw.protocols.pair_folds import Nameable, pair_folds
from biofw.protocols.pooling import Pooling
from biofw.protocols.protocol import Fold, Kind, PackedRows, Protocol
from biofw.protocols.role_counts import (
    check_counts,
    describe_chosen_roles,
    note_people,
    note_strangers,
    note_unused,
)
from biofw.protocols.roles import (
    Roles,
    add_columns,
    assign_roles,
    divide_sets,
    has_stated_roles,
    refuse_misspelt_subjects,
)
from biofw.protocols.schema import Spec
from biofw.protocols.templates import Grouper, describe_trial, with_attacks, with_impostors
from biofw.trials.classes import is_attack, species_in

_CHOSEN_IMPOSTORS = {
    "search": "A probe meets its own subject only. The impostors are {}, which meet every other subject.",
    "all_pairs": "The genuine trials are all pairs within a subject. Impostor trials are among {}.",
}


def build_protocol(
    name: str, spec: Spec, table: Table, pair_lists: Sequence[Table], channels: Channels, seed: int
) -> Protocol:
    """Return the protocol that `spec` describes, on a table of samples and any pair lists that name them."""
    add_columns(table, spec.columns)
    name_within_people(table)
    kind: Kind = "pairs" if pair_lists else "all_pairs" if spec.trials.all_pairs else "search"
    with table.refusing_at_once():
        samples = make_samples(table, channels)
        species = species_in(table, attack_column(table.columns))
        attack = np.zeros(len(table), bool) if species is None else is_attack(species)
        roles = assign_roles(table, samples, spec, kind == "search", attack)
        set_rows = divide_sets(table, spec.sets, roles.probe)
    if kind == "search":
        refuse_misspelt_subjects(
            samples, roles, typed=table.sheet is not None and not has_stated_roles(table, spec)
        )
    builder = _Builder(spec, table, samples, roles, set_rows, kind, seed, species)
    folds, development = builder.listed_sets(pair_lists) if pair_lists else builder.sets()
    notes = [*spec.notes, *(note for each in (table, *pair_lists) for note in each.notes)]
    if builder.chooses_roles:
        notes.append(describe_chosen_roles(roles, folds))
    notes += note_people(samples) + note_unused(samples, [*folds, *development])
    if kind == "search" and spec.splits is None and roles.impostor is None:
        notes += note_strangers(samples, folds)
    # With several sources, which copies are left out would depend on the channels that a run reads.
    is_own_split = not pair_lists and not has_stated_roles(table, spec) and has_one_source(table, samples)
    unit = describe_trial(samples, folds[0].gallery, folds[0].probes, spec.templates, kind)
    notes += [f"Data: {spec.credit}"] if spec.credit else []
    if roles.impostor is not None:
        notes.append(_CHOSEN_IMPOSTORS[kind].format(counted(int(roles.impostor.sum()), "chosen sample")))
        kind = "pairs"
    pooling = Pooling.of(table, spec.templates)
    protocol = Protocol(name, spec, samples, folds, development, kind, unit, notes, is_own_split, pooling)
    check_counts(protocol, table, roles, spec.expect)
    return protocol


@dataclass(frozen=True)
class _Builder:
    spec: Spec
    table: Table
    samples: Samples
    roles: Roles
    set_rows: tuple[Bools, Bools | None]
    kind: Kind
    seed: int
    species: Names | None
    """Each sample's species of attack, if there are any."""

    @property
    def chooses_roles(self) -> bool:
        return self.kind == "search" and not has_stated_roles(self.table, self.spec)

    @cached_property
    def _gallery(self) -> Grouper:
        default = "subject" if self.kind == "search" else "sample"
        return Grouper.by(self.table, self.samples, self.spec.templates.gallery, default)

    @cached_property
    def _probes(self) -> Grouper:
        grouper = Grouper.by(self.table, self.samples, self.spec.templates.probe, "sample")
        if self.roles.impostor is not None:  # no template mixes samples that meet different subjects
            grouper = Grouper(4 * grouper.labels + 2 * self.roles.probe + self.roles.impostor)
        if self.species is None:
            return grouper
        # No template mixes species.
        return Grouper(grouper.labels * len(self.species.values) + self.species.codes)

    def sets(self) -> tuple[list[Fold], list[Fold]]:
        """The evaluation folds, and the development folds."""
        evaluation, development = self._set_roles()
        origin = self.table.origin
        if development is None:
            return self._folds(evaluation, origin), []
        folds = self._folds(evaluation, f"the evaluation set of {origin}")
        return folds, self._folds(development, f"the development set of {origin}")

    def listed_sets(self, lists: Sequence[Table]) -> tuple[list[Fold], list[Fold]]:
        """From an evaluation list and a development list, or from one list that may have a column `set`."""
        if self.spec.folds or self.spec.splits or self.spec.sets or self.spec.trials.all_pairs:
            raise InputError("A pair list cannot be combined with [folds], [splits], [sets] or all_pairs.")
        if self.roles.impostor is not None:
            raise InputError("A pair list says who the impostors are, so leave out [roles] impostor.")
        evaluation, development = self._set_roles()
        whole = [np.ones(len(pairs), bool) for pairs in lists]
        tested, held_out = divide_sets(lists[0], None, whole[0]) if len(lists) == 1 else (whole[0], whole[1])
        folds = self._listed(lists[0], tested, evaluation)
        return folds, [] if held_out is None else self._listed(lists[-1], held_out, development or evaluation)

    def _set_roles(self) -> tuple[Roles, Roles | None]:
        evaluation, development = self.set_rows
        if development is None:
            return self.roles, None
        return self.roles.within(evaluation), self.roles.within(development)

    def _folds(self, roles: Roles, where: str) -> list[Fold]:
        self._require(roles.gallery, roles.probe, where)
        if roles.impostor is not None:  # they are divided into folds as probes are
            roles = replace(roles, probe=roles.probe | roles.impostor)
        divided: Iterable[FoldRows] = [FoldRows("1", roles.train, roles.gallery, roles.probe)]
        if self.spec.splits is not None:
            divided = split_folds(self.samples, roles, self.spec.splits, self.seed)
        elif self.spec.folds is not None or ("fold" in self.table and any(self.table.names("fold").values)):
            column = self.spec.folds.column if self.spec.folds else "fold"
            divided = column_folds(self.table, self.samples, roles, column, not self.chooses_roles)
        return [self._fold(each, f"fold {each.name} of {where}") for each in divided]

    def _fold(self, rows: FoldRows, where: str) -> Fold:
        attack = np.zeros_like(rows.probe) if self.species is None else is_attack(self.species)
        name, (train, gallery, probe) = rows.name, (role & ~attack for role in rows[1:])
        self._require(gallery, probe, where)
        subject = self.samples.subject_numbers
        if self.kind == "all_pairs":
            sides = [self._gallery.gallery(gallery | probe)] * 2
            if len(sides[0]) < 2:
                raise InputError(f"There is no pair to compare in {where}.")
        elif np.isin(subject[probe], subject[gallery]).any():
            sides = [self._gallery.gallery(gallery), self._probes.probes(probe)]
        else:
            probed, enrolled = (self.samples.subjects[int(side.argmax())] for side in (probe, gallery))
            raise InputError(
                f"No probe in {where} has its subject in the gallery. A subject must have one name on both "
                f"sides; the first probe's is {probed!r}, and the first gallery sample's {enrolled!r}."
            )
        fold = Fold(name, PackedRows.of(train), sides[0], sides[1])
        if self.roles.impostor is not None:
            fold = with_impostors(fold, self.roles.probe, self.roles.impostor, subject)
        attacks = self._probes.probes(rows.probe & attack)
        return with_attacks(fold, attacks, self.species, subject) if self.species else fold

    def _require(self, gallery: Bools, probe: Bools, where: str) -> None:
        sides = {"gallery samples": gallery, "probes": probe}
        if self.kind == "all_pairs":
            sides = {"samples to compare": gallery | probe}
        for side, rows in sides.items():
            if not rows.any():
                hint = " Some subject needs a second sample." if self.chooses_roles else ""
                raise InputError(f"There are no {side} in {where}.{hint}")

    def _listed(self, pairs: Table, chosen: Bools, roles: Roles) -> list[Fold]:
        self._require(roles.gallery, roles.probe, self.table.origin)
        if not chosen.any():
            raise InputError(f"{pairs.origin} lists no pairs.")
        sides, enrolled, probed = [], self._gallery.gallery(roles.gallery), self._probes.probes(roles.probe)
        for templates, column in (enrolled, self.spec.templates.gallery), (probed, self.spec.templates.probe):
            name = column or "template"
            sides.append(Nameable(templates, self.table.names(name) if name in self.table else None))
        return pair_folds(pairs, chosen, self.samples, sides, np.flatnonzero(roles.train), self.species)
