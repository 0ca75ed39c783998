"""A protocol's folds laid end to end, with the names and groups of all who take part."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from biofw.arrays import Bools, Ints
from biofw.protocols.model import Fold, Protocol, Samples, Templates
from biofw.tally.groups import group_values, subject_values
from biofw.tally.model import Cast


@dataclass(frozen=True)
class Rounds:
    """The evaluation set, or the development set."""

    kind: str
    folds: Sequence[Fold]
    cast: Cast
    probe_starts: Ints
    """Where each fold's probes begin in the cast, and where the last fold's end."""
    template_starts: Ints

    @classmethod
    def of(cls, protocol: Protocol, folds: Sequence[Fold], by: str | None) -> "Rounds":
        samples = protocol.samples
        if protocol.kind != "pairs":
            folds = [_by_subject(fold, samples.subject_numbers) for fold in folds]
        probes = np.concatenate([fold.probes.first_rows for fold in folds])
        templates = np.concatenate([fold.gallery.first_rows for fold in folds])
        present, subject = np.unique(
            samples.subject_numbers[np.append(probes, templates)], return_inverse=True
        )
        cast = Cast(
            subjects=[samples.subject_names[number] for number in present.tolist()],
            probes=[name for fold in folds for name in template_names(samples, fold.probes)],
            probe_subject=subject[: len(probes)],
            probe_group=np.zeros(len(probes), np.int64),
            templates=[name for fold in folds for name in template_names(samples, fold.gallery)],
            template_subject=subject[len(probes) :],
        )
        if by == "subject":  # of all pairs, neither sample is more the claimed one than the other
            cast = cast.with_subject_groups(
                cast.subjects, "either" if protocol.kind == "all_pairs" else "claimed"
            )
        elif by is not None:
            rows = np.concatenate([side.rows for fold in folds for side in (fold.probes, fold.gallery)])
            owners = np.searchsorted(present, samples.subject_numbers[rows])
            cast = _grouped(cast, samples.metadata[by], probes, rows, owners)
        probe_starts = np.cumsum([0, *(len(fold.probes) for fold in folds)])
        return cls(
            protocol.kind, folds, cast, probe_starts, np.cumsum([0, *(len(fold.gallery) for fold in folds)])
        )

    def probes_of(self, fold: int) -> slice:
        return slice(self.probe_starts[fold], self.probe_starts[fold + 1])

    def templates_of(self, fold: int) -> slice:
        return slice(self.template_starts[fold], self.template_starts[fold + 1])

    @property
    def mated(self) -> Bools:
        subjects = self.cast.probe_subject, self.cast.template_subject
        folds = range(len(self.folds))
        return np.concatenate(
            [np.isin(subjects[0][self.probes_of(n)], subjects[1][self.templates_of(n)]) for n in folds]
        )


def template_names(samples: Samples, templates: Templates) -> list[str]:
    """Each by its first sample, and how many more it has."""
    return [
        samples.names[row] if size == 1 else f"{samples.names[row]} (+{size - 1})"
        for row, size in zip(templates.first_rows.tolist(), templates.sizes.tolist(), strict=True)
    ]


def group_columns(samples: Samples) -> dict[str, Sequence[str]]:
    return {**samples.metadata, "subject": samples.subjects}


def _grouped(cast: Cast, column: Sequence[str], probes: Ints, rows: Ints, owners: Ints) -> Cast:
    """Groups the subjects if each has one value in all the `rows` that are compared, and else the probes."""
    groups, group = group_values([column[row] for row in rows.tolist()])
    if values := subject_values(len(cast.subjects), owners, group, groups):
        return cast.with_subject_groups(values, "within")
    groups, group = group_values([column[row] for row in probes.tolist()])
    return replace(cast, groups=groups, probe_group=group)


def _by_subject(fold: Fold, subject: Ints) -> Fold:
    """In this order the genuine trials lie along a diagonal, so few tiles hold any."""

    def ordered(templates: Templates) -> Templates:
        return templates.select(np.argsort(subject[templates.first_rows], kind="stable"))

    return replace(fold, probes=ordered(fold.probes), gallery=ordered(fold.gallery))
