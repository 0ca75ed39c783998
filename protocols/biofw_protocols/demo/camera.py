"""Photographs and scans a synthetic face: one distant light, cast shadows and an orthographic view."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from biofw import Array
from biofw_protocols.demo.faces import HEIGHT, PIXEL_MM, WIDTH, Face, X, Y

_PIVOT_MM = 56
"""The depth about which a head turns: near the eyes', as in pictures that were cropped by them."""


@dataclass(frozen=True)
class Shot:
    """Angles are in degrees, and the light's is measured from the camera's axis."""

    light_angle: float = 0
    light_bearing: float = 0
    """Where the light stands around that axis: 0 is to the picture's right, and 90 above."""
    exposure: float = 1
    yaw: float = 0
    pitch: float = 0
    roll: float = 0
    shift_mm: tuple[float, float] = (0, 0)


class Capture(NamedTuple):
    image: Array
    """uint8."""
    depth: Array
    """Registered with the image, in millimetres, larger nearer, and with no holes."""
    landmarks: Array
    """(5, 2): x and y in pixels."""


def capture(face: Face, shots: list[Shot], rng: np.random.Generator) -> list[Capture]:
    normals = _normals(face.depth)
    on_face = np.column_stack([face.anatomy.landmarks, _sample(face.depth, *face.anatomy.landmarks.T)])
    captures = []
    for shot in shots:
        turn = _rotation(shot)
        x, y, depth = _trace(face.depth, turn, shot.shift_mm)
        radiance = _sample(_shade(face, normals, _light(shot) @ turn), x, y)
        noise = rng.random((2, HEIGHT, WIDTH), np.float32) - 0.5
        image = 255 * (shot.exposure * radiance) ** 0.8 + 5 * noise[0]
        seen = ((on_face - [0, 0, _PIVOT_MM]) @ turn.T)[:, :2] + shot.shift_mm
        landmarks = (seen - [X[0], Y[0, 0]]) / PIXEL_MM
        captures.append(Capture(image.clip(0, 255).astype(np.uint8), depth + 0.1 * noise[1], landmarks))
    return captures


def _rotation(shot: Shot) -> Array:
    """From the head's frame to the camera's."""
    turn = np.eye(3)
    for degrees, first, second in ((shot.yaw, 2, 0), (shot.pitch, 1, 2), (shot.roll, 0, 1)):
        angle, plane = math.radians(degrees), np.eye(3)
        plane[first, first] = plane[second, second] = math.cos(angle)
        plane[first, second], plane[second, first] = -math.sin(angle), math.sin(angle)
        turn = plane @ turn
    return turn


def _light(shot: Shot) -> Array:
    angle, bearing = math.radians(shot.light_angle), math.radians(shot.light_bearing)
    aside = math.sin(angle)
    return np.array([aside * math.cos(bearing), -aside * math.sin(bearing), math.cos(angle)])


def _normals(depth: Array) -> Array:
    down, across = np.gradient(depth, PIXEL_MM)
    normals: Array = np.stack([-across, -down, np.ones_like(depth)]) / np.sqrt(1 + across**2 + down**2)
    return normals


def _shade(face: Face, normals: Array, light: Array) -> Array:
    """Lambert's law, a faint sheen and some light from the room, on the frontal grid."""
    x, y, z = light.tolist()
    facing = np.maximum(x * normals[0] + y * normals[1] + z * normals[2], 0)
    towards_highlight = np.maximum(facing + normals[2], 0.5) / math.sqrt(2 + 2 * z)
    sheen = 0.1 * np.minimum(towards_highlight, 1) ** 30
    room = 0.04 + 0.06 * normals[2]
    shaded: Array = face.albedo * ((facing + sheen) * _lit(face.depth, x, z) + room)
    return shaded


def _lit(depth: Array, light_x: float, light_z: float) -> Array:
    """0 in cast shadows, traced along the rows: a point is dark if one nearer the light is higher."""
    side = 1 if light_x > 0 else -1
    across_rays = side * (light_x * depth - light_z * X)
    from_light = slice(None, None, -side)
    horizon = np.maximum.accumulate(across_rays[:, from_light], axis=1)[:, from_light]
    lit: Array = np.maximum(1 - (horizon - across_rays) / 3, 0)
    return lit


def _trace(depth: Array, turn: Array, shift_mm: tuple[float, float]) -> tuple[Array, Array, Array]:
    """Where each pixel's ray meets the frontal grid, and the depth seen there. Good for slight turns."""
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = turn.tolist()
    across, down = X - shift_mm[0], Y - shift_mm[1]
    seen = depth - _PIVOT_MM
    for _ in range(2):
        x = xx * across + yx * down + zx * seen
        y = xy * across + yy * down + zy * seen
        seen = (_sample(depth, x, y) - _PIVOT_MM - xz * across - yz * down) / zz
    return x, y, seen + _PIVOT_MM + 100


def _sample(grid: Array, x: Array, y: Array) -> Array:
    """Bilinear, at positions in millimetres."""
    column = ((x - X[0]) / PIXEL_MM).clip(0, WIDTH - 1.001)
    row = ((y - Y[0, 0]) / PIXEL_MM).clip(0, HEIGHT - 1.001)
    left, top = np.floor(column), np.floor(row)
    corner = (top * WIDTH + left).astype(np.intp)
    a, b, c, d = (grid.ravel()[offset:].take(corner, mode="wrap") for offset in (0, 1, WIDTH, WIDTH + 1))
    column -= left
    upper, lower = a + (b - a) * column, c + (d - c) * column
    sampled: Array = upper + (lower - upper) * (row - top)
    return sampled
