"""The list format of LFW's pairs."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import ClassVar

from biofw import InputError, Row, Sheet, Table, read_sheet

_WHOLE = re.compile(r"[0-9]{1,9}(\.0+)?")
_FILE = re.compile(r"[/\\]|\.[a-z]{3,4}$")  # as in `path index subject`
_LAYOUT = "a pair is `name number number`, or `name number name number` for two people"


@dataclass(frozen=True)
class Lfw:
    """Pair lists in the layout of Labeled Faces in the Wild.

    A line is `name number number`, or `name number name number` for two people. The list may begin with
    counts: of folds, if there are several, and of a fold's matched pairs.
    """

    scores: ClassVar[bool] = False

    @staticmethod
    def recognises(path: Path) -> bool:
        return any(_pair(row.cells) for row in read_sheet(path).without_header().head(10))

    def read_list(self, path: Path, sheet: Sheet) -> Table:
        rows = list(sheet.without_header().rows())
        if not any(_pair(row.cells) for row in rows):
            raise InputError(f"it holds no pair: {_LAYOUT}")
        return _table(path, rows)


def _table(path: Path, rows: Sequence[Row]) -> Table:
    first = next(index for index, row in enumerate(rows) if _pair(row.cells))
    counts = None
    if first and all(map(_WHOLE.fullmatch, rows[first - 1].cells)):
        counts = rows[first - 1].cells
    else:  # a line that ends in a number is more likely a damaged pair than a title
        first = next(index for index, row in enumerate(rows) if _WHOLE.fullmatch(row.cells[-1]))
    rows = rows[first:]
    table = Table(path.name, {}, lines=[row.line for row in rows])
    pairs = [_pair(row.cells) for row in rows]
    table.refuse(
        _LAYOUT, [n for n, pair in enumerate(pairs) if not pair], [" ".join(row.cells) for row in rows]
    )
    names = ("subject_a", "image_a", "subject_b", "image_b")
    table.columns.update(zip(names, zip(*filter(None, pairs), strict=True), strict=True))
    matched = [len(row.cells) == 3 for row in rows]
    table.columns["same"] = [str(int(same)) for same in matched]
    size = _fold_size(matched) if counts is None else _stated_fold_size(counts, len(rows))
    table.columns["fold"] = [str(index // size + 1) for index in range(len(rows))]
    return table


def _pair(cells: list[str]) -> tuple[str, str, str, str] | None:
    if len(cells) == 3:
        cells = [*cells[:2], cells[0], cells[2]]
    if len(cells) != 4 or _FILE.search(cells[0]) or not all(map(_WHOLE.fullmatch, cells[1::2])):
        return None
    one, other = (f"{name}/{name}_{int(float(number)):04}" for name, number in (cells[:2], cells[2:]))
    return cells[0], one, cells[2], other


def _stated_fold_size(counts: list[str], pairs: int) -> int:
    folds, size = int(float(counts[0])) if len(counts) > 1 else 1, 2 * int(float(counts[-1]))
    if folds * size != pairs:
        raise InputError(
            f"it begins with the counts {' '.join(counts)}, which promise {folds * size:,} pairs, "
            f"but it holds {pairs:,}."
        )
    return size


def _fold_size(matched: list[bool]) -> int:
    """A fold is a run of matched pairs and then as many mismatched ones. A list in any other order is one."""
    runs = [len(list(run)) for _, run in groupby(matched)]
    is_regular = matched[0] and len(runs) % 2 == 0 and len(set(runs)) == 1 and runs[0] > 1
    return 2 * runs[0] if is_regular else len(matched)
