"""Synthetic people: a surface and a skin for each, on a frontal grid in millimetres."""

from dataclasses import dataclass

import numpy as np

from biofw import Array

HEIGHT, WIDTH = 96, 80
PIXEL_MM = 1.9
X = (np.arange(WIDTH, dtype=np.float32) - (WIDTH - 1) / 2) * PIXEL_MM
Y = (np.arange(HEIGHT, dtype=np.float32)[:, None] - (HEIGHT - 1) / 2) * PIXEL_MM
"""From the centre of the frame, to the right and downwards. Z is towards the camera."""


@dataclass(frozen=True)
class Anatomy:
    """Positions and sizes. An x is a distance from the middle of the face."""

    half_width: float
    chin_y: float
    eye_x: float
    eye_y: float
    eye_half_width: float
    eye_opening: float
    brow_y: float
    nose_y: float
    nose_half_width: float
    nose_height: float
    mouth_y: float
    mouth_half_width: float
    lip: float

    @classmethod
    def draw(cls, rng: np.random.Generator) -> "Anatomy":
        return cls(
            half_width=rng.normal(73, 2),
            chin_y=rng.normal(92, 2),
            eye_x=rng.normal(31.5, 1),
            eye_y=rng.normal(-26, 0.5),
            eye_half_width=rng.normal(13.5, 0.8),
            eye_opening=rng.normal(5, 0.5),
            brow_y=rng.normal(-43, 1.5),
            nose_y=rng.normal(12, 2.2),
            nose_half_width=rng.normal(15, 1.5),
            nose_height=rng.normal(20, 2.2),
            mouth_y=rng.normal(45, 2),
            mouth_half_width=rng.normal(25, 2),
            lip=rng.normal(7, 1),
        )

    @property
    def landmarks(self) -> Array:
        """(5, 2): the eyes, the tip of the nose and the corners of the mouth, the picture's left first."""
        x = [-self.eye_x, self.eye_x, 0, -self.mouth_half_width, self.mouth_half_width]
        return np.column_stack([x, [self.eye_y, self.eye_y, self.nose_y, self.mouth_y, self.mouth_y]])


@dataclass(frozen=True)
class Face:
    anatomy: Anatomy
    depth: Array
    albedo: Array

    @classmethod
    def draw(cls, rng: np.random.Generator) -> "Face":
        anatomy = Anatomy.draw(rng)
        skull = _skull(anatomy, rng)
        head = _step(skull - 0.02, 0.03)
        depth = 62 * np.sqrt(skull.clip(0) + 0.02) + head * _relief(anatomy, rng)
        skin = _skin(anatomy, skull, rng)
        return cls(anatomy, depth, _paint(np.full_like(skin, 0.12), skin, head))


def _bump(x: float, y: float, width: float, height: float) -> Array:
    """A Gaussian at (x, y), mirrored in the middle of the face."""
    bump: Array = np.exp(-0.5 * ((np.abs(X) - x) / width) ** 2) * np.exp(-0.5 * ((Y - y) / height) ** 2)
    return bump


def _step(inside: Array, softness: float = PIXEL_MM) -> Array:
    """From 0 to 1 where `inside` turns positive, with an anti-aliased edge."""
    return np.minimum(np.maximum(inside / softness + 0.5, 0), 1)


def _paint(albedo: Array, shade: Array | float, cover: Array) -> Array:
    painted: Array = albedo + cover * (shade - albedo)
    return painted


def _mottle(rng: np.random.Generator, scale: float) -> Array:
    """Smooth noise of about unit variance, whose blotches are some `scale` millimetres wide."""

    def spread(axis: Array) -> Array:
        knots = np.arange(axis[0] - scale, axis[-1] + 2 * scale, scale, dtype=np.float32)
        weights: Array = np.exp(-np.minimum(((axis[:, None] - knots) / scale) ** 2, 20))
        return weights

    down, across = spread(Y[:, 0]), spread(X)
    noise: Array = down @ rng.standard_normal((down.shape[1], across.shape[1]), np.float32) @ across.T
    return 0.8 * noise


def _skull(face: Anatomy, rng: np.random.Generator) -> Array:
    """1 in the middle of the head, 0 on its outline, which narrows towards the chin."""
    down = np.where(Y > -10, (Y + 10) / (face.chin_y + 10), (-10 - Y) / 108)
    half_width = face.half_width * (1 - rng.uniform(0.03, 0.15) * (Y.clip(0) / face.chin_y) ** 2)
    skull: Array = 1 - np.abs(X / half_width) ** 2.3 - down ** rng.uniform(2.7, 3.3)
    return skull


