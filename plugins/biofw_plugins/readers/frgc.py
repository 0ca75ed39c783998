"""FRGC's range scans: three header lines, then the flags, X, Y and Z of a grid of points."""

import gzip
import re
import zlib
from dataclasses import dataclass
from io import BytesIO
from itertools import islice
from pathlib import Path
from typing import ClassVar

import numpy as np

from biofw import Array, Channel, InputError, RangeImage, check_limit
from biofw_plugins.readers.damage import as_damage
from biofw_plugins.readers.limits import MAX_PIXELS, MAX_SCAN_BYTES

_HEADER = re.compile(rb"(?:\xef\xbb\xbf)?\s*+(\d{1,9}) +rows\s++(\d{1,9}) +columns\s++pixels[^\r\n]*+", re.I)
_LINE = re.compile(rb"\S[^\r\n]*+")
_NO_READING = -999999
_CHUNK = 1 << 20


@dataclass(frozen=True)
class Scans:
    """FRGC's range scans.

    An .abs file, gzipped or not, gives Z on the scanner's own grid. A flag of 0 is a hole.
    """

    suffixes: ClassVar = (".abs", ".abs.gz")
    cache: ClassVar[bool] = True

    @staticmethod
    def recognises(head: bytes) -> bool:
        try:
            start = (
                zlib.decompressobj(wbits=31).decompress(head, 256) if head.startswith(b"\x1f\x8b") else head
            )
        except zlib.error:
            return False
        return _HEADER.match(start) is not None

    def read(self, path: Path, content: bytes, channel: Channel) -> RangeImage:
        with as_damage():
            depth = decode_abs(content)
        return RangeImage(-depth if channel.nearer == "smaller" else depth)


def decode_abs(data: bytes) -> Array:
    """Z on the scanner's own grid, which its photograph shares, with NaN where there was no reading."""
    text = _unpack(data) if data.startswith(b"\x1f\x8b") else data
    header = _HEADER.match(text)
    if header is None:
        raise InputError(
            'it does not start as an .abs scan does: "N rows", "N columns", "pixels (flag X Y Z):"'
        )
    rows, columns = int(header[1]), int(header[2])
    check_limit(rows * columns, MAX_PIXELS, "pixels")
    check_limit(len(text), MAX_SCAN_BYTES, "bytes")
    lines = list(islice(_LINE.finditer(text, header.end()), 5))
    if len(lines) != 4:
        raise InputError(
            "it is damaged or cut short: a line each of flags, X, Y and Z must follow the header"
        )
    flags, depth = (np.fromstring(line[0], sep=" ") for line in (lines[0], lines[3]))
    if not len(flags) == len(depth) == rows * columns:
        raise InputError(
            f"it is damaged or cut short: {len(flags):,} flags and {len(depth):,} Z values "
            f"for {rows} rows and {columns} columns"
        )
    ends_before_a_point = re.search(rb"\s-?\d+\Z", text[-32:]) is not None
    if ends_before_a_point and lines[3][0].count(b".") == len(depth) - 1 > 0:
        raise InputError("it is cut short in its last number")
    return np.where((flags == 0) | (depth == _NO_READING), np.nan, depth).reshape(rows, columns)


def _unpack(data: bytes) -> bytes:
    if not Scans.recognises(data):
        raise InputError("it is gzipped, and not an .abs scan; unpack it first")
    text = BytesIO()
    with gzip.GzipFile(fileobj=BytesIO(data)) as file:
        while chunk := file.read(_CHUNK):
            if text.tell() + len(chunk) > MAX_SCAN_BYTES:
                raise InputError(f"it unpacks to more bytes than the limit, which is {MAX_SCAN_BYTES:,}")
            text.write(chunk)
    return text.getvalue()
