"""How many samples play each role: whether the protocol expects that, and what a reader must be told."""

from collections.abc import Sequence

import numpy as np

from biofw.arrays import Bools, Ints
from biofw.data.samples import Samples
from biofw.data.tables import Table
from biofw.data.text import normalise
from biofw.errors import InputError, bullets, counted, some
from biofw.protocols.protocol import Fold, Protocol
from biofw.protocols.roles import Roles
from biofw.protocols.schema import Expected


def marks_by_role(folds: Sequence[Fold], samples: int) -> dict[str, Bools]:
    """Mark the rows that play each role in any of the folds."""
    played = {role: np.zeros(samples, bool) for role in ("train", "gallery", "probe")}
    for fold in folds:
        played["train"][fold.train] = played["gallery"][fold.gallery.rows] = True
        played["probe"][fold.probes.rows] = True
    return played


def count_table(protocol: Protocol) -> list[tuple[str, str]]:
    """Describe in words what plays each role in each set. A sample in several folds counts once."""
    samples, table = protocol.samples, list[tuple[str, str]]()

    def described(rows: Ints) -> str:
        subjects = len(np.unique(samples.subject_numbers[rows]))
        return f"{counted(len(rows), 'sample')} of {counted(subjects, 'subject')}" if len(rows) else "none"

    table.append(("listed", described(np.arange(len(samples)))))
    for prefix, folds in (("development ", protocol.development), ("", protocol.folds)):
        if folds:
            roles = marks_by_role(folds, len(samples))
            table += [(prefix + role, described(np.flatnonzero(rows))) for role, rows in roles.items()]
            genuine, impostor = trials_due(protocol, folds)
            trials = f"{genuine:,} genuine and {impostor:,} impostor, in {counted(len(folds), 'fold')}"
            table.append((f"{prefix}trials", trials))
    if attacks := sum(len(fold.attacks.species or ()) for fold in protocol.folds if fold.attacks):
        table.append(("attacks", counted(attacks, "trial")))
    return [*table, ("a trial is", protocol.unit), ("channels", ", ".join(samples.channels) or "none")]


def trials_due(protocol: Protocol, folds: Sequence[Fold]) -> tuple[int, int]:
    """Count the genuine and the impostor trials of some folds, without scoring them."""
    subject, subjects = protocol.samples.subject_numbers, len(protocol.samples.subject_names)
    genuine = total = 0
    for fold in folds:
        enrolled, probed = subject[fold.gallery.first_rows], subject[fold.probes.first_rows]
        if fold.pairs is not None:
            genuine += int(np.count_nonzero(fold.pairs.genuine))
            total += len(fold.pairs.probes)
            continue
        mates = int(np.bincount(enrolled, minlength=subjects)[probed].sum())
        cells = len(enrolled) * len(probed)
        if protocol.kind == "all_pairs":
            mates, cells = (mates - len(probed)) // 2, (cells - len(probed)) // 2
        genuine, total = genuine + mates, total + cells
    return genuine, total - genuine


def check_counts(protocol: Protocol, table: Table, roles: Roles, expected: Expected) -> None:
    """Raise `InputError` if the data do not have the columns and counts that the protocol expects."""
    samples = protocol.samples
    found = {
        "samples": len(samples),
        "subjects": len(samples.subject_names),
        "train": int(roles.train.sum()),
        "gallery": int(roles.gallery.sum()),
        "probes": int(roles.probe.sum()),
        "folds": len(protocol.folds),
        "pairs": sum(len(fold.pairs.probes) for fold in protocol.folds if fold.pairs),
    }
    present = {*table.columns, *table.arrays}
    problems = [f"no column {name!r}" for name in expected.columns if normalise(name) not in present]
    for name, count in found.items():
        if (wanted := getattr(expected, name)) not in (None, count):
            problems.append(f"{name}: {count:,}, where {wanted:,} are expected")
    for name, rows in (("gallery", roles.gallery), ("probes", roles.probe)):
        if (wanted := getattr(expected, f"{name}_per_subject")) is not None:
            counts = np.bincount(samples.subject_numbers[rows], minlength=len(samples.subject_names))
            tested, names = np.unique(samples.subject_numbers[roles.tested]), samples.subject_names
            if have := some([f"{names[at]} has {counts[at]}" for at in tested if counts[at] != wanted]):
                problems.append(f"{name}: {wanted} for each subject are expected, but {have}")
    if problems:
        raise InputError(f"{samples.origin} does not hold what the protocol expects:{bullets(problems)}")


def describe_chosen_roles(roles: Roles, folds: Sequence[Fold]) -> str:
    """Say how biofw gave the samples their roles, where the user gave none."""
    if all(roles.gallery[fold.gallery.rows].all() for fold in folds):
        return "No roles were given, so each subject's first sample is enrolled, and the rest are probes."
    return "No roles were given, so each fold's samples are probes against the other folds' samples."


def note_unused(samples: Samples, folds: Sequence[Fold]) -> list[str]:
    """Say how many of the listed samples the protocol uses, unless it uses all."""
    folds = [*folds, *(fold.attacks for fold in folds if fold.attacks)]
    used = int(np.any([*marks_by_role(folds, len(samples)).values()], axis=0).sum())
    note = f"The protocol uses {used:,} of the {len(samples):,} samples listed."
    return [note] if used < len(samples) else []


def note_people(samples: Samples) -> list[str]:
    """Say how many people stand behind the subjects, if they are fewer."""
    subjects, people = len(samples.subject_names), int(samples.person_numbers.max()) + 1
    note = f"The {subjects:,} subjects belong to {people:,} people, who are the units of intervals and tests."
    return [note] if people < subjects else []


def note_strangers(samples: Samples, folds: Sequence[Fold]) -> list[str]:
    """Name the subjects who are probed but not enrolled, if there are any."""
    subject = samples.subject_numbers
    sides = ((subject[fold.probes.rows], subject[fold.gallery.rows]) for fold in folds)
    unenrolled = [probed[~np.isin(probed, enrolled)] for probed, enrolled in sides]
    strangers = [samples.subject_names[number] for number in np.unique(np.concatenate(unenrolled)).tolist()]
    who = f"{counted(len(strangers), 'subject')} ({some(strangers)})"
    return [f"The set is open: the probes of {who} have no mate."] if strangers else []
