from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np
from msgspec import Meta
from numpy.lib.stride_tricks import sliding_window_view

import biofw
from biofw_plugins.filters import gradients

HYSTERESIS = 0.2


@dataclass(frozen=True)
class Hog:
    """Histograms of oriented gradients.

    Each pixel votes, with its gradient's size, for one unsigned orientation in its cell. Overlapping blocks
    of cells are normalised by L2-Hys, giving (blocks, block * block * orientations). Gain and offset do not
    matter. The values are those of `skimage.feature.hog`. Dalal and Triggs, "Histograms of oriented gradients
    for human detection", 2005.

    cell: a cell's side, in pixels. Rows and columns beyond the last whole cell are left out.
    block: a block's side, in cells.
    orientations: the number of bins from 0 to 180 degrees.
    """

    cell: Annotated[int, Meta(ge=1)] = 8
    block: Annotated[int, Meta(ge=1)] = 2
    orientations: Annotated[int, Meta(ge=1, le=180)] = 9

    cache: ClassVar[bool] = True

    def extract(self, image: biofw.Array) -> biofw.Array:
        windows = sliding_window_view(self._cells(image), (self.block, self.block, self.orientations))
        blocks = windows.reshape(-1, self.block**2 * self.orientations)
        return _unit(np.minimum(_unit(blocks), HYSTERESIS)).astype(np.float32)

    def _cells(self, image: biofw.Array) -> biofw.Array:
        """(rows, columns, orientations)."""
        down, across = gradients(image)
        down[[0, -1]] = across[:, [0, -1]] = 0
        rows, columns = (size // self.cell for size in image.shape)
        if min(rows, columns) < self.block:
            side = self.cell * self.block
            raise biofw.InputError(f"An image of shape {image.shape} cannot hold a block of {side} pixels.")
        down, across = (
            part[: rows * self.cell, : columns * self.cell].astype(float) for part in (down, across)
        )
        turns = np.floor(np.arctan2(down, across) / np.pi * self.orientations).astype(np.intp)
        row, column = (np.arange(size) // self.cell for size in down.shape)
        bins = (row[:, None] * columns + column) * self.orientations + turns % self.orientations
        sizes = np.sqrt(down * down + across * across)
        votes = np.bincount(bins.ravel(), sizes.ravel(), rows * columns * self.orientations)
        return votes.reshape(rows, columns, -1)


def _unit(blocks: biofw.Array) -> biofw.Array:
    norms = np.linalg.norm(blocks, axis=1, keepdims=True)
    return np.asarray(blocks / np.where(norms > 0, norms, 1))
