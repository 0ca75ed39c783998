"""One system's scores as they were read from a file, and its development set."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from biofw.arrays import Floats, Ints
from biofw.components.traits import Step
from biofw.data.matrices import ScoreMatrix
from biofw.data.text import Names
from biofw.errors import InputError
from biofw.metrics.plugin_metrics import ranks_mates, reads_trials, thresholds_of
from biofw.trials.score_rows import ScoreRows
from biofw.trials.tally import Tally, Trials


@dataclass(frozen=True)
class ScoredSystem:
    """A system's score for each row of a table."""

    name: str
    origin: str
    rows: ScoreRows
    scores: Floats
    """Higher is more alike."""
    distance: bool
    notes: Sequence[str]
    """On how its file was read."""
    names: Sequence[Names] = ()
    """The columns that name each row's samples and subjects, if files are to be matched row by row."""
    development: "ScoredSystem | None" = None
    fusion_of: int = 0
    """How many of the systems before it were fused to make it."""
    ranks_only: str | None = None
    matrix: tuple[ScoreMatrix, Callable[[Floats], Floats]] | None = None
    """If the rows are only the outline of a matrix: that, and what makes scores of its numbers."""

    def tally(self, pinned: Sequence[float], metrics: Mapping[str, Step]) -> Tally:
        """Return its tally with what these metrics need, exact at their thresholds and the `pinned`."""
        pinned, trials = [*pinned, *thresholds_of(metrics)], self.rows.trials
        if self.matrix is None:
            return self.rows.tally(self.scores, pinned, ranks_mates(metrics) or reads_trials(metrics))
        from biofw.trials.matrix_tally import tally_matrix  # numba is slow to import

        genuine = Trials(trials.probe[trials.genuine], trials.template[trials.genuine], self.genuine_scores)
        return tally_matrix(*self.matrix, trials.index, genuine, pinned, ranks_mates(metrics))

    @property
    def genuine_scores(self) -> Floats:
        """In the order of the rows."""
        return self.scores[self.rows.rows][self.rows.trials.genuine]

    @property
    def classes(self) -> Ints:
        """For each row: 0 for an impostor, 1 if genuine, more for each species of attack, -1 if left out."""
        rows, kind = self.rows, np.full(len(self.scores), -1)
        kind[rows.rows] = rows.trials.genuine
        if rows.attacks is not None:
            kind[rows.attack_rows] = 2 + rows.attacks.species.codes
        return kind


def with_development(
    systems: Iterable[ScoredSystem], fixing: Iterator[ScoredSystem] | None
) -> Iterator[ScoredSystem]:
    """Yield each system with the next of `fixing` for its development set, or else with its file's own."""
    unmatched = InputError("Give one --dev file for each score file, in order, unless it has a column `set`.")
    for system in systems:
        other = system.development if fixing is None else next(fixing, None)
        if fixing is not None and (other is None or system.development):
            raise unmatched
        if other is not None and other.distance != system.distance:
            raise InputError(f"Only one of {other.origin} and {system.origin} has distances.")
        if other is not None and np.array_equal(
            np.sort(other.scores), np.sort(system.scores), equal_nan=True
        ):
            raise InputError(
                f"--dev {other.origin} holds the same scores as {system.origin}, so thresholds would be "
                "tested on the trials that fixed them. Give --dev other trials, or leave it out."
            )
        yield replace(system, development=other)
    if fixing is not None and next(fixing, None):
        raise unmatched
