"""Adds the columns of a key, or of a table of samples or subjects, to a list."""

import re
from collections.abc import Mapping

import numpy as np

from biofw.arrays import Ints
from biofw.data.columns import SIDES, class_of, is_sure_label, sample_column, subject_columns
from biofw.data.paths import slashed
from biofw.data.readings import column_options, pattern_option
from biofw.data.tables import Table
from biofw.data.text import Names, combined, normalise, shared_codes
from biofw.errors import InputError, bullets, counted

_PEOPLE = ("gallery", "probe", "gallery_subject", "probe_subject")
_ABSENT = -1
Keys = list[tuple[str, str]]
"""The columns to join by: each of the list, with its counterpart in the other table."""


def join(table: Table, other: Table, of_trials: bool) -> Table:
    """Return a list with the columns of another table, by the columns that the two share.

    A key has a row for each trial. A table of samples or subjects joins to both sides, as `gallery_NAME` and
    `probe_NAME`, if the list is one `of_trials`.
    """
    theirs = other.parts.by_part
    if of_trials and ("gallery_subject" in theirs or theirs.keys() >= {*SIDES}):
        return _with_key(_in_order_of(table, other), other)
    ours = table.parts.by_part if of_trials else {}
    sample, subject = sample_column(other.columns), next(iter(subject_columns(other.columns)), None)
    ways: list[dict[str, Keys]] = [
        {f"{side}_": [(ours[side + end], column)] for side in SIDES if side + end in ours}
        for end, column in (("", sample), ("_subject", subject))
        if column and not ours.keys().isdisjoint(("gallery", "probe", "gallery_subject"))
    ]
    own = sample_column(table.columns), next(iter(subject_columns(table.columns)), None)
    ways += [{"": [(it, column)]} for it, column in zip(own, (sample, subject), strict=True) if it and column]
    ways.append({"": shared} if (shared := [(it, it) for it in table.columns if it in other]) else {})
    sides = next(filter(None, ways), {})
    rows = {prefix: matching_rows(table, other, keys) for prefix, keys in sides.items()}
    if not any((found != _ABSENT).any() for found in rows.values()):
        raise _nothing_shared(table, other)
    for prefix, found in rows.items():
        if (missing := np.flatnonzero(found == _ABSENT)).size:
            first = table.names(column := sides[prefix][0][0])[int(missing[0])]
            count = counted(len(missing), "row")
            table.notes.append(f"{other.origin} has nothing for the {column} of {count}, such as {first}.")
        taken = {theirs for _, theirs in sides[prefix]}
        names = {name: prefix + ("subject" if name == subject else name) for name in other.columns}
        _add(table, other, found, {old: new for old, new in names.items() if old not in taken})
    return table


def _in_order_of(table: Table, key: Table) -> Table:
    """Scores that do not say which side is which have their sides in the order of their key."""
    sides = {name: part for part, name in key.parts.by_part.items() if part in SIDES}
    if not table.assumed.issuperset(SIDES) or len(sides) < 2:
        return table
    table.assumed -= set(SIDES)
    ours = [name for name in table.columns if name in SIDES]
    return table.renamed(dict(zip(ours, (sides[name] for name in key.columns if name in sides), strict=True)))


def _with_key(table: Table, key: Table) -> Table:
    ours, theirs = table.parts.by_part, key.parts.by_part
    keys = [(ours[part], theirs[part]) for part in _PEOPLE if part in ours and part in theirs]
    keys = [both for both in keys if both[0] not in table.assumed]
    if len(keys) < 2:
        raise _nothing_shared(table, key)
    keys += [("fold", "fold")] * ("fold" in table and "fold" in key)
    rows = matching_rows(table, key, keys)
    _refuse_absent(table, key, keys, rows, "If the sides are in another order, name them with --columns.")
    if not np.bincount(rows, minlength=len(key)).all():  # the key has further rows, which may be repeats
        back = [(theirs, ours) for ours, theirs in keys]
        found = matching_rows(key, table, back, unique=False)
        _refuse_absent(key, table, back, found, "A failure needs a row with NaN.")
    for label in filter(is_sure_label, key.parts.labels):  # here a message can still name the key's row
        cells = key.names(label)
        key.refuse(
            "this is not a label",
            np.flatnonzero(cells.where([not class_of(it) for it in cells.values])),
            cells,
        )
    taken = {*(name for _, name in keys), *key.parts.scores}
    # Under this name, the key's labels must agree with any that the list has.
    names = {name: name for name in key.columns if name not in taken}
    names |= {theirs["label"]: "true_label"} if "label" in ours and "label" in theirs else {}
    _add(table, key, rows, names)
    return table


