"""Settles which columns hold the scores and the labels, and stops where a guess could be wrong."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from biofw.arrays import evenly
from biofw.data.columns import Columns, class_of, is_score, names_distances, score_columns
from biofw.data.readings import column_options, several_readings
from biofw.data.tables import Table
from biofw.data.text import as_floats, normalise
from biofw.trials.classes import find_label, refuse_rival_labels

_SAMPLED_ROWS = 1000


def settle_columns(table: Table, scores: Sequence[str], label: str | None, by: str | None) -> Columns:
    """Return the parts of a score table's columns. What the user has named is not doubted."""
    scores = scores or ["score"] * ("score" in table.declared)
    label = label or ("label" if "label" in table.declared else None)
    named = [*scores, *filter(None, [label])]
    for column in (*named, *table.arrays):
        table.head(column, 0)  # which refuses a column that is unknown, or holds arrays
    words = [name for name in score_columns(table.columns) if _holds_words(table, name)]
    passed_over = [*named, *(words if len(words) < len(score_columns(table.columns)) else ())]
    found = Columns.of([column for column in table.columns if column not in passed_over], table.declared)
    truth = label or find_label(table, found)
    found = replace(found, scores=[*scores] or found.scores, labels=[truth] if truth else [])
    if found.probe is None and "sample" in table.declared:
        found = replace(found, probe="sample")
    taken = {*found.scores, truth, *found.of_people, found.attack, "fold", by and normalise(by)}
    spare = [column for column in table.columns if column not in taken]
    if not scores:
        _refuse_rival_scores(table, found.scores, spare)
        _refuse_split_scores(table, found.scores[0], spare)
    if truth and not label:
        refuse_rival_labels(table, truth, spare, found.scores[0])
    used = found.by_part | {name: name for name in ("fold", "set") if name in table}
    table.note_columns(used | {"score": " and ".join(found.scores)})
    return found


def _holds_words(table: Table, column: str) -> bool:
    cells = table.head(column, _SAMPLED_ROWS)
    return any(cells) and not any(map(is_score, cells))


def _refuse_rival_scores(table: Table, found: list[str], spare: Sequence[str]) -> None:
    if len(found) == 1:
        found = found + [name for name in score_columns(spare) if _order_differs(table, found[0], name)]
    is_decision = (
        len(found) == 1 and found != ["score"] and all(map(class_of, table.head(found[0], _SAMPLED_ROWS)))
    )
    if len(found) != 1 or is_decision:
        options = (
            [f"--columns {name}=score" for name in found] if found[1:] else column_options(table, scored=True)
        )
        raise several_readings(
            table, "does not say which column holds the scores (--score names several)", options
        )


def _order_differs(table: Table, *columns: str) -> bool:
    """A score and the distance that it comes from put the trials in one order, and give the same figures."""
    some = table.select(evenly(len(table), _SAMPLED_ROWS), with_lines=False)
    numbers = np.array([as_floats([cell.replace(",", ".") for cell in some.text(name)]) for name in columns])
    numbers[[names_distances(name) for name in columns]] *= -1
    first, second = numbers[:, ~np.isnan(numbers).any(axis=0)]
    second = second[np.lexsort((second, first))]
    return bool((second[1:] < second[:-1]).any())


def _refuse_split_scores(table: Table, column: str, spare: Sequence[str]) -> None:
    """Among commas, `0,75` is two cells. Only an unused column at the end lets such a row through."""
    if (sheet := table.sheet) is None or sheet.delimiter != ",":
        return
    at = sheet.header.index(column)
    if at + 1 == len(sheet.header) or sheet.header[at + 1] not in ("", *spare):
        return
    rows = sheet.head(_SAMPLED_ROWS)
    split = {
        row.line: found
        for row in rows
        if (found := re.fullmatch(r"(-?\d+),(\d+)([eE][-+]?\d+)?", ",".join(row.cells[at : at + 2])))
    }
    # Whole scores may well stand before a count or a time, but those look otherwise.
    wholes = {found[1] for found in split.values()}
    padded = any(re.match(r"0\d", found[2]) for found in split.values())
    if 2 * len(split) > len(rows) and (padded or "-0" in wholes or wholes <= {"0", "1"}):
        raise sheet.error(
            min(split),
            f"{split[min(split)][0][:60]!r} looks like one score that its decimal comma has cut in two. Save "
            f"the scores with decimal points or, if they are whole numbers, add --score {column}.",
        )
