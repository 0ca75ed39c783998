"""The tasks that score tiles of the probes x gallery matrix, and fold them into counts."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from biofw.arrays import Floats, Ints
from biofw.engine.score.layout import Matrix, Strip, indices
from biofw.engine.score.scorers import score_block
from biofw.trials.bins import Bins
from biofw.trials.impostors import ImpostorCounts
from biofw.trials.tally import Trials


@dataclass
class GenuineFound:
    """What the first pass finds in one strip."""

    genuine: list[Trials] = field(default_factory=list)
    pilot: list[Floats] = field(default_factory=list)
    """A sample of the impostor scores."""
    tiles: dict[range, Floats] = field(default_factory=dict)


@dataclass(frozen=True)
class FindGenuine:
    """The first pass, over the tiles that hold genuine trials."""

    matrices: Sequence[Matrix]
    pilot_share: float
    keep_tiles: bool

    def __call__(self, strip: Strip) -> GenuineFound:
        matrix, found = self.matrices[strip.fold], GenuineFound()
        for columns in strip.tiles:
            scores = _tile(matrix, strip, columns)
            trial, genuine = matrix.is_trial(strip.rows, columns), matrix.is_genuine(strip.rows, columns)
            found.genuine.append(matrix.trials(strip.rows, columns, scores, genuine & trial))
            places: Ints | slice = slice(None)
            if self.pilot_share < 1:
                random = np.random.default_rng([strip.fold, strip.rows.start, columns.start])
                places = random.integers(scores.size, size=int(scores.size * self.pilot_share))
            found.pilot.append(scores.ravel()[places][(~genuine & trial).ravel()[places]])
            if self.keep_tiles:
                found.tiles[columns] = scores
        return found


@dataclass
class RankState:
    """For each of some probes: how many impostors reach its mate's score, and the best of them."""

    beaten_by: Ints
    top_score: Floats
    top_template: Ints

    @classmethod
    def empty(cls, probes: int) -> "RankState":
        """Return the state of probes that have met no impostor yet."""
        return cls(np.zeros(probes, np.int64), np.full(probes, np.nan), np.full(probes, -1))

    def add(self, probes: slice, other: "RankState") -> None:
        """Take in what some of the probes found in further tiles."""
        self.beaten_by[probes] += other.beaten_by
        better = ~(other.top_score <= self.top_score[probes]) & ~np.isnan(other.top_score)
        self.top_score[probes][better] = other.top_score[better]
        self.top_template[probes][better] = other.top_template[better]


@dataclass
class ImpostorsCounted:
    """What the second pass finds in one strip, or in several."""

    impostors: ImpostorCounts
    groups: ImpostorCounts | None
    ranks: RankState
    trials: list[Trials] = field(default_factory=list)

    def add(self, probes: slice, other: "ImpostorsCounted") -> None:
        """Take in the counts of a further strip, which has these probes."""
        self.impostors += other.impostors
        if self.groups and other.groups:
            self.groups += other.groups
        self.ranks.add(probes, other.ranks)
        self.trials += other.trials


@dataclass(frozen=True)
class CountImpostors:
    """The second pass, over all tiles."""

    matrices: Sequence[Matrix]
    bins: Bins
    subjects: int
    groups: int
    keep_scores: bool

    def nothing_counted(self, probes: int) -> ImpostorsCounted:
        """Return the counts before any tile."""
        groups = ImpostorCounts.zeros(self.bins, self.subjects, self.groups) if self.groups else None
        return ImpostorsCounted(
            ImpostorCounts.zeros(self.bins, self.subjects), groups, RankState.empty(probes)
        )

    def __call__(self, strip: Strip) -> ImpostorsCounted:
        from biofw.trials.block_counts import count_block, count_groups  # numba is slow to import

        matrix, rows = self.matrices[strip.fold], strip.rows
        counted = self.nothing_counted(len(rows))
        for columns in strip.tiles:
            scores = _tile(matrix, strip, columns)
            subjects = matrix.probe_subject[indices(rows)], matrix.template_subject[indices(columns)]
            beaten_by, top_score, top_column = count_block(
                counted.impostors,
                scores,
                *subjects,
                strip.mate_score,
                np.maximum(indices(rows) + 1 - columns.start, 0) * matrix.upper_half,
            )
            top_template = top_column + columns.start + matrix.first_template
            counted.ranks.add(slice(None), RankState(beaten_by, top_score, top_template))
            if counted.groups:
                for group in matrix.impostor_groups(rows, columns):
                    count_groups(counted.groups, scores, *subjects, group)
            if self.keep_scores:
                counted.trials.append(matrix.trials(rows, columns, scores, matrix.is_trial(rows, columns)))
        return counted


def _tile(matrix: Matrix, strip: Strip, columns: range) -> Floats:
    if columns in strip.known:
        return strip.known[columns]
    return score_block(matrix.scorer, indices(strip.rows), indices(columns))
