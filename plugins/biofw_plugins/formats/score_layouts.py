"""Which of the known layouts fit a file of four or five columns that has no header."""

from collections.abc import Sequence

import numpy as np

from biofw import Array, Names, Table, are_fractions, class_of, is_score, several_readings

BOB = {
    4: ["gallery_subject", "probe_subject", "probe", "score"],
    5: ["gallery_subject", "gallery", "probe_subject", "probe", "score"],
}
_LABEL_FIRST = ["label", "gallery", "probe", "score"]
_LABELLED = [
    _LABEL_FIRST,
    ["gallery", "probe", "label", "score"],
    ["gallery", "probe", "score", "label"],
    ["score", "gallery", "probe", "label"],
]
_MOST_FOLDS = 100

Head = Sequence[Sequence[str]]
"""The first cells of each column."""


def in_its_layout(table: Table, head: Head) -> Table:
    """Return a table of four or five columns under the names of the one layout that fits it."""
    readings = [_renamed(table, layout) for layout in _fitting_layouts(table, head)]
    if len(readings) != 1:
        options = [f"--columns {','.join(reading.columns)}" for reading in readings]
        raise several_readings(
            table, f"fits {'several' if readings else 'none'} of the known layouts", options
        )
    return without_idle_models(readings[0])


def without_idle_models(table: Table) -> Table:
    """With one model for each subject, bob's five columns list the same trials as its four."""
    if [*table.columns] != BOB[5]:
        return table
    claimed = table.names("gallery_subject")
    return (
        table
        if _distinct(claimed, table.names("gallery")) > len(claimed.values)
        else table.renamed({"gallery": ""})
    )


def _renamed(table: Table, layout: Sequence[str]) -> Table:
    return table.renamed(dict(zip(table.columns, layout, strict=True)))


def _fitting_layouts(table: Table, head: Head) -> list[list[str]]:
    """Return the layouts that the whole table bears out. It comes under bob's names."""
    bob = [*table.columns]
    may_be_bobs = _has_the_shape(bob, head)
    wanted = [{True, False}] if may_be_bobs else [{True, False}, {True}, {False}]
    labels = [at for at, name in enumerate(bob) if _label_kinds(head[at], table, name) in wanted]
    if not labels:
        return [bob]
    layouts = [layout + ["fold"] * (len(bob) - len(layout)) for layout in _LABELLED]
    layouts = [it for it in layouts if it.index("label") in labels and _has_the_shape(it, head)]
    layouts = [it for it in layouts if "fold" not in it or len(table.names(bob[-1]).values) <= _MOST_FOLDS]
    # Five columns with labels before the score may begin with the fold.
    if may_be_bobs and not layouts and (len(bob) == 4 or bob.index("probe") not in labels):
        return [bob]
    if may_be_bobs and _genuine(table).any():
        layouts = [it for it in layouts if _labels_suit_the_names(_renamed(table, it))]
        layouts += [bob] * _probes_suit_the_subjects(table)
    if len(layouts) > 1 and None not in _label_kinds(head[1], table, bob[1]):
        layouts = [it for it in layouts if it != _LABEL_FIRST]  # two subjects, called 0 and 1
    first, *others = [_renamed(table, layout) for layout in layouts] or [table]
    return layouts[:1] if all(_agree(first, other) for other in others) else layouts


def _has_the_shape(layout: list[str], head: Head) -> bool:
    """Scores are numbers, and nothing else is a fraction."""
    return all(
        all(map(is_score, filter(None, cells))) if name == "score" else not are_fractions(cells)
        for name, cells in zip(layout, head, strict=True)
    )


def _label_kinds(head: Sequence[str], table: Table, column: str) -> set[bool | None]:
    """Holds None if the column is not one of labels."""
    if None in map(class_of, head):
        return {None}
    return {
        None if found is None else found == "genuine" for found in map(class_of, table.names(column).values)
    }


def _equal(first: Names, second: Names) -> Array:
    code = {name: number for number, name in enumerate(first.values)}
    return np.asarray(np.array([code.get(name, -1) for name in second.values])[second.codes] == first.codes)


def _genuine(table: Table) -> Array:
    if "label" not in table:
        return _equal(table.names("gallery_subject"), table.names("probe_subject"))
    labels = table.names("label")
    return labels.where([class_of(label) == "genuine" for label in labels.values])


def _agree(first: Table, second: Table) -> bool:
    same_scores = _equal(first.names("score"), second.names("score")).all()
    return bool(same_scores) and np.array_equal(_genuine(first), _genuine(second))


def _labels_suit_the_names(table: Table) -> bool:
    """Two names have one label, and nobody is their own impostor, unless each side is merely numbered."""
    gallery, probe = table.names("gallery"), table.names("probe")
    own_impostors = gallery[_equal(gallery, probe) & ~_genuine(table)].values
    is_consistent = _distinct(gallery, probe) == _distinct(gallery, probe, table.names("label"))
    return is_consistent and all(map(str.isdigit, own_impostors))


def _probes_suit_the_subjects(table: Table) -> bool:
    """A probe's name belongs to one subject, unless all have one name, or each meets the whole gallery."""
    probe, models = (
        table.names("probe"),
        [table.names(it) for it in ("gallery_subject", "gallery") if it in table],
    )
    probes = _distinct(table.names("probe_subject"), probe)
    return len(probe.values) in (1, probes) or len(probe) == probes * _distinct(*models) > probes


def _distinct(*columns: Names) -> int:
    """Count the distinct rows of some columns."""
    return len(
        np.unique(np.ravel_multi_index([it.codes for it in columns], [len(it.values) for it in columns]))
    )
