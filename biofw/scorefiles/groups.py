"""Puts the trials of a score file into the groups that `--by` asks for."""

import numpy as np
import polars as pl

from biofw.arrays import Ints
from biofw.errors import unknown
from biofw.read.tables import normalise, with_decimal_points
from biofw.scorefiles.identities import in_groups
from biofw.scorefiles.table import Names, ScoreTable
from biofw.scorefiles.vocabulary import Roles
from biofw.tally.groups import group_values, subject_values
from biofw.tally.model import Cast

_PROBE_PREFIX = "probe_"
_TEMPLATE_PREFIXES = ("bio_ref_", "gallery_", "reference_")


def row_groups(table: ScoreTable, roles: Roles, by: str) -> Names:
    """The group of each row, which is all that can be known in a file that names nobody."""
    return _read(table, [_column(table, roles, by)])


def group_trials(
    table: ScoreTable, roles: Roles, by: str, cast: Cast, probe: Ints, template: Ints
) -> tuple[Cast, Ints, Ints]:
    """The cast with its groups, and each trial's probe and template in it."""
    sides = cast.probe_subject[probe], cast.template_subject[template]
    named = [
        (it, side)
        for it, side in zip((roles.probe_subject, roles.template_subject), sides, strict=True)
        if it
    ]
    claimed = normalise(by) in ("subject", roles.template_subject)
    two_sided = "templates" not in cast.unnamed
    if claimed and two_sided and len(named) != 1:  # one column alone has better names than the cast
        return cast.with_subject_groups(cast.subjects, "claimed"), probe, template
    column = _column(table, roles, by)
    if two_sided and (claimed or column != roles.probe_subject):
        for reading in [named] if claimed else _readings(table, column, *sides):
            columns, owners = zip(*reading, strict=True)
            groups, group = _read(table, [*columns])
            if values := subject_values(len(cast.subjects), np.concatenate(owners), group, groups.to_list()):
                return cast.with_subject_groups(values, "claimed" if claimed else "within"), probe, template
    return in_groups(cast, probe, template, _read(table, [column]))


def _column(table: ScoreTable, roles: Roles, by: str) -> str:
    name = normalise(by)
    subjects = [roles.template_subject, roles.probe_subject] if name == "subject" else []
    for column in (*subjects, name, *(prefix + name for prefix in (_PROBE_PREFIX, *_TEMPLATE_PREFIXES))):
        if column and column in table.columns:
            return column
    raise unknown(f"column of {table.name}", by, table.columns)


def _readings(table: ScoreTable, column: str, probe: Ints, template: Ints) -> list[list[tuple[str, Ints]]]:
    """Each way that a column could describe subjects: the columns to read, and whose value each row has."""
    prefixes = {_PROBE_PREFIX: probe} | dict.fromkeys(_TEMPLATE_PREFIXES, template)
    name = next((column.removeprefix(it) for it in prefixes if column.startswith(it)), column)
    sided = [(prefix + name, side) for prefix, side in prefixes.items() if prefix + name in table.columns]
    if name != column:
        return [sided]
    of_probes, of_templates = (column, probe), (column, template)
    return [[of_probes, *sided]] if sided else [[of_probes, of_templates], [of_probes], [of_templates]]


def _read(table: ScoreTable, columns: list[str]) -> Names:
    """The groups of the cells of some columns, one column after another."""
    cells: list[str] = []
    codes = []
    for column in columns:
        names = table.names(column, may_be_empty=True)
        codes.append(names.codes + len(cells))
        cells += with_decimal_points(names.values.to_list(), table.sheet.delimiter if table.sheet else "")
    groups, group = group_values(cells)
    return Names(pl.Series(groups), group[np.concatenate(codes)])
