"""What a reader of the figures must know about how a protocol's rows were used."""

from collections.abc import Sequence

import numpy as np

from biofw.data.samples import Samples
from biofw.errors import counted, some
from biofw.protocols.protocol import Fold
from biofw.protocols.role_counts import rows_by_role
from biofw.protocols.roles import Roles


def describe_chosen_roles(roles: Roles, folds: Sequence[Fold]) -> str:
    """Say how biofw gave the samples their roles, where the user gave none."""
    if all(roles.gallery[fold.gallery.rows].all() for fold in folds):
        return "No roles were given, so each subject's first sample is enrolled, and the rest are probes."
    return "No roles were given, so each fold's samples are probes against the other folds' samples."


def note_unused(samples: Samples, folds: Sequence[Fold]) -> list[str]:
    """Say how many of the listed samples the protocol uses, unless it uses all."""
    folds = [*folds, *(fold.attacks for fold in folds if fold.attacks)]
    used = np.count_nonzero(np.bincount(np.concatenate([*rows_by_role(folds, len(samples)).values()])))
    return (
        [f"The protocol uses {used:,} of the {len(samples):,} samples listed."] if used < len(samples) else []
    )


def note_strangers(samples: Samples, folds: Sequence[Fold]) -> list[str]:
    """Name the subjects who are probed but not enrolled, if there are any."""
    subject = samples.subject_numbers
    sides = ((subject[fold.probes.rows], subject[fold.gallery.rows]) for fold in folds)
    unenrolled = [probed[~np.isin(probed, enrolled)] for probed, enrolled in sides]
    strangers = [samples.subject_names[number] for number in np.unique(np.concatenate(unenrolled)).tolist()]
    who = f"{counted(len(strangers), 'subject')} ({some(strangers)})"
    return [f"The set is open: the probes of {who} have no mate."] if strangers else []
