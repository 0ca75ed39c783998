"""Writes and reads images and scans. The writers owe nothing to the code under test."""

import struct
import tempfile
import zlib
from io import BytesIO
from pathlib import Path

import numpy as np
from PIL import Image

from biofw.components.boundaries import Channel
from biofw.components.registry import Registry
from biofw.data.formats import read_lists
from biofw.data.reading import Readers
from biofw.data.samples import Files

RANGE = Channel(kind="range")
REGISTRY = Registry.load()
READERS = Readers.of(REGISTRY)


def fetch(path, channel=None):
    return Files([str(path)], channel or Channel(), READERS).fetch(0)


def read(path, channel=None):
    return fetch(path, channel).decode().array


def decoded(data, channel=None, name="sample.bin"):
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, name)).write_bytes(data)
        return read(path, channel)


def is_sample(path):
    return READERS.reader_name(str(path)) is not None


def read_stack(path, **options):
    """The file's samples, and its table."""
    (table,) = read_lists(REGISTRY.build("stack", (), options, "format"), Path(path), REGISTRY)
    return next(iter(table.arrays.values())), table


def encoded(picture, form, **options):
    file = BytesIO()
    (picture if isinstance(picture, Image.Image) else Image.fromarray(picture)).save(file, form, **options)
    return file.getvalue()


def npy(array):
    file = BytesIO()
    np.save(file, array)
    return file.getvalue()


def png(width, height, bits, colour_type, rows):
    chunks = {
        b"IHDR": struct.pack(">IIBBBBB", width, height, bits, colour_type, 0, 0, 0),
        b"IDAT": zlib.compress(b"".join(b"\0" + row for row in rows)),
        b"IEND": b"",
    }
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(body)) + name + body + struct.pack(">I", zlib.crc32(name + body))
        for name, body in chunks.items()
    )


def abs_scan(depth):
    rows, columns = np.indices(depth.shape)
    valid = ~np.isnan(depth)
    lines = [" ".join(map(str, valid.ravel().astype(int)))]
    lines += [
        " ".join(f"{value:.4f}" for value in np.where(valid, axis, -999999).ravel())
        for axis in (columns, -rows, depth)
    ]
    header = f"{depth.shape[0]} rows\r\n{depth.shape[1]} columns\r\npixels (flag X Y Z):\r\n"
    return (header + " \r\n".join(lines) + " \r\n").encode()


def grid_mesh(depth):
    """A vertex for each pixel, y up, and two triangles for each cell that has no hole."""
    rows, columns = np.indices(depth.shape)
    vertices = np.column_stack([columns.ravel(), -rows.ravel(), depth.ravel()])
    corner, width = np.arange(depth.size).reshape(depth.shape)[:-1, :-1].reshape(-1, 1), depth.shape[1]
    faces = np.concatenate([np.add(corner, [0, width, 1]), np.add(corner, [1, width, width + 1])])
    return np.nan_to_num(vertices), faces[~np.isnan(vertices[faces, 2]).any(axis=1)]


def ply(vertices, faces, grey=None, binary=True):
    header = ["ply", f"format {'binary_little_endian' if binary else 'ascii'} 1.0"]
    header += [f"element vertex {len(vertices)}", *(f"property float {axis}" for axis in "xyz")]
    header += [] if grey is None else [f"property uchar {band}" for band in ("red", "green", "blue")]
    header += [f"element face {len(faces)}", "property list uchar int vertex_indices", "end_header", ""]
    colours = [()] * len(vertices) if grey is None else [(int(level),) * 3 for level in np.ravel(grey)]
    rows = [("3f" + "B" * len(rgb), (*point, *rgb)) for point, rgb in zip(vertices, colours, strict=True)]
    rows += [(f"B{len(face)}i", (len(face), *face)) for face in faces]
    if binary:
        return "\n".join(header).encode() + b"".join(struct.pack(f"<{form}", *row) for form, row in rows)
    return ("\n".join(header) + "".join(" ".join(map(str, row)) + "\n" for _, row in rows)).encode()
