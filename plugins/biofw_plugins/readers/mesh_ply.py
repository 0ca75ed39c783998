"""PLY meshes. trimesh reads a binary one only if all its faces have the same number of corners."""

from array import array
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from struct import Struct

import numpy as np

from biofw import Array, InputError
from biofw_plugins.readers.mesh_files import ply_header
from biofw_plugins.readers.mesh_parts import Mesh, check_counts, checked_faces, scaled_colours, triangulate

_TYPES = {
    **{"char": "b", "uchar": "B", "short": "h", "ushort": "H", "int": "i", "uint": "I", "float": "f"},
    **{"int8": "b", "uint8": "B", "int16": "h", "uint16": "H", "int32": "i", "uint32": "I", "float32": "f"},
    **{"int64": "q", "uint64": "Q", "float16": "e", "double": "d", "float64": "d"},
}
"""The codes that struct and NumPy share."""
_BYTE_ORDERS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}
_UV_NAMES = (("texture_u", "texture_v"), ("u", "v"), ("s", "t"))
_RGB = ("red", "green", "blue")
_WRONG_LENGTH = "it is damaged or cut short: it does not hold what its header promises"


@dataclass
class _Element:
    """A table of a PLY file, such as its vertices."""

    rows: int = 0
    types: dict[str, list[str]] = field(default_factory=dict)
    """Each property's type. A list has two: that of its length, and that of its values."""
    values: dict[str, Array] = field(default_factory=dict)
    """Each property's values, row after row."""
    lengths: dict[str, Array] = field(default_factory=dict)
    """The length of each list in each row."""

    def columns(self, names: Iterable[str]) -> Array | None:
        found = [self.values.get(name) for name in names]
        present = [column for column in found if column is not None and len(column) == self.rows]
        return np.column_stack(present).astype(np.float64) if len(present) == len(found) else None

    def colours(self) -> Array | None:
        stored = self.columns(_RGB)
        return None if stored is None else scaled_colours(stored, self.types["red"][-1] in "efd")


def decode_ply(data: bytes) -> Mesh:
    """Return the triangles in a PLY file's bytes, which may be text or binary."""
    elements = _read_elements(data)
    vertex, face = (elements.get(name, _Element()) for name in ("vertex", "face"))
    names: list[str] = ["vertex_indices", "vertex_index", *face.lengths]
    indices = next((name for name in names if name in face.lengths), "")
    sizes = face.lengths.get(indices, np.zeros(0, np.int64))
    polygons, corners = triangulate(sizes)
    if (vertices := vertex.columns("xyz")) is None:
        raise InputError("it is damaged: a vertex needs three coordinates")
    faces = checked_faces(face.values[indices][corners], len(vertices))
    placed = [found for found in map(vertex.columns, _UV_NAMES) if found is not None]
    uv = placed[0][faces] if placed else None
    if np.array_equal(face.lengths.get("texcoord", ()), 2 * sizes):
        uv = face.values["texcoord"].reshape(-1, 2)[corners]
    face_colours = None if (colours := face.colours()) is None else colours[polygons]
    return Mesh(vertices, faces, [""], np.zeros(len(faces), np.int64), uv, vertex.colours(), face_colours)


def _read_elements(data: bytes) -> dict[str, _Element]:
    header = ply_header(data)
    form, elements = _read_header(header)
    check_counts(*(elements.get(name, _Element()).rows for name in ("vertex", "face")))
    body = data[data.index(b"\n", len(header)) + 1 :]
    if form == "ascii":  # once parsed, text is a binary body in which every type is double
        body = np.fromstring(body.strip(), sep=" ").tobytes()
    order, position = _BYTE_ORDERS[form], 0
    for element in elements.values():
        if element.rows and element.types:
            types = {name: ["d"] * len(it) if form == "ascii" else it for name, it in element.types.items()}
            position = _read_rows(element, types, order, body, position)
    if position != len(body):
        raise InputError(_WRONG_LENGTH)
    return elements


def _read_header(header: bytes) -> tuple[str, dict[str, _Element]]:
    form, elements, element = "", {}, _Element()
    for line in header.splitlines():
        match line.decode("latin-1").split():
            case ["format", name, *_]:
                form = name.lower()
            case ["element", name, rows] if rows.isdecimal():
                elements[name] = element = _Element(int(rows))
            case ["property", kind, name]:
                element.types[name] = [_TYPES[kind]]
            case ["property", "list", length, kind, name]:
                element.types[name] = [_TYPES[length], _TYPES[kind]]
    if form not in _BYTE_ORDERS:
        raise InputError("its PLY header is damaged or cut short")
    return form, elements


def _read_rows(element: _Element, types: Mapping[str, list[str]], order: str, body: bytes, start: int) -> int:
    """Fill in an element's values from `start`, and return where they end."""
    values, lengths, end = _walk(types, order, body, start, rows=1)
    fields: list[tuple[str, str, tuple[int, ...]]] = []
    for name, codes in types.items():
        fields += [(f"{name} length", order + codes[0], ())] * (name in lengths)
        fields.append((name, order + codes[-1], (len(values[name]),)))
    end = start + (end - start) * element.rows
    if end <= len(body):  # most files lay out every row like the first, and need no walk
        table = np.frombuffer(body, np.dtype(fields), element.rows, start)
        if all((table[f"{name} length"] == first[0]).all() for name, first in lengths.items()):
            element.values = {name: table[name].ravel() for name in types}
            element.lengths = {name: np.full(element.rows, first[0]) for name, first in lengths.items()}
            return end
    element.values, element.lengths, end = _walk(types, order, body, start, element.rows)
    return end


def _walk(
    types: Mapping[str, list[str]], order: str, body: bytes, position: int, rows: int
) -> tuple[dict[str, Array], dict[str, Array], int]:
    """Read rows one by one. Returns each property's values, each list's lengths, and where the rows end."""
    values = {name: bytearray() for name in types}
    lengths = {name: array("q") for name, codes in types.items() if len(codes) == 2}
    steps = [(name, Struct(order + it[0]), Struct(order + it[-1])) for name, it in types.items()]
    for _ in range(rows):
        for name, length_type, value_type in steps:
            length = 1
            if name in lengths:
                length = int(length_type.unpack_from(body, position)[0])
                lengths[name].append(length)
                position += length_type.size
            end = position + length * value_type.size
            if not position <= end <= len(body):
                raise InputError(_WRONG_LENGTH)
            values[name] += body[position:end]
            position = end
    arrays = {name: np.frombuffer(stored, order + types[name][-1]) for name, stored in values.items()}
    return arrays, {name: np.asarray(found) for name, found in lengths.items()}, position
