"""What every kind of protocol is turned into."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from biofw.arrays import Array, Bools, Ints, spans
from biofw.data.samples import Samples
from biofw.data.text import Names
from biofw.protocols.pooling import Pooling
from biofw.protocols.schema import Spec

Kind = Literal["search", "pairs", "all_pairs"]


@dataclass(frozen=True)
class Templates:
    """Samples in groups, each of one subject: template i is `rows[bounds[i]:bounds[i + 1]]`."""

    rows: Ints
    bounds: Ints

    @classmethod
    def single(cls, rows: Ints) -> "Templates":
        """Return a template for each sample."""
        return cls(rows, np.arange(len(rows) + 1))

    @classmethod
    def grouped(cls, rows: Ints, labels: Ints) -> "Templates":
        """Return a template for each distinct label, in the labels' ascending order."""
        order = np.argsort(labels, kind="stable")
        starts = np.unique(labels[order], return_index=True)[1]
        return cls(rows[order], np.append(starts, len(rows)))

    def __len__(self) -> int:
        return len(self.bounds) - 1

    @property
    def first_rows(self) -> Ints:
        """Each template's first sample, which stands for it."""
        return self.rows[self.bounds[:-1]]

    @property
    def sizes(self) -> Ints:
        """How many samples each template has."""
        return np.diff(self.bounds)

    def keeping(self, samples: Bools) -> "Templates":
        """Return the same templates with only the marked samples, which may leave some empty."""
        return Templates(self.rows[samples], np.concatenate([[0], np.cumsum(samples)])[self.bounds])

    def select(self, indices: Ints) -> "Templates":
        """Return these templates alone."""
        starts = self.bounds[indices]
        places, bounds = spans(starts, self.bounds[indices + 1] - starts)
        return Templates(self.rows[places], bounds)


@dataclass(frozen=True)
class Pairs:
    """Listed trials, as indices into a fold's probes and gallery."""

    probes: Ints
    gallery: Ints
    genuine: Bools
    """Marks the pairs whose two sides have one subject."""


@dataclass(frozen=True)
class PackedRows:
    """Some of a protocol's rows, at a bit for each: every one of many folds may train on nearly all."""

    bits: Array

    @classmethod
    def of(cls, marks: Bools) -> "PackedRows":
        """Keep the marked rows."""
        return cls(np.packbits(marks))

    @property
    def rows(self) -> Ints:
        """The rows, in their order."""
        return np.flatnonzero(np.unpackbits(self.bits).view(bool))


@dataclass(frozen=True)
class Fold:
    """One round of training, enrolment and probing. A trial is genuine when its two subjects are one."""

    name: str
    training: PackedRows
    gallery: Templates
    probes: Templates
    pairs: Pairs | None = None
    attacks: "Fold | None" = None
    """The fold's attack trials, as listed pairs of their own. Only the evaluation set's are scored."""
    species: Names | None = None
    """In such a fold of attacks, the species of each pair."""

    @property
    def train(self) -> Ints:
        """The rows to fit on. With none, a protocol that has a gallery trains on that."""
        return self.training.rows


@dataclass(frozen=True)
class Protocol:
    """Says which samples are compared with which, and which may be learnt from."""

    name: str
    spec: Spec
    """Its settings, as a protocol file has them."""
    samples: Samples
    folds: Sequence[Fold]
    """The evaluation set. Its folds pool their trials."""
    development: Sequence[Fold]
    """Where thresholds and swept parameters are chosen."""
    kind: Kind
    """search: every probe against every gallery template; the set is open if a probe has no mate.
    pairs: each fold's listed pairs. all_pairs: gallery and probes are one list, each pair counted once."""
    unit: str
    """What one trial is, in words."""
    notes: Sequence[str]
    """What must be said beside every figure: skipped files, how the data were made."""
    split_by_biofw: bool
    """The roles were not the user's choice, so a probe that copies an enrolled picture is left out."""
    pooling: Pooling = Pooling()  # noqa: RUF009 (frozen)

    @property
    def prepare(self) -> dict[str, str]:
        """For a channel, preprocessors in system syntax that run before any system's own steps."""
        return {name: channel.prepare for name, channel in self.spec.channels.items() if channel.prepare}

    @property
    def chooses_impostors(self) -> bool:
        """Whether its pairs follow from `[roles] impostor`, and not from a list."""
        return self.spec.roles is not None and self.spec.roles.impostor is not None

    @property
    def has_gallery(self) -> bool:
        """Whether some samples are enrolled before any probe is known."""
        return self.kind == "search" or (self.chooses_impostors and not self.spec.trials.all_pairs)

    @property
    def all_folds(self) -> list[Fold]:
        """The folds of the evaluation set, and then those of the development set."""
        return [*self.folds, *self.development]

    @property
    def scored_folds(self) -> list[Fold]:
        """The folds of both sets, and those of the attacks."""
        return [*self.all_folds, *(fold.attacks for fold in self.folds if fold.attacks)]

    def training_rows(self, fold: Fold) -> Ints:
        """Return the rows that a fold is fitted on. Without any, it uses its gallery, if it has one."""
        if len(train := fold.train) or not self.has_gallery:
            return train
        rows = fold.gallery.rows  # of which some may be other subjects' impostors, and no fit sees a probe
        return rows[~np.isin(rows, fold.probes.rows)] if self.chooses_impostors else rows