def _relief(face: Anatomy, rng: np.random.Generator) -> Array:
    """What stands out from the skull or sinks into it."""
    along = np.interp(Y, [face.eye_y - 14, face.eye_y, face.nose_y - 1, face.nose_y + 3], [0, 0.15, 1, 1])
    under = np.exp(-0.5 * ((Y - face.nose_y).clip(0) / 6) ** 2)
    ridge = np.exp(-0.5 * (X / (face.nose_half_width * (0.4 + 0.16 * along))) ** 2)
    relief: Array = (face.nose_height * along * under * ridge).astype(np.float32)
    for height, x, y, width, length in (
        (6, face.nose_half_width - 2, face.nose_y + 4, 4, 4.5),  # wings of the nose
        (-8, face.eye_x - 4, face.eye_y, 14, 10),  # sockets
        (4, face.eye_x, face.eye_y, 9, 6),  # eyeballs
        (2.5, face.eye_x - 4, face.brow_y, 17, 6),
        (5, rng.normal(42, 3), rng.normal(6, 4), 15, 15),  # cheeks
        (5, 0, face.mouth_y - 3, 21, 13),
        (2.2, 0, face.mouth_y - 0.6 * face.lip, 0.55 * face.mouth_half_width, 3),
        (2.8, 0, face.mouth_y + 0.7 * face.lip, 0.5 * face.mouth_half_width, 3.2),
        (9, 0, face.chin_y - 17, rng.normal(17, 2), 10),
    ):
        relief += height * rng.normal(1, 0.2) * _bump(x, y, width, length)
    relief += 0.55 * _mottle(rng, 17)
    return relief


def _skin(face: Anatomy, skull: Array, rng: np.random.Generator) -> Array:
    tone, hair = rng.uniform(0.5, 0.8), rng.uniform(0.08, 0.28)
    grain = _mottle(rng, 3.5)
    skin: Array = tone * (1 + 0.03 * _mottle(rng, 12) + 0.018 * grain)
    skin *= 1 - rng.uniform(0.1, 0.25) * _bump(face.eye_x - 3, face.eye_y, 14, 8)
    skin *= 1 - 0.7 * _bump(0.55 * face.nose_half_width, face.nose_y + 8, 3.2, 1.7)  # nostrils
    skin = _mouth(_eyes(skin, face, rng), face, rng)
    strands = hair * (1 + 0.2 * grain)
    skin = _paint(skin, strands, _brows(face, rng))
    hairline = rng.normal(-80, 4) + rng.uniform(0.003, 0.008) * (X - rng.normal(0, 3)) ** 2
    return _paint(skin, strands, _step(np.maximum(hairline - Y, -Y / 4 - 60 * skull) + grain, 6))


def _eyes(skin: Array, face: Anatomy, rng: np.random.Generator) -> Array:
    across = np.abs(X) - face.eye_x
    down = Y - face.eye_y + rng.normal(0.04, 0.05) * across
    opening = face.eye_opening * (1 - (across / face.eye_half_width) ** 2)
    radius = np.sqrt(across**2 + (Y - face.eye_y) ** 2)
    eyeball = 0.72 - rng.uniform(0.35, 0.55) * _step(5.8 - radius) - 0.14 * _step(2.4 - radius)
    skin = _paint(skin, eyeball, _step(opening - np.abs(down)))
    lashes = _step(1.1 - np.abs(down + opening)) * _step(opening + 1)
    return _paint(skin, 0.08, 0.85 * lashes)


def _brows(face: Anatomy, rng: np.random.Generator) -> Array:
    across = (np.abs(X) - face.eye_x - 2) / rng.normal(21, 1.2)
    arch = face.brow_y + rng.uniform(2, 5.5) * across**2 + rng.normal(0, 1) * across
    thickness = rng.uniform(2.2, 4) * (1 - 0.3 * across - across**4)
    return rng.uniform(0.65, 0.95) * _step(thickness - np.abs(Y - arch), 3)


def _mouth(skin: Array, face: Anatomy, rng: np.random.Generator) -> Array:
    taper = 1 - (X / face.mouth_half_width) ** 2
    down = Y - face.mouth_y - rng.normal(1, 1) * taper
    bow = 0.9 - 0.25 * np.exp(-np.minimum((X / 4) ** 2, 20))
    lips = _step(face.lip * taper * np.where(down < 0, bow, 1.15) - np.abs(down), 3)
    parting = _step(1 - np.abs(down)) * _step(taper + 0.1, 0.2)
    mouth: Array = skin * (1 - rng.uniform(0.18, 0.35) * lips) * (1 - 0.6 * parting)
    return mouth
