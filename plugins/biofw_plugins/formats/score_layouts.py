"""Tells bob's four and five columns from trial lists with a label, in a file that has no header."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from biofw import Row, Table, class_of, is_score

if TYPE_CHECKING:  # any run with a list imports every format, and polars is slow to import
    import polars as pl

BOB = {
    4: ["claimed_id", "real_id", "probe", "score"],
    5: ["claimed_id", "template", "real_id", "probe", "score"],
}
_LABEL_FIRST = ["label", "template", "probe", "score"]
_LABELLED = [
    _LABEL_FIRST,
    ["template", "probe", "label", "score"],
    ["template", "probe", "score", "label"],
    ["score", "template", "probe", "label"],
]
_MOST_FOLDS = 100
_FRACTION = re.compile(r"[.,]\d*[1-9]")


def fitting_layouts(head: Sequence[Sequence[str]], columns: Sequence[pl.Series]) -> list[list[str]]:
    """The layouts that the whole `columns` bear out. `head` holds the first cells of each."""
    bob = BOB[len(columns)]
    may_be_bobs = _has_the_shape(bob, head)
    wanted = [{True, False}] if may_be_bobs else [{True, False}, {True}, {False}]
    labels = [at for at, column in enumerate(columns) if _label_kinds(head[at], column) in wanted]
    if not labels:
        return [bob]

    def read_as(layout: list[str]) -> dict[str, pl.Series]:
        return dict(zip(layout, columns, strict=True))

    layouts = [layout + ["fold"] * (len(columns) - len(layout)) for layout in _LABELLED]
    layouts = [it for it in layouts if it.index("label") in labels and _has_the_shape(it, head)]
    layouts = [it for it in layouts if "fold" not in it or columns[-1].n_unique() <= _MOST_FOLDS]
    # Five columns with labels before the score may begin with the fold.
    if may_be_bobs and not layouts and (len(columns) == 4 or bob.index("probe") not in labels):
        return [bob]
    if may_be_bobs and _genuine(read_as(bob)).any():
        layouts = [it for it in layouts if _labels_suit_the_names(read_as(it))]
        layouts += [bob] * _probes_suit_the_subjects(read_as(bob))
    if len(layouts) > 1 and None not in _label_kinds(head[1], columns[1]):
        layouts = [it for it in layouts if it != _LABEL_FIRST]  # two subjects, called 0 and 1
    return layouts[:1] if all(_agree(read_as(layouts[0]), read_as(it)) for it in layouts[1:]) else layouts


def hold_fractions(cells: Sequence[str]) -> bool:
    return all(map(is_score, cells)) and any(map(_FRACTION.search, cells))


def _has_the_shape(layout: list[str], head: Sequence[Sequence[str]]) -> bool:
    """Scores are numbers, and nothing else is a fraction."""
    return all(
        all(map(is_score, filter(None, cells))) if name == "score" else not hold_fractions(cells)
        for name, cells in zip(layout, head, strict=True)
    )


def _label_kinds(head: Sequence[str], column: pl.Series) -> set[bool | None]:
    """Holds None if the column is not one of labels."""
    if None in map(class_of, head) or len(values := column.unique()) > len(head) + 2:
        return {None}
    return {_is_genuine(value or "") for value in values}


def _is_genuine(label: str) -> bool | None:
    return None if (found := class_of(label)) is None else found == "genuine"


def _genuine(columns: Mapping[str, pl.Series]) -> pl.Series:
    if (labels := columns.get("label")) is None:
        return columns["claimed_id"].str.strip_chars() == columns["real_id"].str.strip_chars()
    return labels.is_in([label for label in labels.unique() if class_of(label) == "genuine"])


def _agree(first: Mapping[str, pl.Series], second: Mapping[str, pl.Series]) -> bool:
    return first["score"].equals(second["score"]) and _genuine(first).equals(_genuine(second))


def _labels_suit_the_names(columns: Mapping[str, pl.Series]) -> bool:
    """Two names have one label, and nobody is their own impostor, unless each side is merely numbered."""
    template, probe = (columns[side].str.strip_chars() for side in ("template", "probe"))
    own_impostors = template.filter((template == probe) & ~_genuine(columns))
    return own_impostors.str.contains(r"^\d+$").all() and (
        _distinct(template, probe) == _distinct(template, probe, columns["label"])
    )


def _probes_suit_the_subjects(columns: Mapping[str, pl.Series]) -> bool:
    """A probe's name belongs to one subject, unless all have one name, or each meets the whole gallery."""
    probe, models = columns["probe"], [columns[it] for it in ("claimed_id", "template") if it in columns]
    probes = _distinct(columns["real_id"], probe)
    return probe.n_unique() in (1, probes) or len(probe) == probes * _distinct(*models) > probes


def _distinct(*columns: pl.Series) -> int:
    import polars as pl

    return pl.DataFrame(columns).hash_rows().n_unique()


def in_its_layout(table: Table, head: Sequence[Sequence[str]], first: Row) -> Table:
    """Return a table of four or five columns under the names of the one layout that fits it."""
    import polars as pl

    assert table.sheet is not None
    cells = [pl.Series(str(at), it, pl.String) for at, it in enumerate(table.columns.values())]
    layouts = fitting_layouts(head, cells)
    if len(layouts) != 1:
        readings = " or ".join(repr(" ".join(layout)) for layout in layouts)
        raise table.sheet.error(
            first.line,
            f"{' '.join(first.cells)[:100]!r} {f'may be {readings}' if layouts else 'fits no known layout'}. "
            "Add a header row that names the columns, such as 'template probe score label' or "
            "'claimed_id real_id probe score'.",
        )
    columns = dict(zip(layouts[0], cells, strict=True))
    return replace(table, columns=columns, sheet=replace(table.sheet, header=layouts[0]))


def without_idle_models(table: Table) -> Table:
    """With one model for each subject, five columns list the same trials as four."""
    claimed, template = table.columns["claimed_id"], table.columns["template"]
    if _distinct(claimed, template) > claimed.n_unique():
        return table
    return replace(table, columns={name: it for name, it in table.columns.items() if name != "template"})
