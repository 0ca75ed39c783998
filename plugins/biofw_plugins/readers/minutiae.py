import struct
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from biofw import Array, InputError

if TYPE_CHECKING:
    from matplotlib.axes import Axes

PIXELS_A_CENTIMETRE = 197
"""500 to the inch."""

_HEADER = struct.Struct(">4s4sI2x4HB4xB")
"""The record's 24 bytes, and the 4 of its first finger view."""
_MINUTIA = np.dtype([("x", ">u2"), ("y", ">u2"), ("angle", "u1"), ("quality", "u1")])
_COORDINATE_BITS = 14


@dataclass(frozen=True)
class IsoMinutiae:
    """Fingerprint minutiae records of ISO/IEC 19794-2:2005.

    A row for each minutia: x to the right and y downwards, in pixels at 500 to the inch whatever the sensor
    had; the direction in degrees, counter-clockwise from the right; the type (1 for a ridge ending, 2 for a
    bifurcation, 0 for any other); and the quality. A record must hold one view of one finger.
    """

    suffixes: ClassVar = (".iso", ".fmr", ".ist")
    modality: ClassVar = "minutiae"
    precedence: ClassVar = -1
    cache: ClassVar[bool] = True

    @staticmethod
    def recognises(head: bytes) -> bool:
        return head.startswith(b"FMR\0")

    def read(self, path: Path, content: bytes) -> Array:
        if not self.recognises(content) or len(content) < _HEADER.size:
            raise InputError("it is no finger minutiae record, or is cut short")
        _, version, length, _, _, across, down, views, count = _HEADER.unpack_from(content)
        if version != b" 20\0":
            raise InputError(
                f"it has version {version[:3].decode('latin-1')!r}, and only 2005's ' 20' is read"
            )
        if length >> 16 == len(content):  # its length has two bytes, where ISO's has four
            raise InputError("it is an ANSI INCITS 378 record. Save it as ISO/IEC 19794-2:2005")
        if not _HEADER.size + count * _MINUTIA.itemsize <= length <= len(content):
            raise InputError(f"it is damaged or cut short: {len(content)} bytes for {count} minutiae")
        if views != 1:
            raise InputError(f"it holds {views} finger views, and a sample is one. Save each on its own")
        found = np.frombuffer(content, _MINUTIA, count, _HEADER.size)
        # Some extractors leave the resolution at 0.
        x, y = (
            (found[axis] % 2**_COORDINATE_BITS) * (PIXELS_A_CENTIMETRE / (resolution or PIXELS_A_CENTIMETRE))
            for axis, resolution in (("x", across), ("y", down))
        )
        columns = x, y, found["angle"] * (360 / 256), found["x"] >> _COORDINATE_BITS, found["quality"]
        return np.stack(columns, axis=1, dtype=np.float32)

    @staticmethod
    def draw(axes: "Axes", minutiae: Array) -> None:
        x, y, angle = minutiae[:, 0], minutiae[:, 1], np.radians(minutiae[:, 2])
        axes.plot(x, y, "o", markersize=3, markerfacecolor="none")
        axes.quiver(x, y, np.cos(angle), np.sin(angle), width=0.005, scale=16)
        axes.set(aspect="equal", xlabel="x", ylabel="y")
        axes.margins(0.1)
        axes.invert_yaxis()
