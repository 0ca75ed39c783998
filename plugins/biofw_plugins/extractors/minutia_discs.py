import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np

import biofw
from biofw import Array

if TYPE_CHECKING:
    from matplotlib.axes import Axes

X, Y, DIRECTION, TYPE, SEEN, PLANES = range(6)
"""The columns of the features. The planes take all from `PLANES` on."""
DIRECTIONS = 8
FINENESS = 64
"""Positions and directions are stored as whole numbers, in this many parts of a pixel or a degree."""
MAX_MINUTIAE = 1000

# Chosen on FVC2002's DB1_B and DB2_B alone. Keep DB3_B and DB4_B out of any change to them.
_RADIUS, _REACH, _MARGIN = 70, 15, 15
_TURN = 1.0
"""In radians, how far a neighbour's direction may be from its plane's."""

_SPIRAL = np.arange(64)
_CELLS = _RADIUS * np.sqrt((_SPIRAL + 0.5) / 64) * np.exp(1j * np.pi * (3 - math.sqrt(5)) * _SPIRAL)
"""A sunflower's seeds fill a disc evenly with any count, here that of a word's bits."""
_SIDES = np.exp(2j * np.pi * np.arange(16) / 16)


@dataclass(frozen=True)
class MinutiaDiscs:
    """Describe each minutia by its neighbours, as bits, for `minutia_pairs`.

    It takes a row for each minutia, as the reader of ISO records gives them: x and y (downwards) in pixels at
    500 to the inch, the direction in degrees counter-clockwise, and optionally the type. A disc of 64 cells
    turns with each minutia. For each of eight directions, a cell's bit tells whether a neighbour lies near it
    and points about that way. One more bit tells whether the cell lies within the print at all. Neither a
    shift nor a rotation changes the bits. The idea is that of Cappelli, Ferrara and Maltoni, "Minutia
    Cylinder-Code", 2010.
    """

    suits: ClassVar = ("minutiae",)
    variable_length: ClassVar[bool] = True
    cache: ClassVar[bool] = True

    def extract(self, minutiae: Array) -> Array:
        if not minutiae.size:
            raise biofw.AcquisitionError("It has no minutiae.")
        minutiae = np.atleast_2d(minutiae).astype(np.float64)
        if minutiae.ndim != 2 or not 3 <= minutiae.shape[1] <= 5:
            raise biofw.InputError(f"It needs rows of x, y and direction, not the shape {minutiae.shape}.")
        biofw.check_limit(len(minutiae), MAX_MINUTIAE, "minutiae")
        # In one order, so that ties between minutiae are broken alike however a file lists them.
        minutiae = minutiae[np.lexsort(minutiae.T)]
        features = np.zeros((len(minutiae), PLANES + DIRECTIONS), np.int64)
        features[:, :TYPE] = np.rint(minutiae[:, :TYPE] * (FINENESS, -FINENESS, FINENESS))  # y goes upwards
        features[:, TYPE] = minutiae[:, TYPE] if minutiae.shape[1] > TYPE else 0
        _describe(minutiae[:, X] - 1j * minutiae[:, Y], np.radians(minutiae[:, DIRECTION]), features)
        return features

    @staticmethod
    def draw(axes: "Axes", features: Array) -> None:
        words = np.ascontiguousarray(features[:, PLANES:], "<i8")
        bits = np.unpackbits(words.view(np.uint8), axis=1, bitorder="little")
        axes.imshow(bits, cmap="gray_r", aspect="auto", interpolation="nearest")
        axes.set(xlabel="cell, direction by direction", ylabel="minutia")


@biofw.kernel()
def _describe(places: Array, angles: Array, features: Array) -> None:
    # The print is taken to be the polygon of 16 sides around its minutiae.
    edges = np.array([(places / side).real.max() + _MARGIN for side in _SIDES])
    for own in range(len(places)):
        cells = places[own] + _CELLS * np.exp(1j * angles[own])
        seen = 0
        for cell in range(len(cells)):
            is_inside = True
            for side in range(len(_SIDES)):
                is_inside &= (cells[cell] * _SIDES[side].conjugate()).real <= edges[side]
            seen |= int(is_inside) << cell
        features[own, SEEN] = seen
        for other in range(len(places)):
            if other == own or abs(places[other] - places[own]) > _RADIUS + _REACH:
                continue
            for cell in range(len(cells)):
                gap = (places[other] - cells[cell]) / _REACH
                room = 1 - gap.real**2 - gap.imag**2
                if room <= 0:
                    continue
                for plane in range(DIRECTIONS):
                    turn = angles[other] - angles[own] - 2 * np.pi * plane / DIRECTIONS
                    if (((turn + np.pi) % (2 * np.pi) - np.pi) / _TURN) ** 2 < room:
                        features[own, PLANES + plane] |= seen & 1 << cell
