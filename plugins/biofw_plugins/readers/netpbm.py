"""PGM, PPM and PFM. Pillow rescales their values, and reads them even when line-end conversion broke them."""

import re

import numpy as np

from biofw import Array, InputError, check_limit
from biofw_plugins.readers.limits import MAX_PIXELS

_GAP = rb"(?:\s|#[^\r\n]*+)++"
_HEADER = re.compile(
    rb"P([2356fF])%b(\d{1,9})%b(\d{1,9})%b([-+.\de]{1,24})(?:#[^\r\n]*+)?(\r\n|\s)" % (_GAP, _GAP, _GAP)
)
_CONVERTED = "line-end conversion, as in a text-mode transfer or checkout"


def decode_netpbm(data: bytes) -> tuple[Array, int | None]:
    """The stored values, as (height, width) or (height, width, 3), and white's value. Floats have none."""
    header = _HEADER.match(data)
    if header is None:
        raise InputError("its PGM or PPM header is damaged or cut short")
    kind, width, height = header[1], int(header[2]), int(header[3])
    check_limit(width * height, MAX_PIXELS, "pixels")
    bands = 3 if kind in b"36F" else 1
    shape = (height, width, 3) if bands == 3 else (height, width)
    count = height * width * bands
    if kind in b"fF":  # the scale's sign gives the byte order, and the bottom row comes first
        values = _binary(data, header, "<f4" if float(header[4]) < 0 else ">f4", count)
        return values.reshape(shape)[::-1], None
    largest = int(header[4])
    if largest < 1:
        raise InputError(f"its header states {largest} as the value of white")
    if kind in b"23":
        values = _plain(data[header.end() :], count)
    else:
        values = _binary(data, header, "u1" if largest < 256 else ">u2", count)
    may_exceed = values.itemsize > 1 or largest < 255
    if may_exceed and (values.max(initial=0) > largest or values.min(initial=0) < 0):
        raise InputError(f"it holds values outside the range that its header states, 0 to {largest}")
    return values.reshape(shape), largest


def has_only_crlf(data: bytes) -> bool:
    """Whether there are line feeds and each follows a carriage return, which binary data rarely does."""
    return 0 < data.count(b"\r\n") == data.count(b"\n")


def _plain(text: bytes, count: int) -> Array:
    text = re.sub(rb"#[^\r\n]*", b"", text).strip()
    values = np.fromstring(text, np.int64, sep=" ")
    if len(values) != count:
        raise InputError(f"it holds {len(values):,} values where its header promises {count:,}")
    return values


def _binary(data: bytes, header: re.Match[bytes], dtype: str, count: int) -> Array:
    start = header.end()
    size, found = count * np.dtype(dtype).itemsize, len(data) - start
    if found < size or (found > size and not _is_harmless_tail(data[start:], size)):
        cause = "it is cut short, or was damaged by" if found < size else "it was probably damaged by"
        raise InputError(f"it has {found:,} bytes of pixels instead of {size:,}: {cause} {_CONVERTED}")
    if header[5] == b"\r" and b"\n" not in data and b"\r" in data[start:]:  # same length, but 10 became 13
        raise InputError(f"all its line feeds are carriage returns: it was probably damaged by {_CONVERTED}")
    return np.frombuffer(data, dtype, count, start)


def _is_harmless_tail(raster: bytes, size: int) -> bool:
    """Some programs end the file with a new line, and the format lets further images follow."""
    tail = raster[size:]
    return (tail.isspace() or _HEADER.match(tail) is not None) and not has_only_crlf(raster)
