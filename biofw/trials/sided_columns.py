"""What further columns of a score file say of each trial's two sides: their sources, and their quality."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from biofw.data.columns import Columns, sample_column
from biofw.data.tables import Table
from biofw.errors import unknown
from biofw.trials.score_rows import PROBE_PREFIX, TEMPLATE_PREFIXES, ScoreRows
from biofw.trials.sources import Sources
from biofw.trials.tally import Quality


def sides_of(table: Table, name: str) -> list[str]:
    """Return the columns that give something for the probe and for the template, as far as there are any."""
    of_templates = [prefix + name for prefix in TEMPLATE_PREFIXES if prefix + name in table.columns]
    return [column for column in (PROBE_PREFIX + name, *of_templates[:1]) if column in table.columns]


def on_both_sides(table: Table) -> list[str]:
    """Return the names of all that a table gives for both sides of its trials."""
    names = (column.removeprefix(PROBE_PREFIX) for column in table.columns if column.startswith(PROBE_PREFIX))
    return [name for name in names if len(sides_of(table, name)) == 2]


def row_names(table: Table, columns: Columns) -> list[str]:
    """Return the columns that tell a table's rows apart: those of the two sides, or a detector's samples."""
    return columns.of_people or [*filter(None, [sample_column(table.columns)])]


def without_same_source(rows: ScoreRows, table: Table, name: str) -> ScoreRows:
    """Return the rows but for the genuine trials whose two sides agree in this, such as their camera."""
    sources, listed = Sources.of(*map(table.names, sides_of(table, name))), np.arange(len(table))[rows.rows]
    kept = np.flatnonzero(~(rows.trials.genuine & sources.are_one(listed, listed)))
    return replace(rows, trials=rows.trials.select(kept), rows=listed[kept])


def with_quality(rows: ScoreRows, table: Table, names: Sequence[str]) -> ScoreRows:
    """Return the rows with each genuine trial's quality: its own, or else the lower of its two sides'."""
    genuine, values = np.arange(len(table))[rows.rows][rows.trials.genuine], []
    for name in names:
        if not (columns := [name] if name in table.columns else sides_of(table, name)):
            raise unknown(
                f"column of {table.origin} for --quality", name, [*table.columns, *on_both_sides(table)]
            )
        values.append(np.min([table.numbers(column)[genuine] for column in columns], axis=0))
    return replace(rows, quality=Quality(list(names), np.array(values, np.float64)))
