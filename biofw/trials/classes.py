"""Tells genuine trials from impostors' and from attacks, in pair lists and score files alike."""

import posixpath
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from biofw.arrays import Bools, Floats, Ints, equal_at, gathered
from biofw.data.columns import Columns, class_of, is_species, is_sure_label
from biofw.data.paths import slashed
from biofw.data.tables import Table
from biofw.data.text import Names, loose, plain

_NO_LABEL, IMPOSTOR, GENUINE, ATTACK = -1, 0, 1, 2
_CODES = {"impostor": IMPOSTOR, "genuine": GENUINE, "attack": ATTACK}
_HEAD_ROWS = 100

Marks = Bools | bool


class Subjects(NamedTuple):
    """The two subjects of each trial."""

    names: Sequence[str]
    gallery: Ints
    """Indices into `names`."""
    probe: Ints


def find_label(table: Table, columns: Columns) -> str | None:
    """Return the column of labels. One with a vague name, such as `type`, must hold both classes to win."""
    fitting = (name for name in columns.labels if is_sure_label(name) or _has_both(_classes(table, name)))
    return next(fitting, next(iter(columns.labels), None))


def attack_species(table: Table, columns: Columns, label: str | None) -> Names | None:
    """Return each row's species of attack, or "" if it is bona fide. Return None if the table has no attacks.

    Where no column gives the species, a label such as `spoof` is the species too.
    """
    labels = None if label is None else _classes(table, label)
    species = species_in(table, columns.attack)
    if species is None and columns.probe_subject:  # as bob has it: `attack`, or `attack/print`
        real = table.names(columns.probe_subject)
        kinds = [(head, rest or head) for head, _, rest in (it.partition("/") for it in real.values)]
        if any(class_of(head) == "attack" for head, _ in kinds):
            return real.respelt([kind * (class_of(head) == "attack") for head, kind in kinds])
    if label is None or labels is None or ATTACK not in labels:
        return species
    called, unnamed = table.names(label), _labels(table, label) == ATTACK
    if species is None:
        return called.respelt([value.casefold() * (class_of(value) == "attack") for value in called.values])
    wrong = np.flatnonzero(unnamed & ~is_attack(species))
    table.refuse(f"the label is an attack's, but {columns.attack!r} gives no species", wrong)
    return species


def species_in(table: Table, column: str | None) -> Names | None:
    """Return a column of attacks with "" for each bona fide row, or None if it names no attack."""
    if column is None or not any(map(is_species, (cells := table.names(column)).values)):
        return None
    spellings = {value.casefold(): value for value in cells.values}  # letter case makes no other species
    return cells.respelt([spellings[it.casefold()] if is_species(it) else "" for it in cells.values])


def is_attack(species: Names) -> Bools:
    """Mark the rows that have a species of attack."""
    return ~species.equal_to("")


def labelled_genuine(table: Table, label: str) -> Bools:
    """Mark the genuine trials by a column that must hold a label in every row."""
    names = table.names(label, may_be_empty=False)
    meanings = [class_of(value) for value in names.values]
    if None in meanings:
        row = int(np.argmax(names.where([meaning is None for meaning in meanings])))
        advice = "Use 1 or 'genuine', and 0, -1 or 'impostor'."
        raise table.error(row, f"{names[row][:60]!r} is not a label. {advice}")
    if {"-1", "0"} <= set(numbers := list(map(plain, names.values))):
        row = int(np.argmax(names.codes == numbers.index("-1")))
        raise table.error(row, "the labels hold both -1 and 0. Use only one of these for impostors.")
    return names.where([meaning == "genuine" for meaning in meanings])


def genuine_by_subjects(
    table: Table,
    subjects: Subjects,
    label: str | None,
    judged: Marks = True,
    apart: Callable[[], Marks] = bool,
) -> Bools:
    """Mark the trials whose two subjects are one, and make sure that the `judged` rows say nothing else.

    Their labels must agree. Without labels, two subjects must not look like one that is spelt in two ways,
    unless `apart` marks the row: the table shows them to be two people.
    """
    genuine: Bools = subjects.gallery == subjects.probe
    classes = None if label is None else _classes(table, label)
    if label is None or classes is None or not (is_sure_label(label) or _has_both(classes)):
        _refuse_respelt(table, subjects, lambda: judged & ~genuine & np.logical_not(apart()))
        return genuine
    labels = table.names(label)
    odd = np.flatnonzero((genuine != labels.where(classes == GENUINE)) & judged)
    if len(wrong := odd[np.isin(classes[labels.codes[odd]], (IMPOSTOR, GENUINE))]):
        row = int(wrong[0])
        one, other = (subjects.names[side[row]][:60] for side in subjects[1:])
        raise table.error(
            row,
            f"the subjects are {'the same' if genuine[row] else 'different'} ({one!r} and {other!r}), but "
            f"{label!r} says otherwise. Correct the row, or remove the column that is wrong.",
        )
    return genuine


