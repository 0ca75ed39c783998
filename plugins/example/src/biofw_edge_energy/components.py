"""The descriptor."""

import numpy as np

import biofw


@biofw.extractor(cache=True)
def edge_energy(image: biofw.Array, *, cell: int = 4) -> biofw.Array:
    """The strength of horizontal and vertical edges, cell by cell."""
    if not 1 <= cell <= min(image.shape):
        raise biofw.InputError(f"cell must be from 1 to {min(image.shape)}, but got {cell}.")
    rows, columns = image.shape[0] // cell, image.shape[1] // cell
    strength = np.abs(np.gradient(image))[:, : rows * cell, : columns * cell]
    return strength.reshape(2, rows, cell, columns, cell).mean(axis=(2, 4))
