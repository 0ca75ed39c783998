"""Wavefront OBJ meshes. trimesh counts a negative index from the file's end, and not from its own line."""

from array import array
from io import BytesIO

import numpy as np

from biofw import InputError
from biofw_plugins.readers.mesh_files import material_name
from biofw_plugins.readers.mesh_parts import Mesh, check_counts, checked_faces, scaled_colours, triangulate


def decode_obj(data: bytes) -> Mesh:
    """Return the triangles in an OBJ file's bytes. Normals, lines and curved surfaces are ignored."""
    data = data.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n").replace(b"\\\n", b" ")
    check_counts(*(data.count(b"\n%b " % key) + data.count(b"\n%b\t" % key) for key in (b"v", b"f")))
    points, colours, places = array("d"), array("d"), array("d")
    corner_points, corner_places, sizes, materials = array("q"), array("q"), array("q"), array("q")
    material_numbers, material = {"": 0}, 0
    for line in BytesIO(data):
        keyword, *values = line.partition(b"#")[0].split() or [b""]
        if keyword == b"v":
            if len(values) < 3:
                raise InputError("it is damaged: a vertex needs three coordinates")
            points.extend(map(float, values[:3]))
            colours.extend(map(float, values[3:6]) if len(values) >= 6 else ())
        elif keyword == b"vt":
            places.extend(map(float, (*values, b"0")[:2] if values else (b"nan", b"nan")))
        elif keyword == b"f":
            point_count, place_count = len(points) // 3, len(places) // 2
            for corner in values:
                point, place, _ = (corner + b"//").split(b"/", 2)
                corner_points.append(_index(int(point), point_count))
                corner_places.append(_index(int(place or 0), place_count))
            sizes.append(len(values))
            materials.append(material)
        elif keyword == b"usemtl":  # a name may hold a #
            name = material_name(line.strip().removeprefix(keyword))
            material = material_numbers.setdefault(name, len(material_numbers))
    polygons, corners = triangulate(np.asarray(sizes))
    vertices, uv = np.reshape(points, (-1, 3)), None
    faces = checked_faces(np.asarray(corner_points)[corners], len(vertices))
    if places:
        table = np.vstack([np.reshape(places, (-1, 2)), [np.nan, np.nan]])  # the last row stands for none
        uv = table[np.asarray(corner_places)[corners].clip(-1, len(table) - 1)]
    rgb = scaled_colours(np.reshape(colours, (-1, 3)), True) if len(colours) == len(points) else None
    return Mesh(vertices, faces, list(material_numbers), np.asarray(materials)[polygons], uv, rgb, None)


def _index(number: int, count_so_far: int) -> int:
    """Count from 0 in place of 1. A negative number counts back from the latest entry."""
    return number - 1 if number >= 0 else count_so_far + number