def _refuse_respelt(table: Table, subjects: Subjects, doubted: Callable[[], Bools]) -> None:
    keys = Names.of(list(map(loose, names := subjects.names)))
    if len(keys.values) == len(names):  # no two are alike, so no row need be looked at
        return
    if (alike := equal_at(keys.codes, subjects.gallery, keys.codes, subjects.probe) & doubted()).any():
        row = int(np.argmax(alike))
        raise table.error(row, respelt_message(names[subjects.probe[row]], names[subjects.gallery[row]]))


def respelt_message(probed: str, enrolled: str) -> str:
    """Say that a probe's subject is compared with one that is spelt almost alike, and what to do."""
    return (
        f"the subject {probed[:60]!r} is spelt almost as {enrolled[:60]!r} is. Spell them alike if "
        "they are one person. If they are two, rename one so that they differ by more than letter case, "
        "spaces or zeros."
    )


def refuse_rival_labels(table: Table, label: str, others: Sequence[str], scores: str | None = None) -> None:
    """Refuse a label column that was chosen by its name, if one of `others` may hold the truth instead.

    Those with a label's name are rivals. If a threshold on the `scores` gives the labels, as it gives a
    matcher's decisions, then all of them are.
    """
    rivals = [name for name in others if name != label and _has_both(_classes(table, name))]
    if not rivals or _classes(table, label) is None:
        return
    labels = _labels(table, label)
    decided = scores is not None and _follow_a_threshold(labels, table.numbers(scores))
    for name in rivals:
        rival = _labels(table, name)
        wrong = (rival + labels == IMPOSTOR + GENUINE) & (labels != ATTACK) & (rival != ATTACK)
        if (decided or name in Columns.of([name]).labels) and wrong.any():
            advice = "Name the one that holds the truth with --label" if scores else "Keep only the true one"
            problem = f"the columns {label!r} and {name!r} both look like labels, and disagree. {advice}."
            raise table.error(int(np.argmax(wrong)), problem)


def subjects_by_folder(names: Sequence[str], first: Ints, second: Ints, genuine: Bools) -> Names | None:
    """Return each sample's folder at the deepest level that just the genuine pairs share, if any does."""
    folders = Names.of([posixpath.dirname(slashed(name)) for name in names])
    while len(folders.values) > 1 and folders.values[0] not in ("", "/"):
        if np.array_equal(folders.codes.take(first) == folders.codes.take(second), genuine):
            return folders
        folders = folders.respelt([*map(posixpath.dirname, folders.values)])
    return None


def linked_groups(samples: int, first: Ints, second: Ints) -> Ints:
    """Return each sample's group, of those that these genuine pairs link, numbered in order of appearance."""
    from scipy.sparse import coo_array  # slow to import, and most lists name their subjects
    from scipy.sparse.csgraph import connected_components

    links = coo_array((np.ones(len(first)), (first, second)), shape=(samples, samples))
    return np.asarray(connected_components(links, directed=False)[1], np.int64)


def _labels(table: Table, column: str) -> Ints:
    """Return each row's class, in a column of labels."""
    return gathered(np.array(_classes(table, column), np.int8), table.names(column).codes)


def _classes(table: Table, column: str) -> Ints | None:
    """Return the class of each distinct cell, `_NO_LABEL` if it is empty, or None if these are no labels."""
    if any(cell and class_of(cell) is None for cell in table.head(column, _HEAD_ROWS)):
        return None  # which spares most columns their encoding
    names = table.names(column)
    meanings = [_CODES.get(class_of(value) or "") if value else _NO_LABEL for value in names.values]
    return None if None in meanings else np.array(meanings, np.int8)


def _has_both(labels: Ints | None) -> bool:
    return labels is not None and GENUINE in labels and IMPOSTOR in labels


def _follow_a_threshold(labels: Ints, scores: Floats) -> bool:
    first, second = (scores[(labels == kind) & ~np.isnan(scores)] for kind in (IMPOSTOR, GENUINE))
    return bool(len(first) and len(second) and (first.max() < second.min() or second.max() < first.min()))
