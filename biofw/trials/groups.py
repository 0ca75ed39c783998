"""The groups that the cells of a metadata column stand for, and which trials count in each."""

import math
from collections.abc import Sequence
from typing import Literal

import numpy as np

from biofw.arrays import Ints
from biofw.data.text import Names, as_floats, encode, natural_key, tidy

EMPTY = "(empty)"
"""The group of the trials that have no value."""
NO_GROUP = -1

GroupRule = Literal["probe", "within", "claimed", "either"]
"""An impostor trial counts in its probe's group; in the group that both its subjects are within, if any; in
the claimed subject's; or in that of either subject. A genuine trial always counts in its probe's group."""


def impostor_groups(rule: GroupRule, probe: Ints, template: Ints) -> list[Ints]:
    """Return each impostor trial's group, from those of its two sides: an array for each time it counts."""
    if rule == "within":
        return [np.where(probe == template, probe, NO_GROUP)]
    return {"probe": [probe], "claimed": [template], "either": [probe, template]}[rule]


def subject_values(subjects: int, subject: Ints, groups: Names) -> list[str] | None:
    """Return each subject's value, from the subjects and groups of some rows, or None if one has two."""
    own = np.full(subjects, len(groups.values))
    own[subject] = groups.codes
    return [*Names([*groups.values, EMPTY], own)] if np.array_equal(own[subject], groups.codes) else None


def group_values(cells: Sequence[str]) -> Names:
    """Return each cell's group, with the groups in order. Case and outer spaces do not count."""
    distinct, codes = encode(cells)
    spellings = [tidy(cell) or EMPTY for cell in distinct]
    shown = {spelling.casefold(): spelling for spelling in sorted(spellings, reverse=True)}
    order = sorted(shown, key=_place)
    number = {folded: index for index, folded in enumerate(order)}
    groups = np.array([number[spelling.casefold()] for spelling in spellings], np.int64)
    return Names([shown[folded] for folded in order], groups[codes])


def _place(value: str) -> tuple[bool, float, list[str | int], str]:
    """Numbers by size, then words in natural order, then the empty group."""
    size = float(as_floats([value])[0])
    return value == EMPTY, math.inf if math.isnan(size) else size, natural_key(value), value
