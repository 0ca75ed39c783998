"""Which rows play which role, and in which set: by their columns, or by filters on their metadata."""

import operator
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from msgspec.structs import asdict

from biofw.arrays import Bools
from biofw.data.samples import Samples
from biofw.data.tables import Table
from biofw.data.text import as_floats, encode, loose, normalise, tidy
from biofw.errors import InputError, some
from biofw.protocols.schema import Clause, Condition, Filter, RoleFilters, SetFilters, Spec, Value
from biofw.trials.classes import respelt_message

_BOUNDS = {"above": operator.gt, "below": operator.lt, "at_least": operator.ge, "at_most": operator.le}
_TRAIN = ("train", "training", "world")
_GALLERY = ("gallery", "enrol", "enroll", "enrolment", "enrollment", "enrolled", "reference")
_PROBE = ("probe", "probes", "query")
_TEST = ("test", "testing")
ROLE_WORDS = {
    **dict.fromkeys(_TRAIN, "train"),
    **dict.fromkeys(_GALLERY, "gallery"),
    **dict.fromkeys(_PROBE + _TEST, "probe"),
}
SET_WORDS = {
    **dict.fromkeys(("development", "develop", "devel", "dev", "validation", "valid", "val"), "development"),
    **dict.fromkeys(("evaluation", "eval", *_TEST), "evaluation"),
    **dict.fromkeys(_TRAIN, "train"),
    "": "",
}
_LIKE_A_SET = re.compile(
    r"(?<![a-z])(devel|valid|eval|test|train|calib|h[eo]ld.?out|(dev|val|tune|tuning)(set)?(?![a-z]))"
)
_LIKE_A_ROLE = re.compile(r"(?<![a-z])(galler|enrol|reference|probe|quer[yi])")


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


@dataclass(frozen=True)
class Roles:
    """Marks the rows that play each role."""

    train: Bools
    gallery: Bools
    probe: Bools
    spare: Bools
    """Rows that are not tested, but which other folds and splits may train on."""
    impostor: Bools | None = None
    """Rows that meet the other subjects, if those are chosen. A probe then meets its own subject only."""

    @property
    def tested(self) -> Bools:
        """The rows that are enrolled or probed."""
        return self.gallery | self.probe

    def within(self, rows: Bools) -> "Roles":
        """Return one set's roles. Both sets train alike, since a threshold holds for one model only."""
        impostor = None if self.impostor is None else self.impostor & rows
        return Roles(self.train, self.gallery & rows, self.probe & rows, self.spare & rows, impostor)


def has_stated_roles(table: Table, spec: Spec) -> bool:
    """Tell whether the user says which samples are enrolled or probed."""
    return "role" in table.columns or bool(spec.roles and (spec.roles.gallery or spec.roles.probe))


def assign_roles(table: Table, samples: Samples, spec: Spec, is_search: bool, attack: Bools) -> Roles:
    """Give each role its rows: by its filter, or else by the column `role`, or else by default.

    Outside a search, the default is both sides. The rows marked as `attack` are never enrolled or trained on.
    """
    filters = spec.roles or RoleFilters()
    _refuse_roles_as_sets(table, filters)
    train, gallery, probe, impostor = (_chosen(table, role, it) for role, it in asdict(filters).items())
    if train is None:
        column = next((name for name in ("role", "set") if name in table.columns), None)
        train = select(table, {column: [*_TRAIN]} if column else [])
    if "role" in table.columns and (gallery is None or probe is None):
        stated = table.words("role", ROLE_WORDS)
        gallery = stated["gallery"] & ~train if gallery is None else gallery
        probe = stated["probe"] & ~train if probe is None else probe
    if gallery is not None:
        table.refuse("an attack cannot be enrolled", np.flatnonzero(gallery & attack))
    else:
        gallery = ~train & ~attack
        if is_search:
            gallery = _first_of_each_subject(samples, gallery) if probe is None else gallery & ~probe
    if probe is None:
        probe = ~train & ~gallery if is_search else ~train
    if impostor is not None:
        impostor &= ~attack if is_search else (gallery | probe) & ~attack
    return Roles(train & ~attack, gallery, probe, ~(train | gallery | probe | attack), impostor)


