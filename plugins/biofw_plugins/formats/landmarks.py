"""The list format of pictures with their landmarks."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar

from biofw import InputError, Sheet, Table, is_score

_COLUMNS = [
    f"{point}_{axis}"
    for point in ("left_eye", "right_eye", "nose", "left_mouth", "right_mouth")
    for axis in "xy"
]


@dataclass(frozen=True)
class Landmarks:
    """A picture on each line, with its two eyes or its five landmarks.

    The points are x and y in turn, in the order in which `align` lists them, as in CelebA's and InsightFace's
    lists. A last number after five points is the detector's score. `--pattern` or `--join` gives the
    subjects.
    """

    scores: ClassVar[bool] = False

    def read_list(self, path: Path, sheet: Sheet) -> Table:
        last = next((row.cells for row in reversed(sheet.without_header().head())), [""])
        if len(last) - 1 not in (4, 10, 11) or is_score(last[0]) or not all(map(is_score, last[1:])):
            raise InputError(f"a line must be a file and 4 or 10 numbers. {sheet.beginning()}")
        columns = ["image", *_COLUMNS, "detection"][: len(last)]
        return replace(Table.by_position(sheet, columns), origin=path.name)
