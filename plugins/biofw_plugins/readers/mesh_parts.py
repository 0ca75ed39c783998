"""A mesh as triangles, whichever format it came from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from biofw import Array, InputError, check_limit
from biofw_plugins.readers.limits import MAX_FACES, MAX_VERTICES


@dataclass(frozen=True)
class Mesh:
    vertices: Array
    faces: Array
    """(triangles, 3): the vertex at each corner."""
    material_names: Sequence[str]
    materials: Array
    """Each triangle's material, as an index of `material_names`."""
    uv: Array | None
    """(triangles, 3, 2): where each corner lies in its texture, or NaN."""
    vertex_colours: Array | None
    face_colours: Array | None


def check_counts(vertices: int, faces: int) -> None:
    check_limit(vertices, MAX_VERTICES, "vertices")
    check_limit(faces, MAX_FACES, "faces")


def triangulate(sizes: Array) -> tuple[Array, Array]:
    """Split polygons of `sizes` corners into fans of triangles.

    Returns each triangle's polygon, and its three places in the list of all the polygons' corners.
    """
    counts = np.maximum(sizes - 2, 0)
    check_limit(int(counts.sum()), MAX_FACES, "faces")
    if not counts.any():
        raise InputError("it has no faces; mesh a point cloud first, or save it as a range image")
    polygons = np.repeat(np.arange(len(sizes)), counts)
    first = (np.cumsum(sizes) - sizes)[polygons]
    step = np.arange(len(polygons)) - (np.cumsum(counts) - counts)[polygons]
    return polygons, np.column_stack([first, first + step + 1, first + step + 2])


def checked_faces(faces: Array, vertex_count: int) -> Array:
    if not ((faces >= 0) & (faces < vertex_count)).all():
        raise InputError("it is damaged: a face refers to a vertex that it does not have")
    return faces.astype(np.int64)


def scaled_colours(stored: Array, are_floats: bool) -> Array:
    """Return colours on the scale of an 8-bit picture, where they were stored as floats from 0 to 1."""
    colours = stored.astype(np.float32)
    return colours * 255 if are_floats and colours.max() <= 1 else colours
