"""From a sample's file, whose format is found by content, to the array that a system's first step gets."""

import math
import os
import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from biofw.arrays import Array
from biofw.errors import InputError
from biofw.read.failures import reading
from biofw.read.files import file_size, read_file
from biofw.read.netpbm import decode_netpbm
from biofw.read.npy import decode_npy
from biofw.read.options import ReadOptions

_SIGNATURE = re.compile(
    rb"""(?P<netpbm>P[2356fF]\s*+[#\d])
    | (?P<image>\xff\xd8\xff | \x89PNG | GIF8[79]a | II[*+]\0 | MM\0[*+] | BM.{4}\0{4} | RIFF.{4}WEBP
        | .{4}ftyp(?:avi|hei|hev|mif) | \0\0\0\x0cjP | \xff\x4f\xff\x51)
    | (?P<npy>\x93NUMPY)
    | (?P<gzip>\x1f\x8b)
    | (?P<ply>ply\s++(?:format|comment))
    | (?:\xef\xbb\xbf)?\s*+ (?:
        (?P<abs>\d++\ ++(?i:rows)\s++\d++\ ++(?i:columns))
        | (?P<obj>(?:(?:\#|(?:mtllib|usemtl|[ogs])\b)[^\r\n]*+\s++)*+ v[nt]?[ \t]++[-+.]*+\d)
    )""",
    re.VERBOSE | re.DOTALL,
)
_HEAD_BYTES = 1 << 20  # an OBJ mesh may begin with pages of comments
_SUFFIXES = {
    "pictures": (
        *(".jpg", ".jpeg", ".png", ".pgm", ".ppm", ".pnm", ".pbm", ".pfm", ".bmp", ".gif", ".tif", ".tiff"),
        *(".webp", ".avif", ".heic", ".jp2"),
    ),
    "npy": (".npy",),
    "scans": (".abs", ".abs.gz"),
    "meshes": (".ply", ".obj"),
}
_READER_OF_FORMAT = {"npy": "npy", "abs": "scans", "ply": "meshes", "obj": "meshes"}


def _format_of(data: bytes) -> str | None:
    """None leaves the question to Pillow, which knows many rarer formats."""
    match = _SIGNATURE.match(data)
    return match.lastgroup if match else None


def is_sample(path: str | Path) -> bool:
    """Whether a file is a sample rather than clutter. Damaged samples count, so that they get reported."""
    return reader_name(path) is not None


def reader_name(path: str | Path) -> str | None:
    """Return "pictures", "npy", "scans" or "meshes" by suffix or else by content, and None for clutter."""
    name = os.path.split(path)[1]  # far quicker than a Path, for each file of a large set
    if name.startswith("._") or name.lower().endswith(".thm"):  # macOS's attributes; a camera's thumbnail
        return None
    try:
        return reader_by_suffix(name) or _reader_by_content(Path(path))
    except PermissionError:  # it may be a sample, so reading it must fail aloud
        return "pictures"
    except Exception:  # however a decoder declines it
        return None


def reader_by_suffix(name: str) -> str | None:
    """Return the name of the reader that claims a file name's suffix, if one does."""
    name = name.lower()
    return next((reader for reader, suffixes in _SUFFIXES.items() if name.endswith(suffixes)), None)


def _reader_by_content(path: Path) -> str | None:
    if file_size(path) == 0:
        return None
    with path.open("rb") as file:
        found = _format_of(file.read(_HEAD_BYTES))
        file.seek(0)
        if found == "gzip":
            from biofw.read.frgc import is_gzipped_scan

            return "scans" if is_gzipped_scan(file) else None
        if found is None:
            from biofw.read.images import open_image

            open_image(file)
    return _READER_OF_FORMAT.get(found or "", "pictures")


def read_bytes(path: str) -> list[bytes]:
    """The file, then any files that it refers to: everything that its array depends on."""
    with reading(path):
        data = read_file(Path(path))
        if (found := _format_of(data)) in ("ply", "obj"):
            from biofw.read.mesh_files import companions

            return [data, *map(read_file, companions(data, Path(path), found))]
        return [data]


