"""Finds in a table of scores the person behind each subject, and the subject whom each attack claims."""

from dataclasses import replace

import numpy as np

from biofw.arrays import Ints
from biofw.data.columns import SIDE_PREFIXES, Columns
from biofw.data.tables import Table
from biofw.data.text import Names, renumbered, shared_codes
from biofw.errors import InputError
from biofw.trials.trial_set import TrialSet


def with_people(trials: TrialSet, table: Table, columns: Columns, rows: Ints | slice) -> TrialSet:
    """Return the trials with their subjects' people, if both sides have a column `person` beside `subject`.

    `rows` are the trials' rows in the table.
    """
    index, sides = trials.index, []
    for side, subject in ("probe", columns.probe_subject), ("gallery", columns.gallery_subject):
        called = (f"{prefix}_person" for prefix in SIDE_PREFIXES[side])
        if not subject or not (column := next((it for it in called if it in table and it != subject), None)):
            return trials
        sides.append(table.names(column, may_be_empty=False))
    subjects = np.append(index.probe_subject[trials.probe], index.template_subject[trials.template])
    people = np.concatenate([codes[rows] for codes in shared_codes(*sides)[1]])
    person = np.zeros(len(index.subjects), np.int64)
    person[subjects] = people
    if len(shared := subjects[person[subjects] != people]):
        raise InputError(
            f"In {table.origin}, the subject {index.subjects[shared[0]]!r} belongs to two people. Give each "
            "subject a name of its own, such as ann/left."
        )
    return replace(trials, index=replace(index, subject_person=renumbered(person)[1]))


def claimed_subjects(trials: TrialSet, claimed: Names, are_templates: bool) -> tuple[TrialSet, Ints]:
    """Return the index's number of each claimed subject, or of each claimed template's subject.

    One who has no bona fide trial gets a number past the index's, and counts as a person of their own.
    """
    index = trials.index
    numbers = index.template_subject.tolist() if are_templates else range(len(index.subjects))
    known = dict(zip(index.templates if are_templates else index.subjects, numbers, strict=True))
    strangers = [name for name in claimed.values if name not in known]
    known |= {name: at for at, name in enumerate(strangers, len(index.subjects))}
    if (person := index.subject_person) is not None and strangers:
        person = np.append(person, person.max() + 1 + np.arange(len(strangers)))
        trials = replace(trials, index=replace(index, subject_person=person))
    return trials, np.array([known[name] for name in claimed.values], np.int64)[claimed.codes]
