"""Puts the trials of a score file into the groups that `--by` asks for."""

import numpy as np

from biofw.arrays import Ints
from biofw.data.columns import Columns
from biofw.data.names import Names
from biofw.data.sheets import with_decimal_points
from biofw.data.tables import Table
from biofw.data.text import normalise
from biofw.errors import unknown
from biofw.trials.groups import group_values, subject_values
from biofw.trials.participants import in_groups
from biofw.trials.tally import TrialIndex

_PROBE_PREFIX = "probe_"
_TEMPLATE_PREFIXES = ("bio_ref_", "gallery_", "reference_")


def row_groups(table: Table, found: Columns, by: str) -> Names:
    """Return the group of each row, which is all that can be known in a file that names nobody."""
    return _read(table, [_column(table, found, by)])


def group_trials(
    table: Table, found: Columns, by: str, index: TrialIndex, probe: Ints, template: Ints
) -> tuple[TrialIndex, Ints, Ints]:
    """Return the index with its groups, and each trial's probe and template in it."""
    sides = index.probe_subject[probe], index.template_subject[template]
    named = [
        (it, side) for it, side in zip((found.probe_subject, found.gallery_subject), sides, strict=True) if it
    ]
    claimed = normalise(by) in ("subject", found.gallery_subject)
    two_sided = "templates" not in index.unnamed
    if claimed and two_sided and len(named) != 1:  # one column alone has better names than the index
        return index.with_subject_groups(index.subjects, "claimed"), probe, template
    column = _column(table, found, by)
    if two_sided and (claimed or column != found.probe_subject):
        for reading in [named] if claimed else _readings(table, column, *sides):
            columns, owners = zip(*reading, strict=True)
            groups = _read(table, [*columns])
            if values := subject_values(
                len(index.subjects), np.concatenate(owners), groups.codes, groups.values
            ):
                return index.with_subject_groups(values, "claimed" if claimed else "within"), probe, template
    return in_groups(index, probe, template, _read(table, [column]))


def _column(table: Table, found: Columns, by: str) -> str:
    name = normalise(by)
    subjects = [found.gallery_subject, found.probe_subject] if name == "subject" else []
    for column in (*subjects, name, *(prefix + name for prefix in (_PROBE_PREFIX, *_TEMPLATE_PREFIXES))):
        if column and column in table.columns:
            return column
    raise unknown(f"column of {table.origin}", by, table.columns)


def _readings(table: Table, column: str, probe: Ints, template: Ints) -> list[list[tuple[str, Ints]]]:
    """Each way that a column could describe subjects: the columns to read, and whose value each row has."""
    prefixes = {_PROBE_PREFIX: probe} | dict.fromkeys(_TEMPLATE_PREFIXES, template)
    name = next((column.removeprefix(it) for it in prefixes if column.startswith(it)), column)
    sided = [(prefix + name, side) for prefix, side in prefixes.items() if prefix + name in table.columns]
    if name != column:
        return [sided]
    of_probes, of_templates = (column, probe), (column, template)
    return [[of_probes, *sided]] if sided else [[of_probes, of_templates], [of_probes], [of_templates]]


def _read(table: Table, columns: list[str]) -> Names:
    """The groups of the cells of some columns, one column after another."""
    cells: list[str] = []
    codes = []
    for column in columns:
        names = table.names(column)
        codes.append(names.codes + len(cells))
        cells += with_decimal_points(names.values, table.sheet.delimiter if table.sheet else "")
    groups, group = group_values(cells)
    return Names(groups, group[np.concatenate(codes)])
