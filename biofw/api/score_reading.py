"""Turns tables of scores into systems, as the user's options say."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import repeat
from pathlib import Path
from typing import cast

import numpy as np

from biofw.api.scored_system import ScoredSystem
from biofw.arrays import Bools, Floats
from biofw.data.columns import Columns, names_distances
from biofw.data.matrices import bands
from biofw.data.tables import Table
from biofw.data.text import normalise
from biofw.engine.executors.resources import usable_memory
from biofw.engine.listed_trials import check_trials_fit
from biofw.errors import InputError
from biofw.protocols.retrieval import excluding_column, exclusion_note
from biofw.protocols.roles import SET_WORDS, divide_sets
from biofw.trials.score_columns import settle_columns
from biofw.trials.score_rows import TruePairs, read_score_rows
from biofw.trials.sided_columns import on_both_sides, row_names, with_quality, without_same_source


@dataclass(frozen=True)
class ScoreReading:
    """The user's word on how the tables are to be understood."""

    score_columns: Sequence[str]
    label_column: str | None
    true_pairs: TruePairs | None
    distance: bool
    by: str | None
    needs_genuine: bool
    """Impostors alone give only the FMR at a threshold from elsewhere."""
    exclude_same: str | None = None
    ranks_mates: bool = False
    quality: Sequence[str] = ()
    keeps_names: bool = False
    bytes_a_trial: int = 0
    """What a metric of trials will take, if there is one."""

    @property
    def named(self) -> list[str]:
        """The columns that the user names."""
        return [*self.score_columns, *filter(None, [self.label_column])]

    def systems(self, tables: Iterable[tuple[str, Table]]) -> Iterator[ScoredSystem]:
        """Yield a system for each column of scores in each named table."""
        needs_rows = self.named or self.true_pairs or self.by or self.quality or self.keeps_names
        for name, table in tables:
            if self.bytes_a_trial:
                trials = table.matrix.scores.size if table.matrix else len(table)
                check_trials_fit(trials, table.origin, self.bytes_a_trial, usable_memory())
            table = table.listed() if needs_rows or self.bytes_a_trial else table
            columns = settle_columns(table, self.score_columns, self.label_column, self.by)
            evaluation, development = _sets(table, self.by)
            fixing = (
                replace(self, by=None, quality=())._of(name, development, columns)
                if development
                else repeat(None)
            )
            for system, other in zip(self._of(name, evaluation, columns), fixing, strict=False):
                yield replace(system, development=other)

    def _of(self, name: str, table: Table, columns: Columns) -> Iterator[ScoredSystem]:
        if not columns.of_people and (samples := row_names(table, columns)):
            # Nameless trials are paired by position, so a detector's files are put in one order.
            table = table.select(np.argsort(table.names(samples[0]).codes, kind="stable"))
        rows = read_score_rows(table, columns, self.by, self.true_pairs)
        if self.needs_genuine and not rows.trials.genuine.any():
            raise _no_genuine_trials(table, columns)
        if same := excluding_column(self.exclude_same, on_both_sides(table), self.ranks_mates):
            rows = without_same_source(rows, table, same)
            table.notes.append(exclusion_note(same))
        rows = with_quality(rows, table, self.quality) if self.quality else rows
        names = [*map(table.names, row_names(table, columns))] if self.keeps_names else []
        for column in columns.scores:
            distance, scores = self.distance or names_distances(column), table.numbers(column)
            title = name if len(columns.scores) == 1 else column
            every = (band for *_, band in bands(table.matrix.scores)) if table.matrix else [scores]
            if fails := distance and _only_negative_is_minus_one(every):
                table.notes.append(f"No distance is negative, so each -1 in {column!r} is a failure.")
            alike = partial(_higher_is_alike, distance=distance, minus_one_fails=fails)
            system = ScoredSystem(
                title, Path(table.origin).name, rows, alike(scores), distance, table.notes, names
            )
            yield replace(system, matrix=(table.matrix, alike) if table.matrix else None)


def _only_negative_is_minus_one(parts: Iterable[Floats]) -> bool:
    found = False
    for negative in (part[part < 0] for part in parts):
        if (negative != -1).any():
            return False
        found |= bool(negative.size)
    return found


def _higher_is_alike(numbers: Floats, distance: bool, minus_one_fails: bool) -> Floats:
    numbers = np.where(numbers == -1, np.nan, numbers) if minus_one_fails else numbers
    return -numbers if distance else numbers


def _sets(table: Table, by: str | None) -> tuple[Table, Table | None]:
    """Return the evaluation set's rows, and the development set's if the column `set` has both."""
    sets = {SET_WORDS.get(value.casefold()) for value in table.names("set").values} if "set" in table else ()
    if "development" not in sets or "evaluation" not in sets or normalise(by or "") == "set":
        return table, None
    evaluation, development = divide_sets(table, None, np.ones(len(table), bool))
    table.notes.append("The figures are those of the evaluation set. The development set fixes thresholds.")
    return table.select(np.flatnonzero(evaluation)), table.select(np.flatnonzero(cast(Bools, development)))


def _no_genuine_trials(table: Table, columns: Columns) -> InputError:
    cause = f"{' '.join(columns.labels)!r} marks every trial as an impostor's. Is another column the --label?"
    if columns.probe_subject and columns.gallery_subject:
        cause = (
            f"{columns.probe_subject!r} never equals {columns.gallery_subject!r}. Do both name subjects, "
            "and in the same way? If the columns are others, name them with --columns."
        )
    return InputError(
        f"{table.origin} has no genuine trials. It was read as the columns {', '.join(table.columns)}, "
        f"and {cause} For the FMR of impostors alone, give --threshold."
    )
