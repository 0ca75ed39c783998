"""An orthographic z-buffer: triangles seen from +z, with x to the right and y up."""

from typing import NamedTuple

import numpy as np

from biofw import Array, InputError, check_limit, kernel
from biofw_plugins.readers.limits import MAX_RASTER_WORK

LONGER_SIDE = 512
_ON_EDGE = -1e-6  # a pixel on an edge belongs to both triangles, so that rounding leaves no cracks


class View(NamedTuple):
    depth: Array
    """(height, width): the nearest z, or NaN."""
    face: Array
    """(height, width): the triangle seen there, or -1."""
    weights: Array
    """(height, width, 3): the share of each of its corners."""


def rasterise(vertices: Array, faces: Array) -> View:
    """The mesh's bounding box runs from the centre of the first pixel, and spans `LONGER_SIDE` pixels.

    `faces` must index `vertices`. A triangle with a corner that is not finite is a hole.
    """
    drawn = np.flatnonzero(np.take(np.isfinite(vertices).all(axis=1), faces).all(axis=1))
    used = np.zeros(len(vertices), bool)
    used[faces[drawn]] = True
    x, y, z = np.where(used, vertices.T, np.nan).astype(np.float64)
    with np.errstate(all="ignore"):
        extents = [np.ptp(axis[used]) if len(drawn) else 0 for axis in (y, x)]
        scale = (LONGER_SIDE - 1) / np.max(extents)
    if not (min(extents) > 0 and 0 < scale < np.inf):
        raise InputError("it shows no surface from the front")
    points = np.column_stack([(x - np.nanmin(x)) * scale, (np.nanmax(y) - y) * scale, z])
    spans = [np.ptp(points[:, axis][faces[drawn].T], axis=0) + 1 for axis in (0, 1)]
    check_limit(int((spans[0] * spans[1]).sum()), MAX_RASTER_WORK, "pixels to draw, counting overlaps")
    shape = tuple(int(extent * scale + 1.001) for extent in extents)
    view = View(np.full(shape, np.nan), np.full(shape, -1, np.int64), np.zeros((*shape, 3)))
    _draw(np.ascontiguousarray(points), np.ascontiguousarray(faces, np.int64), drawn, *view)
    return view


@kernel()
def _draw(points: Array, faces: Array, drawn: Array, depth: Array, seen: Array, weights: Array) -> None:
    for face in drawn:
        a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
        ax, ay = points[a, 0], points[a, 1]
        bx, by, cx, cy = points[b, 0], points[b, 1], points[c, 0], points[c, 1]
        area = (bx - ax) * (cy - ay) - (cx - ax) * (by - ay)
        if area == 0:
            continue
        top, bottom = int(min(ay, by, cy)), min(int(max(ay, by, cy) + 0.001) + 1, depth.shape[0])
        left, right = int(min(ax, bx, cx)), min(int(max(ax, bx, cx) + 0.001) + 1, depth.shape[1])
        for y in range(top, bottom):
            for x in range(left, right):
                of_b = ((x - ax) * (cy - ay) - (cx - ax) * (y - ay)) / area
                of_c = ((bx - ax) * (y - ay) - (x - ax) * (by - ay)) / area
                of_a = 1 - of_b - of_c
                if of_a >= _ON_EDGE and of_b >= _ON_EDGE and of_c >= _ON_EDGE:
                    z = of_a * points[a, 2] + of_b * points[b, 2] + of_c * points[c, 2]
                    if seen[y, x] < 0 or z > depth[y, x]:
                        depth[y, x], seen[y, x] = z, face
                        weights[y, x, 0], weights[y, x, 1], weights[y, x, 2] = of_a, of_b, of_c
