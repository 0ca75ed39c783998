"""The two kinds of file that the door terminal writes: frames, and a log that says whose they are."""

import struct
from datetime import datetime
from pathlib import Path

import numpy as np

import biofw

FRAME_HEADER = struct.Struct("<4sHHH")
"""The bytes DOOR, the height, the width and the exposure in milliseconds. A byte for each pixel follows."""
LOG_TITLE = "# door log"

_ROLES = {"enrol": "gallery", "visit": "probe"}


@biofw.reader(".door", cache=True)
def door_frame(path: Path, content: bytes) -> tuple[biofw.Picture, dict[str, int]]:
    """A door terminal's grey frame.

    Steps find its exposure in `context.metadata["exposure_ms"]`.
    """
    if len(content) < FRAME_HEADER.size or not content.startswith(b"DOOR"):
        raise biofw.InputError("it does not begin with a frame's header")
    _, height, width, exposure = FRAME_HEADER.unpack_from(content)
    pixels = np.frombuffer(content, np.uint8, offset=FRAME_HEADER.size)
    if pixels.size != height * width:
        raise biofw.InputError(f"it holds {pixels.size} pixels, and its header promises {height}x{width}")
    if not pixels.size:
        raise biofw.AcquisitionError("The terminal found no face.")
    return biofw.Picture(pixels.reshape(height, width)), {"exposure_ms": exposure}


def _has_title(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(LOG_TITLE)) == LOG_TITLE.encode()


@biofw.list_format(recognises=_has_title, scores=False)
def door_log(path: Path, sheet: biofw.Sheet) -> dict[str, list[str]]:
    """A door terminal's log of enrolments and visits.

    A line reads `2024-03-01T21:30 visit ann frames/17.door`. Its hour becomes the column `hour`.
    """
    columns: dict[str, list[str]] = {"subject": [], "role": [], "image": [], "hour": []}
    for line, cells in sheet.rows():
        try:
            time, event, badge, frame = cells
            row = badge, _ROLES[event], frame, str(datetime.fromisoformat(time).hour)
        except (KeyError, ValueError):
            raise sheet.error(line, "expected a time, enrol or visit, a badge and a frame.") from None
        for column, cell in zip(columns.values(), row, strict=True):
            column.append(cell)
    return columns
