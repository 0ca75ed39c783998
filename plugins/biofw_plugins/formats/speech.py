"""The list formats of speaker recognition's trials, keys and scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np

from biofw import Holds, InputError, Names, Sheet, Table, class_of, is_score, read_sheet

Head = Sequence[Sequence[str]]
"""The first cells of each column."""
_KEY_WORDS = {"target", "nontarget", "spoof", "bonafide"}


def _head(sheet: Sheet) -> Head:
    """Return the columns of the first rows, without those of another width, such as titles."""
    rows = [row.cells for row in sheet.without_header().head()]
    rows = [cells for cells in rows if len(cells) == len(rows[-1])]
    return [*zip(*rows, strict=True)]


def _are_labels(cells: Sequence[str]) -> bool:
    return all(map(class_of, cells))


def _are_names(cells: Sequence[str]) -> bool:
    return not any(map(is_score, cells)) and not _are_labels(cells)


def _read(sheet: Sheet, layout: Sequence[str], holds: Holds) -> Table:
    """Read a sheet in a layout, if that gives what the list is wanted for."""
    if not layout or holds in ("genuine", "impostor") or (holds == "scores" and "score" not in layout):
        wanted = "scores" if holds == "scores" else "trials"
        raise InputError(f"its rows are not this format's {wanted}. {sheet.beginning()}")
    return Table.by_position(sheet, layout)


@dataclass(frozen=True)
class Kaldi:
    """Kaldi's trials and scores, in which the model comes first.

    A line is `model utterance`, and then a label such as `target`, a score, or both. Scores without labels
    get them from the trials, with `--join`.
    """

    scores: ClassVar[bool] = False

    @staticmethod
    def recognises(path: Path) -> bool:
        head = _head(read_sheet(path))
        is_labelled = len(head) == 3 and _are_labels(head[2])
        return is_labelled and (all(map(_are_names, head[:2])) or not any(map(is_score, head[2])))

    def read_list(self, path: Path, sheet: Sheet, holds: Holds) -> Table:
        rest = _head(sheet)[2:]
        parts = ["label" if _are_labels(cells) else "score" if is_score(cells[-1]) else "" for cells in rest]
        parts = ["score"] if holds == "scores" and len(rest) == 1 and is_score(rest[0][-1]) else parts
        is_whole = parts and "" not in parts and len(set(parts)) == len(parts)
        return _read(sheet, ["gallery", "probe", *parts] if is_whole else [], holds)


@dataclass(frozen=True)
class VoxCeleb:
    """VoxCeleb's trials and scores, in which the label or the score comes first.

    A line is `label enrolment test` or `score enrolment test`, and either may have the other at its end. The
    speakers are the folders that the labels bear out.
    """

    scores: ClassVar[bool] = False

    @staticmethod
    def recognises(path: Path) -> bool:
        head = _head(read_sheet(path))
        return len(head) == 3 and _are_labels(head[0]) and all(map(_are_names, head[1:]))

    def read_list(self, path: Path, sheet: Sheet, holds: Holds) -> Table:
        head = _head(sheet)
        ends = [*head[:1], *head[3:]]
        parts = ["label" if _are_labels(cells) else "score" if is_score(cells[-1]) else "" for cells in ends]
        is_whole = len(head) > 2 and "" not in parts and len(set(parts)) == len(parts) and _are_names(head[1])
        return _read(sheet, [parts[0], "gallery", "probe", *parts[1:]] if is_whole else [], holds)


@dataclass(frozen=True)
class AsvSpoof:
    """The keys of the ASVspoof challenges, and their organisers' scores.

    In each, the species of attack stands just before the word `target`, `nontarget`, `bonafide` or `spoof`. A
    key begins with the speaker and the utterance, and is joined to a system's scores with `--join`. The
    organisers' scores follow that word, and may have the utterance in front.
    """

    @staticmethod
    def recognises(path: Path) -> bool:
        return bool(_spoofing_layout(_head(read_sheet(path))))

    def read_list(self, path: Path, sheet: Sheet, holds: Holds) -> Table:
        layout = _spoofing_layout(_head(sheet))
        table = _read(sheet, layout, holds)
        labels, species = table.names("label"), table.names("attack")
        # Some keys leave the species out, and some put another word there for bona fide speech.
        kinds = species.respelt([it if any(map(str.isalnum, it)) else "spoof" for it in species.values])
        values = Names.of([*kinds.values, ""])
        codes = np.where(labels.equal_to("spoof"), kinds.codes, len(kinds.values))
        table.columns["attack"] = Names(values.values, values.codes[codes])
        if {"target", "nontarget"}.isdisjoint(labels.values):  # a detector's, which claims nobody
            return table.renamed({"gallery": "subject", "probe": "sample", "label": ""})
        return table


def _spoofing_layout(head: Head) -> list[str]:
    places = [at for at, cells in enumerate(head) if at and _KEY_WORDS.issuperset(cells)]
    if not places or not {"bonafide", "spoof"} & {
        cell for cells in head[places[-1] - 1 : places[-1] + 1] for cell in cells
    }:
        return []
    at, layout = places[-1], [""] * len(head)
    layout[: min(at - 1, 2)] = ["gallery", "probe"] if at > 2 else ["probe"] * (at - 1)
    layout[at - 1 : at + 1] = "attack", "label"
    if at == len(head) - 2 and at < 3 and is_score(head[-1][-1]):
        layout[-1] = "score"
    return layout if at > 2 or "score" in layout else []
