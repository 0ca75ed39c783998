"""Counts of impostor scores, whose size does not depend on how many there are."""

from dataclasses import dataclass

import numpy as np

from biofw.arrays import Ints
from biofw.errors import InputError
from biofw.trials.bins import FAILED, Bins

MAX_CLUSTERS = 256
MAX_GROUPS = 1000
MAX_COUNTERS = 2**27
"""Of groups x cells: a gigabyte."""


def cluster_of(subject: Ints) -> Ints:
    """Deal subjects into clusters in turn, so that every system and every run has the same ones."""
    return subject.astype(np.uint8)  # the remainder by MAX_CLUSTERS


@dataclass(frozen=True)
class ImpostorCounts:
    """Impostor trials by group, or all in one. Counts with the same bins merge with `+`."""

    bins: Bins
    by_cell: Ints
    """(groups, cells)"""
    by_cluster: Ints
    """(groups, clusters, slots). A trial counts in both of its subjects' clusters; once if they are one."""

    @classmethod
    def zeros(cls, bins: Bins, subjects: int, groups: int = 1) -> "ImpostorCounts":
        """Return empty counts, or raise `InputError` if there are too many groups."""
        clusters = min(max(subjects, 1), MAX_CLUSTERS)
        most = max(min(MAX_GROUPS, MAX_COUNTERS // bins.cells), 1)
        if groups > most:
            raise InputError(
                f"The column to group by has {groups:,} values, and at most {most:,} can be counted "
                "for these trials. Add a column with coarser classes, and group by that."
            )
        return cls(
            bins, np.zeros((groups, bins.cells), np.int64), np.zeros((groups, clusters, bins.slots), np.int64)
        )

    def __add__(self, other: "ImpostorCounts") -> "ImpostorCounts":
        return ImpostorCounts(self.bins, self.by_cell + other.by_cell, self.by_cluster + other.by_cluster)

    @property
    def clusters(self) -> int:
        """The number of clusters."""
        return int(self.by_cluster.shape[1])

    @property
    def total(self) -> int:
        """The number of trials, with those that failed."""
        return int(self.by_cell.sum())

    @property
    def failed(self) -> int:
        """The number of trials that have no score."""
        return int(self.by_cell[:, FAILED].sum())
