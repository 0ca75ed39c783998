"""Choosing rows by their metadata."""

import operator
from collections.abc import Mapping, Sequence

import numpy as np

from biofw.arrays import Bools
from biofw.data.tables import Table
from biofw.data.text import as_floats, encode, normalise, tidy
from biofw.errors import InputError
from biofw.protocols.schema import Clause, Condition, Filter, Value

_BOUNDS = {"above": operator.gt, "below": operator.lt, "at_least": operator.ge, "at_most": operator.le}


def select(table: Table, chosen: Filter) -> Bools:
    """Mark the rows that pass a filter."""
    passed = np.zeros(len(table), bool)
    for clause in chosen if isinstance(chosen, list) else [chosen]:
        passed |= _passes(table, clause)
    return passed


def add_columns(table: Table, derived: Mapping[str, Mapping[str, Filter]]) -> None:
    """Add columns in which each row has the first value whose filter it passes, or else none."""
    for name, values in derived.items():
        if normalise(name) in table.columns:
            raise InputError(f"[columns.{name}] would replace a column that {table.origin} has already.")
        cells = np.full(len(table), "", object)
        for value, chosen in reversed(list(values.items())):
            cells[select(table, chosen)] = value
        table.columns[normalise(name)] = cells.tolist()


def _passes(table: Table, clause: Clause) -> Bools:
    passed = np.ones(len(table), bool)
    for name, condition in clause.items():
        cells = _positions(table) if name == "position" and name not in table.columns else table.text(name)
        values, codes = encode(cells)
        exact = normalise(name) == "subject"
        if not isinstance(condition, Condition):
            passed &= _among(values, condition, exact)[codes]
            continue
        met = ~_among(values, condition.excluded, exact)
        for key, compare in _BOUNDS.items():
            if (bound := getattr(condition, key)) is not None:
                numbers = as_floats(values)
                problem = f"{name} must be a number, to be compared with {bound:g}"
                table.refuse(problem, np.flatnonzero(np.isnan(numbers)[codes] & passed), cells)
                met &= compare(numbers, bound)
        passed &= met[codes]
    return passed


def _among(values: Sequence[str], wanted: Value | list[Value], exact: bool) -> Bools:
    """Text is compared as text, so "007" is not "7"; a number is compared as a number, so 7 is both."""

    def key(text: str) -> str:
        return tidy(text) if exact else tidy(text).casefold()

    listed = wanted if isinstance(wanted, list) else [wanted]
    texts = {key(value) for value in listed if isinstance(value, str)}
    found = np.array([key(value) in texts for value in values], bool)
    if numbers := [value for value in listed if not isinstance(value, str)]:
        found |= np.isin(as_floats(values), numbers)
    return found


def _positions(table: Table) -> list[str]:
    """1 for each subject's first row, 2 for its second, and so on."""
    seen: dict[str, int] = {}
    positions = []
    for subject in map(tidy, table.text("subject")):
        seen[subject] = seen.get(subject, 0) + 1
        positions.append(str(seen[subject]))
    return positions
