"""Spells out the ways in which a list could be read, where its header does not say. It chooses none."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice, product

from biofw.data.columns import SIDES, are_fractions, class_of, is_score, sample_column, subject_columns
from biofw.data.paths import slashed
from biofw.data.sheets import Sheet
from biofw.data.tables import Table
from biofw.data.text import normalise
from biofw.errors import InputError, bullets

FILE_NAME = re.compile(r"[^@]*\.[A-Za-z]\w{1,4}")
MOST_READINGS = 6


def unnamed_head(sheet: Sheet) -> Table:
    """Return the first rows of a sheet whose layout is not known, under what seems to be its header."""
    sheet = sheet.without_header()
    if not (rows := sheet.head()):
        raise InputError(f"{sheet.name} holds no scores or samples: it is empty.")
    widths = Counter(len(row.cells) for row in rows)
    rows = [row for row in rows if len(row.cells) == max(widths, key=lambda width: (widths[width], width))]
    is_data = [any(map(_is_datum, row.cells)) for row in rows[:2]]
    names = [normalise(cell) for cell in rows[0].cells]
    headed = is_data == [False, True] and len(set(names)) == len(names)
    names = names if headed else [str(number) for number in range(1, len(names) + 1)]
    cells = zip(*(row.cells for row in rows[headed:]), strict=True)
    return Table(sheet.name, dict(zip(names, cells, strict=True)), sheet=sheet, headed=headed)


def several_readings(table: Table, problem: str, options: Sequence[str]) -> InputError:
    """Return the error for a list whose meaning is in doubt, with its first rows and the option for each."""
    names = ", ".join([*table.columns, *table.arrays]) or "none"
    shown = table.sheet.beginning() if table.sheet else f"Its columns are: {names}."
    advice = f"Say which reading is right:{bullets([*dict.fromkeys(options)])}" if options else ""
    general = "Name its columns with --columns, or its --format."
    return InputError(f"{table.origin} {problem}. {shown}\n{advice or general}")


def column_options(table: Table, *, scored: bool) -> list[str]:
    """Return a `--columns` for each reading that the first cells allow: as scores, or as pairs or samples."""
    head = {name: table.head(name, 100) for name in table.columns}
    readings = [*_as_trials(table, head, scored), *([] if scored else _as_samples(table, head))]
    options = (
        f"--columns {as_option(table, parts)}{more}" if as_option(table, parts) else more.strip()
        for parts, more in readings
    )
    return [*islice(dict.fromkeys(filter(None, options)), MOST_READINGS)]


def as_option(table: Table, parts: Mapping[str, str]) -> str:
    """Return the names that give some of a table's columns their parts."""
    if table.headed:
        return ",".join(f"{name}={part}" for name, part in parts.items() if name != part)
    return ",".join(parts.get(name, "_") for name in table.columns)


def _is_datum(cell: str) -> bool:
    return bool(is_score(cell) or class_of(cell) or FILE_NAME.fullmatch(cell))


Readings = Iterator[tuple[dict[str, str], str]]
"""The part of each column that has one, and any further options that the reading needs."""


def _as_trials(table: Table, head: Mapping[str, Sequence[str]], scored: bool) -> Readings:
    known = table.parts.by_part if table.headed else {}
    labels = [name for name, cells in head.items() if all(map(class_of, cells))]
    numbers = [name for name, cells in head.items() if any(cells) and all(map(is_score, filter(None, cells)))]
    fractions = [name for name in numbers if are_fractions(head[name])]
    scores = fractions or [name for name in numbers if name not in (*labels, *known.values())] or numbers
    truths = [known["label"]] if "label" in known else [""] * ("gallery_subject" in known) or labels or [""]
    for score, label in product(scores if scored else [""], truths):
        parts = {name: part for name, part in ((score, "score"), (label, "label")) if name}
        rest = [name for name in head if name not in (*parts, *fractions)]
        names = [name for name in rest if _are_files(head[name])]
        names = names if len(names) == 2 else [it for it in rest if it not in numbers or not table.headed]
        if known.get("probe") in names[:1] or known.get("gallery") in names[1:]:
            names.reverse()
        sides = dict(zip(SIDES, names, strict=False))
        if score == label != "":
            continue
        if known.keys() >= set(SIDES) or "gallery_subject" in known:
            yield parts, ""
        elif len(names) == 2 and has_alike_sides(table, sides, scored=scored):
            if label or pattern_option(head[names[0]]):
                named = parts | {name: side for side, name in sides.items()}
                yield named, "" if label else pattern_option(head[names[0]])
        elif scored and label:
            yield parts, ""
        if not label and len(names) > 1 and any(map(str.__eq__, head[names[0]], head[names[1]])):
            yield parts | dict(zip(names, ("gallery_subject", "probe_subject", "probe"), strict=False)), ""


def has_alike_sides(table: Table, parts: Mapping[str, str], *, scored: bool) -> bool:
    """Tell whether a reading is worth offering: both sides of a pair of samples are files, or neither is."""
    kinds = {_are_files(table.head(parts[side], 100)) for side in SIDES if side in parts}
    return scored or len(kinds) < 2


def _are_files(cells: Sequence[str]) -> bool:
    return all(map(FILE_NAME.fullmatch, cells))


def _as_samples(table: Table, head: Mapping[str, Sequence[str]]) -> Readings:
    if len(files := [name for name, cells in head.items() if _are_files(cells)]) == 1:
        parts = {} if table.headed and sample_column(files) else {files[0]: "image"}
        rows = len(head[files[0]])
        repeating = [name for name, cells in head.items() if (rows < 100) < len(set(cells)) < rows]
        worded = [name for name in head if "subject" in name or "person" in name]
        for name in (subject_columns(head) or worded or repeating)[:3]:
            yield parts | {name: "subject"}, ""
        if pattern := pattern_option(head[files[0]]):
            yield parts, pattern


def pattern_option(names: Sequence[str]) -> str:
    """Return the option, with a space before it, that reads subjects from such names, if one is likely to."""
    for mark, pattern in (("/", "{subject}/**"), ("_", "{subject:w}_*"), ("-", "{subject:w}-*")):
        if all(mark in slashed(name) for name in names):
            return f" --pattern '{pattern}'"
    return ""


def subject_option(table: Table) -> str:
    """Return the option, with a space before it, that would give a table of samples the subjects it lacks."""
    column = None if table.parts.of_people else sample_column(table.columns)
    return pattern_option(table.head(column, 100)) if column else ""
