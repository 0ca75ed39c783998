"""The list format of CALFW's and CPLFW's pairs."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, ClassVar

import msgspec
import numpy as np

from biofw import InputError, Sheet, Table, read_sheet

_LONGER_THAN_A_HEAD = 100  # the published lists begin with thousands of genuine pairs
_NUMBERED = re.compile(r"(.+)_\d+(\.\w+)?")


@dataclass(frozen=True)
class Calfw:
    """Pair lists with two lines to a pair, as CALFW and CPLFW have them.

    A line is a file and a number, which is 0 for an impostor pair and otherwise a genuine pair's fold. The
    impostor pairs fill the folds evenly, in their order. The subject is the name before a file's number, as
    in `Ann_Lee_0001.jpg`, where the labels bear that out.

    folds: divide each class evenly into this many folds instead, as is usual for CPLFW with 10.
    """

    folds: Annotated[int, msgspec.Meta(ge=1)] | None = None

    scores: ClassVar[bool] = False

    @staticmethod
    def recognises(path: Path) -> bool:
        rows = [row.cells for row in read_sheet(path).without_header().head()]
        if len(rows) < 4 or any(len(cells) != 2 or not cells[1].isdigit() for cells in rows):
            return False
        pairs = [*zip(rows[::2], rows[1::2], strict=False)]
        subjects = [(_subject(one[0]), _subject(other[0]), int(one[1])) for one, other in pairs]
        agree = all(one and (one == other) == bool(mark) for one, other, mark in subjects)
        # A list of identities has as many numbers as subjects.
        shares = len({mark for *_, mark in subjects if mark}) < len(
            {one for one, _, mark in subjects if mark}
        )
        return agree and shares and all(one[1] == other[1] for one, other in pairs)

    def read_list(self, path: Path, sheet: Sheet) -> Table:
        lines = Table.by_position(sheet, ["image", "mark"])
        files, marks = lines.text("image"), lines.numbers("mark")
        if len(files) % 2:
            raise InputError(f"it has {len(files):,} lines, but a pair has two")
        wrong = (marks != marks[::2].repeat(2)) | ~(marks >= 0) | (marks % 1 != 0)
        lines.refuse("the two lines of a pair must end in one whole number", np.flatnonzero(wrong))
        genuine, marks = marks[::2] > 0, marks[::2].astype(int)
        if genuine.all() and len(files) < _LONGER_THAN_A_HEAD:
            raise InputError("it has no impostor pair, whose lines end in 0")
        numbers = np.arange(1, self.folds + 1) if self.folds else np.unique(marks[genuine])
        for kind in (genuine, ~genuine) if self.folds else (~genuine,) if len(numbers) else ():
            marks[kind] = numbers[np.arange(kind.sum()) * len(numbers) // max(kind.sum(), 1)]
        columns = {"image_a": files[::2], "image_b": files[1::2], "same": genuine, "fold": marks}
        subjects = np.array([*map(_subject, files)]).reshape(-1, 2).T
        if "" not in subjects and np.array_equal(subjects[0] == subjects[1], genuine):
            columns |= {"subject_a": subjects[0].tolist(), "subject_b": subjects[1].tolist()}
        return Table(path.name, columns, [*(lines.lines or ())][::2])


def _subject(file: str) -> str:
    return found[1] if (found := _NUMBERED.fullmatch(Path(file).name)) else ""