def refuse_misspelt_subjects(samples: Samples, roles: Roles, *, typed: bool) -> None:
    """Refuse a probe whose subject is enrolled under another spelling, and so would pass for a stranger.

    In a list that was `typed` without roles, such a sample would instead be enrolled as a subject by itself.
    """
    subject, names = samples.subject_numbers, samples.subject_names
    odd, known = (roles.gallery, roles.probe) if typed else (roles.probe, roles.gallery)
    strangers = np.flatnonzero(odd & ~np.isin(subject, subject[known]))
    if not len(strangers):
        return
    enrolled = {loose(names[number]): names[number] for number in np.unique(subject[known]).tolist()}
    for row in strangers[np.unique(subject[strangers], return_index=True)[1]].tolist():
        if alike := enrolled.get(loose(samples.subjects[row])):
            raise InputError(f"{samples.describe(row)}: {respelt_message(samples.subjects[row], alike)}")


def divide_sets(table: Table, filters: SetFilters | None, own: Bools) -> tuple[Bools, Bools | None]:
    """Mark the evaluation set, and any development set. Rows of neither serve both, but for `own`."""
    if filters is not None:
        development = select(table, filters.development)
        evaluation = ~development if filters.evaluation is None else select(table, filters.evaluation)
        table.refuse("a row is in both sets", np.flatnonzero(development & evaluation))
        return evaluation, development
    stated = _set_column(table)
    if not stated or not (stated["development"] | stated["evaluation"]).any():
        return np.ones(len(table), bool), None
    shared = stated[""] | stated["train"]
    lost = np.flatnonzero(shared & own)
    table.refuse("the set must be development or evaluation", lost, table.names("set"))
    if not (stated["development"].any() and stated["evaluation"].any()):
        return np.ones(len(table), bool), None
    return ~stated["development"], ~stated["evaluation"]


def _set_column(table: Table) -> dict[str, Bools]:
    """Empty if there is no such column, or it is only metadata, such as `A` and `B`."""
    values = _set_values(table)
    names_roles = any(map(_LIKE_A_ROLE.search, values)) and values <= {*ROLE_WORDS, ""}
    if names_roles or not any(map(_LIKE_A_SET.search, values)):
        return {}
    return table.words("set", SET_WORDS, " (or choose with [sets], or rename a column of metadata)")


def _set_values(table: Table) -> set[str]:
    return {value.strip().casefold() for value in (table.names("set").values if "set" in table else ())}


def _refuse_roles_as_sets(table: Table, filters: RoleFilters) -> None:
    sides = (side if isinstance(side, list) else [side or {}] for side in (filters.gallery, filters.probe))
    is_used = any(normalise(column) == "set" for side in sides for clause in side for column in clause)
    if not is_used and (roles := sorted(filter(_LIKE_A_ROLE.search, _set_values(table)))):
        raise InputError(
            f"{table.origin}: the column `set` is for development and evaluation, but holds roles "
            f"({some(roles)}). Call it `role` if it gives the roles, and otherwise something else."
        )


def _chosen(table: Table, role: str, chosen: Filter | None) -> Bools | None:
    if chosen is None:
        return None
    rows = select(table, chosen)
    if not rows.any():
        raise InputError(f"No sample of {table.origin} passes the filter of [roles] {role}.")
    return rows


def _first_of_each_subject(samples: Samples, among: Bools) -> Bools:
    rows = np.flatnonzero(among)
    first = np.zeros(len(samples), bool)
    first[rows[np.unique(samples.subject_numbers[rows], return_index=True)[1]]] = True
    return first