def decode(data: bytes, path: str, options: ReadOptions) -> Array:
    """The sample in a file's bytes. `path` names it in messages, and locates a mesh's texture."""
    with reading(path):
        match found := _format_of(data):
            case "npy":
                return conform(decode_npy(data), options)
            case "abs" | "gzip":
                from biofw.read.frgc import decode_abs

                depth = decode_abs(data)
                if options.kind != "range":
                    raise InputError("it is a range scan with no picture; list it in the `range` channel")
                return conform(depth, replace(options, hole=None))
            case "ply" | "obj":
                from biofw.read.meshes import render_mesh

                view = render_mesh(data, Path(path), found, options, _read_texture)
                return conform(view, ReadOptions(options.kind, hole=None))
        return _picture(data, found, options)


def _picture(data: bytes, found: str | None, options: ReadOptions) -> Array:
    """An image runs from 0 to 255 whatever its depth, so that files of different depths compare."""
    if not data:
        raise InputError("it is empty")
    if found == "netpbm":
        pixels, white = decode_netpbm(data)
    else:
        from biofw.read.images import decode_image

        pixels, white = decode_image(data)
    if options.kind == "image" and white is not None and white != 255:
        pixels = _to_255(pixels, white)
    return conform(pixels, options)


def _read_texture(path: Path) -> Array:
    with reading(path):
        data = read_file(path)
        return _picture(data, _format_of(data), ReadOptions())


def _to_255(pixels: Array, white: int) -> Array:
    """By a factor of eight significant bits, so that no product is rounded, and ties stay ties."""
    if white == 65535 and not (pixels % 257).any():  # an 8-bit picture, saved in 16
        return pixels // 257
    fraction, exponent = math.frexp(255 / white)
    return np.multiply(pixels, math.ldexp(int(256 * fraction), exponent - 8), dtype=np.float32)


def conform(array: Array, options: ReadOptions) -> Array:
    """An image as grey float32; a range image likewise, with NaN holes; a vector or other array as it is."""
    if array.dtype.kind not in "buif":
        raise InputError(f"The sample must hold real numbers, not {array.dtype.name} values.")
    if array.size == 0 or array.ndim == 0:
        raise InputError(f"The sample must be an image or a vector, and its shape is {array.shape}.")
    if options.kind == "array" or array.ndim == 1:
        return _finite(array if array.dtype.isnative else array.astype(array.dtype.newbyteorder("=")))
    bands = _bands(array)
    if options.kind == "range":
        return _depth(bands, options)
    if array.dtype.kind != "f":
        return _grey(bands)
    with np.errstate(over="ignore", invalid="ignore"):
        return _finite(_grey(bands))


def _finite(array: Array) -> Array:
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        raise InputError("The sample holds NaN or infinite values, which only a range image may, as holes.")
    return array


def _bands(array: Array) -> list[Array]:
    """The grey band, or the red, green and blue ones. Alpha is ignored."""
    if array.ndim == 2:
        return [array]
    if array.ndim == 3 and array.shape[2] <= 4:
        return [array[..., band] for band in range(3 if array.shape[2] >= 3 else 1)]
    if array.ndim == 3 and len(array) in (1, 3):
        return list(array)
    raise InputError(f"An image's shape is (height, width) or (height, width, 1 to 4), not {array.shape}.")


def _grey(bands: list[Array]) -> Array:
    if len(bands) == 1:
        return bands[0].astype(np.float32, order="C")
    red, green, blue = bands
    grey = green.astype(np.float32, order="C")
    for band, weight in ((red, 0.299), (blue, 0.114)):  # BT.601 luma, exact where the three bands are equal
        difference = np.subtract(band, green, dtype=np.float32)
        difference *= weight
        grey += difference
    return grey


def _depth(bands: list[Array], options: ReadOptions) -> Array:
    stored = bands[0]
    if not all(np.array_equal(stored, band, equal_nan=True) for band in bands[1:]):
        raise InputError("A range image holds one depth for each pixel, and this one is in colour.")
    with np.errstate(over="ignore", invalid="ignore"):
        depth = stored.astype(np.float32, order="C")
        holes = ~np.isfinite(depth)
        if options.hole is not None:
            holes |= stored == options.hole
    if options.nearer == "smaller":
        np.negative(depth, out=depth)
    depth[holes] = np.nan
    return depth