def _refuse_absent(table: Table, other: Table, keys: Keys, rows: Ints, advice: str) -> None:
    if (missing := np.flatnonzero(rows == _ABSENT)).size:
        row, count = int(missing[0]), f"{len(missing):,} of its {len(table):,} trials"
        trial = " ".join(table.names(column)[row] for column, _ in keys)
        raise table.error(row, f"{other.origin} lacks {count}, such as {trial!r}. {advice}")


def _add(table: Table, other: Table, rows: Ints, names: Mapping[str, str]) -> None:
    for old, new in names.items():
        if new not in table or new in table.assumed:
            cells = other.names(old)
            values = Names.of([*cells.values, ""])  # the last is for the rows that are absent
            codes = values.codes[np.append(cells.codes, len(cells.values))]
            table.columns[new] = Names(values.values, codes)[rows]
            table.assumed.discard(new)
            table.declared |= {new} if old in other.declared else set()


def matching_rows(table: Table, other: Table, keys: Keys, unique: bool = True) -> Ints:
    """Return the other table's row for each of the list's. A name may lack its file's extension in either."""
    ours: Ints = np.zeros(len(table), np.int64)
    theirs: Ints = np.zeros(len(other), np.int64)
    for own, counterpart in keys:
        sides = [table.names(own), other.names(counterpart)]
        sides = [it.respelt([*map(slashed, it.values)]) for it in sides]
        if sides[0].values[:1] != sides[1].values[:1] and set(sides[0].values).isdisjoint(sides[1].values):
            sides = [
                it.respelt([re.sub(r"\.[A-Za-z]\w{1,4}$", "", name) for name in it.values]) for it in sides
            ]
        values, codes = shared_codes(*sides)
        if len(keys) > 2:  # so that the product of many counts stays small
            ours, theirs = np.split(np.unique(np.append(ours, theirs), return_inverse=True)[1], [len(ours)])
        ours, theirs = combined(ours, codes[0], len(values)), combined(theirs, codes[1], len(values))
    if not len(theirs):
        return np.full(len(ours), _ABSENT)
    order = np.argsort(theirs, kind="stable")
    rising = theirs[order]
    if unique and (repeats := np.flatnonzero(rising[1:] == rising[:-1])).size:
        for name in other.columns:
            codes_of = other.names(name).codes[order]
            if (differing := repeats[codes_of[repeats] != codes_of[repeats + 1]]).size:
                by = " and ".join(name for _, name in keys)
                raise other.error(
                    int(order[differing[0] + 1]), f"an earlier row has this {by}, but another {name}."
                )
    if np.array_equal(ours, theirs):
        return np.arange(len(ours))
    place, in_turn = np.empty(len(ours), np.intp), np.argsort(ours)  # a search in order stays in the cache
    place[in_turn] = np.searchsorted(rising, ours[in_turn]).clip(max=len(rising) - 1)
    return np.where(rising[place] == ours, order[place], _ABSENT)


def _nothing_shared(table: Table, other: Table) -> InputError:
    """Return the error for tables that do not join, with the option for each column that would."""
    ours, options = table.parts.by_part, []
    own = {"sample": [ours.get("gallery"), ours.get("probe"), sample_column(table.columns)]}
    own["subject"] = [ours.get("gallery_subject"), *subject_columns(table.columns), ours.get("probe_subject")]
    for part, columns in own.items():
        known = {value for column in filter(None, columns) for value in table.names(column).values}
        for name in (name for name in other.columns if not known.isdisjoint(other.names(name).values)):
            top = name if other.headed else other.head(name, 1)[0]
            in_order = ",".join(part if it == name else it for it in other.columns)
            options.append(f"--join-columns {in_order if top in known else f'{normalise(top)}={part}'}")
    if sum(option.count("sample") for option in options) > 1:  # two columns of samples make a key of trials
        options = [
            it.replace("--", "--join-") for it in column_options(other, scored=False) if "--pattern" not in it
        ]
    if not options and "gallery" in ours and "gallery_subject" not in ours:
        options = [*filter(None, [pattern_option(table.head(ours["gallery"], 100)).strip()])]
    advice = "Name them with --columns and --join-columns, or read the subjects from names with --pattern."
    advice = f"Say what it lists:{bullets(options)}" if options else advice
    return InputError(
        f"{table.origin} ({', '.join(table.columns)}) and {other.origin} ({', '.join(other.columns)}) "
        f"share no trials, samples or subjects. {advice}"
    )
