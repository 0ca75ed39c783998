"""Finds the samples that pair lists name, where no manifest lists them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from biofw.arrays import Ints
from biofw.data.columns import CHANNELS, SIDES, Columns, is_sure_label, sample_column, side_of
from biofw.data.formats import ListReader
from biofw.data.joins import matching_rows
from biofw.data.paths import relative_names, slashed, with_extensions
from biofw.data.reading import Readers
from biofw.data.samples import array_digest
from biofw.data.tables import Table
from biofw.data.text import Names, encode, first_rows, shared_codes
from biofw.errors import InputError
from biofw.trials.classes import (
    attack_species,
    find_label,
    is_attack,
    labelled_genuine,
    linked_groups,
    refuse_rival_labels,
    subjects_by_folder,
)


def pair_columns(pairs: Table) -> Columns:
    """Return the parts of a pair list's columns. Subjects count only if both sides have them."""
    found = pairs.parts
    label = find_label(pairs, found)
    both = found.gallery_subject and found.probe_subject
    subjects = (found.gallery_subject, found.probe_subject) if both else (None, None)
    return Columns(found.gallery, found.probe, *subjects, [label] if label else [], found.attack, [])


def check_pair_list(pairs: Table, reader: ListReader, *, has_samples: bool) -> Table:
    """Refuse a list whose rows are no pairs, and return it with its paths and numbers spelt in one way."""
    columns = pair_columns(pairs)
    if not (columns.gallery and columns.probe):
        raise reader.in_doubt(pairs, "needs the columns gallery and probe, or image_a and image_b")
    if not len(pairs):
        raise InputError(f"{pairs.origin} lists no pairs.")
    for column in (columns.gallery, columns.probe):
        pairs.refuse("a pair lacks a side", np.flatnonzero(pairs.names(column).equal_to("")))
    if not (has_samples or columns.labels or columns.gallery_subject):
        raise reader.in_doubt(pairs, "needs a column `same` of 1 and 0, or subject_a and subject_b")
    for label in columns.labels:
        if is_sure_label(label):
            labelled_genuine(pairs, label)
        if label not in pairs.declared:
            refuse_rival_labels(pairs, label, pairs.parts.labels)
    pairs.note_columns(columns.by_part | {name: name for name in ("fold", "set") if name in pairs})
    return pairs.with_decimal_points(but=columns.of_people)


def sides_of(pairs: Table) -> list[Names]:
    """Return what each pair names on the gallery's side, and on the probe's."""
    columns = pair_columns(pairs)
    return [pairs.names(str(column)) for column in (columns.gallery, columns.probe)]


