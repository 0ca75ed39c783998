"""From a pair list to folds of listed trials. The pairs are arrays throughout."""

import posixpath
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from biofw.arrays import Bools, Ints, gathered
from biofw.data.columns import SIDES
from biofw.data.paths import slashed
from biofw.data.samples import Samples
from biofw.data.tables import Table
from biofw.data.text import Names, places_among, renumbered, used_codes
from biofw.errors import counted
from biofw.protocols.folds import fold_members
from biofw.protocols.pair_lists import pair_columns, sides_of
from biofw.protocols.protocol import Fold, PackedRows, Pairs, Templates
from biofw.trials.classes import Marks, Subjects, attack_species, genuine_by_subjects, is_attack

_ABSENT, _AMBIGUOUS = -1, -2
_SHARED_SUBJECTS = "The list's folds share subjects, so a fold trains only on subjects that it does not test."


class Nameable(NamedTuple):
    """The templates that one side of a pair may name."""

    templates: Templates
    cells: Names | None
    """Each sample's template, if templates have names of their own."""


class _Found(NamedTuple):
    """One side of a pair list: pair i names the template `templates[codes[i]]`."""

    templates: Ints
    codes: Ints

    def each(self, values: Ints) -> Ints:
        """Return a value for each pair, from one for each template."""
        return gathered(values[self.templates], self.codes)

    def renumbered(self, pairs: Bools | slice) -> tuple[Ints, Ints]:
        """Return the templates that some pairs name, and each pair's place among them."""
        used = used_codes(codes := self.codes[pairs])
        templates, places = renumbered(self.templates[used], np.int32)
        if len(templates) == len(used):  # in the order of their names, a long list's codes serve as they are
            templates, places = self.templates[used], np.arange(len(used), dtype=np.int32)
        return templates, places_among(used, codes, places)


def pair_folds(
    pairs: Table, chosen: Bools, samples: Samples, sides: list[Nameable], train: Ints, attacks: Names | None
) -> list[Fold]:
    """Return a fold of the `chosen` pairs for each value of the list's `fold`.

    Without `train`, a fold trains on the other folds' samples. `attacks` is each sample's species, if any.
    """
    named = zip(SIDES, sides_of(pairs), sides, strict=True)
    gallery, probes = (_find(pairs, name, cells, chosen, samples, side) for name, cells, side in named)
    enrolled, probed = (side.templates for side in sides)
    columns = pair_columns(pairs)
    label = next(iter(columns.labels), None)
    stated_species = attack_species(pairs, columns, label)
    species = stated_species or (attacks and attacks[probes.each(probed.first_rows)])
    bona_fide = chosen if species is None else chosen & ~is_attack(species)
    subject = samples.subject_numbers.astype(np.min_scalar_type(len(samples.subject_names)))
    claimed, own = gallery.each(subject[enrolled.first_rows]), probes.each(subject[probed.first_rows])
    subjects = Subjects(samples.subject_names, claimed, own)
    for column, found in zip((columns.gallery_subject, columns.probe_subject), subjects[1:], strict=True):
        if column:
            stated, number_of = pairs.names(column), {name: at for at, name in enumerate(subjects.names)}
            differs = np.array([number_of.get(value, -1) for value in stated.values])[stated.codes] != found
            wrong = np.flatnonzero(bona_fide & differs)
            pairs.refuse("the sample has another subject elsewhere", wrong, stated)
    # An attack sample claims its own subject only.
    if species and not stated_species and (strays := chosen & ~bona_fide & (claimed != own)).any():
        count = counted(int(strays.sum()), "pair")
        pairs.notes.append(f"Left out {count} of an attack and a subject it does not claim.")
        chosen = chosen & ~strays

    def both_have_mates() -> Marks:
        mated = np.bincount(own[claimed == own], minlength=len(subjects.names)) > 0
        return bool(mated.all()) or gathered(mated, claimed) & gathered(mated, own)

    genuine = genuine_by_subjects(pairs, subjects, label, bona_fide, both_have_mates)
    has_folds = "fold" in pairs and any(pairs.names("fold").values)
    names, fold = fold_members(pairs, "fold", chosen) if has_folds else (["1"], np.zeros(len(pairs), np.int8))
    pairs.refuse("a pair has no fold", np.flatnonzero(chosen & (fold < 0)))

    def fold_of(name: str, listed: Bools, lent: Ints, **more: Any) -> Fold:
        rows = slice(None) if listed.all() else listed
        (own_gallery, at_gallery), (own_probes, at_probes) = gallery.renumbered(rows), probes.renumbered(rows)
        chosen_pairs = Pairs(at_probes, at_gallery, genuine[rows])
        training = PackedRows.of(np.bincount(lent) > 0)
        return Fold(
            name, training, enrolled.select(own_gallery), probed.select(own_probes), chosen_pairs, **more
        )

    def rows_of(listed: Bools) -> Ints:
        used = fold_of("", listed, train)
        return np.union1d(used.gallery.rows, used.probes.rows)

    folds = []
    for number, name in enumerate(names):
        inside, lent, attacked = bona_fide & (fold == number), train, None
        if not len(train) and len(names) > 1:
            # Many published lists put a person in several folds, and say nothing of training.
            lent = rows_of(bona_fide & ~inside)
            shared = np.isin(subject[lent], subject[rows_of(inside)])
            lent = lent[~shared]
            if shared.any() and _SHARED_SUBJECTS not in pairs.notes:
                pairs.notes.append(_SHARED_SUBJECTS)
        if species is not None and (listed := chosen & ~bona_fide & (fold == number)).any():
            attacked = fold_of(name, listed, lent, species=species[listed])
        if not inside.any():
            pairs.refuse("a fold has only attacks", np.flatnonzero(chosen & (fold == number)))
        folds.append(fold_of(name, inside, lent, attacks=attacked))
    return folds


def _find(
    pairs: Table, side_name: str, named: Names, chosen: Bools, samples: Samples, side: Nameable
) -> _Found:
    """Return each pair's template on one side. A list may name it with or without its extension."""
    rows = side.templates.first_rows
    own = side.cells.at(rows) if side.cells else [""] * len(rows)
    names = [name or samples.names[row] for name, row in zip(own, rows.tolist(), strict=True)]
    index = _numbered(names)
    if not all(map(index.__contains__, named.values)):
        index = _numbered([posixpath.splitext(name)[0] for name in names]) | index
    found = np.array([index.get(name, index.get(slashed(name), _ABSENT)) for name in named.values], np.int32)
    for mark, count in ((_ABSENT, "no"), (_AMBIGUOUS, "more than one")):
        if mark in found:
            unit = "template" if side.cells else "sample"
            problem = f"{count} {side_name} {unit} of {samples.origin} has this name"
            pairs.refuse(problem, np.flatnonzero(chosen & (found == mark)[named.codes]), named)
    return _Found(np.maximum(found, 0), named.codes)


def _numbered(names: Sequence[str]) -> dict[str, int]:
    index: dict[str, int] = {}
    for number, name in enumerate(names):
        index[name] = _AMBIGUOUS if name in index else number
    return index