def list_paired_samples(lists: Sequence[Table], readers: Readers) -> Table:
    """Return a table of the samples that the lists name, each once. The lists' sides are renamed to match."""
    base = lists[0].base
    sides = [side.respelt(list(map(slashed, side.values))) for pairs in lists for side in sides_of(pairs)]
    paths, codes = shared_codes(*sides)
    mentions = _interleaved(codes)
    firsts = first_rows(mentions, len(paths))
    order = np.argsort(firsts)
    row_of, firsts = np.argsort(order), firsts[order]
    table = Table(" or ".join(pairs.origin for pairs in lists), {}, _lines(lists, firsts // 2), base=base)
    described = [_descriptions(pairs) for pairs in lists]
    key = next(iter(described[0]))
    for name in sorted(set.intersection(*map(set, described)) - {key}):
        columns = (one.names(it) for one, by in zip(lists, described, strict=True) for it in by[name])
        values, cells = shared_codes(*columns)
        mentioned = _interleaved(cells)
        # A pair's own column, such as the group it was drawn from, describes its samples if they all agree.
        is_sided = len(set(described[0][name])) > 1
        if is_sided or np.array_equal(mentioned[firsts][row_of[mentions]], mentioned):
            table.columns[name] = Names(values, mentioned).at(firsts)
    table.columns[key] = [paths[code] for code in order.tolist()]
    if key != "name":
        table.columns[key] = with_extensions(table.columns[key], base, readers)
    names = relative_names(table.columns[key], base)
    rows = [row_of[side] for side in codes]
    if "subject" not in table:
        table.columns["subject"] = _subjects(table, names, lists, rows)
    renamed = Names.of(names)
    for number, pairs in enumerate(lists):
        for column, side in zip(next(iter(described[number].values())), rows[2 * number :], strict=False):
            pairs.columns[column] = Names(renamed.values, renamed.codes[side])
    return table


def with_paired_subjects(samples: Table, lists: Sequence[Table], readers: Readers) -> Table:
    """Return those of some samples that the pairs name, with the subjects that the pairs give them."""
    column = sample_column(samples.columns) or "name"
    for pairs in lists:
        parts = pair_columns(pairs).by_part
        pairs.columns = pairs.renamed({parts[side]: f"{side}_name" for side in SIDES}).columns
    paired = list_paired_samples(lists, readers)
    rows = matching_rows(paired, samples, [("name", column)])
    paired.refuse(
        f"{samples.origin} has no sample of this name", np.flatnonzero(rows < 0), paired.text("name")
    )
    table = samples.select(rows)
    table.columns = {**paired.columns, **table.columns}
    table.notes += paired.notes
    return table


def arrays_as_samples(pairs: Table) -> tuple[Table, Table]:
    """Split pairs that hold their two arrays into the distinct samples, and pairs that name those."""
    found = Columns.of(pairs.arrays)
    arrays = [np.asarray(it) for side in (found.gallery, found.probe) for it in pairs.arrays[str(side)]]
    digests, codes = encode([array_digest(array).hex() for array in arrays])
    _, channel = side_of(str(found.gallery)) or ("", "")
    channel = channel if channel in CHANNELS else "embedding" if arrays[0].ndim == 1 else "image"
    samples = Table(
        pairs.origin, {}, arrays={channel: [arrays[row] for row in first_rows(codes, len(digests))]}
    )
    sides = dict(zip(SIDES, np.split(codes, 2), strict=True))
    return samples, replace(pairs, columns={**sides, **pairs.columns}, arrays={})


def _interleaved(sides: Sequence[Ints]) -> Ints:
    """Return every pair's first side and then its second, list after list."""
    return np.concatenate([np.column_stack(sides[at : at + 2]).ravel() for at in range(0, len(sides), 2)])


def _lines(lists: Sequence[Table], rows: Ints) -> list[int | str] | None:
    """Return the lines of some rows, which count on from one list to the next."""
    if any(pairs.lines is None for pairs in lists):
        return None
    starts = np.cumsum([0, *map(len, lists)])
    numbers = np.searchsorted(starts, rows, "right") - 1
    places = zip(numbers.tolist(), (rows - starts[numbers]).tolist(), strict=True)
    lines = [((lists[number].lines or [])[row], lists[number].origin) for number, row in places]
    return [f"{line} of {origin}" if len(lists) > 1 else line for line, origin in lines]


def _descriptions(pairs: Table) -> dict[str, tuple[str, str]]:
    """Return the two columns of the list that give each column of its samples, their files' first."""
    columns = pair_columns(pairs)
    _, noun = side_of(str(columns.gallery)) or ("", "")
    key = noun if noun in (*CHANNELS, "template", "name") else "image"
    found = {key: (str(columns.gallery), str(columns.probe))}
    if columns.gallery_subject and columns.probe_subject:
        found["subject"] = columns.gallery_subject, columns.probe_subject
    taken = (*columns.of_people, columns.attack, "fold", "set", "role")
    others = [name for name in pairs.columns if name not in taken]
    sided = {side: name for name in others if (side := side_of(name))}
    for _, noun in sided:
        if all((side, noun) in sided for side in SIDES):
            found.setdefault(noun, (sided["gallery", noun], sided["probe", noun]))
    for name in others:
        if not any(name in both for both in found.values()) and not is_sure_label(name):
            found.setdefault(name, (name, name))
    return found


def _subjects(table: Table, names: list[str], lists: Sequence[Table], rows: Sequence[Ints]) -> list[str]:
    """Return the samples' folders or, if the labels contradict those, the groups that mates link."""
    labels, kept = [], []
    for pairs in lists:
        if not (columns := pair_columns(pairs)).labels:
            raise InputError(f"{table.origin} needs a column `same` of 1 and 0, or subject_a and subject_b.")
        species = attack_species(pairs, columns, columns.labels[0])
        labels.append(labelled_genuine(pairs, columns.labels[0]))
        kept.append(np.ones(len(pairs), bool) if species is None else ~is_attack(species))
    bona_fide = np.concatenate(kept)
    genuine = np.concatenate(labels)[bona_fide]
    first, second = (np.concatenate(rows[side::2])[bona_fide] for side in (0, 1))
    if folders := subjects_by_folder(names, first, second, genuine):
        return list(folders)
    table.notes.append(
        "The pair list names no subjects, so samples that genuine pairs link count as one. If a person "
        "appears in several such groups, the intervals are too narrow."
    )
    groups = linked_groups(len(names), first[genuine], second[genuine])
    return [f"group {group + 1}" for group in groups.tolist()]
