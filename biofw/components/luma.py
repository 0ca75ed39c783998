"""Turns colour into grey. It is imported on use, since it needs numba."""

import numpy as np

from biofw.arrays import Array
from biofw.jit import kernel


def luma(pixels: Array) -> Array:
    """Return (height, width, 3) pixels as grey float32, by the weights of BT.601."""
    flat = np.ascontiguousarray(pixels, np.uint8 if pixels.dtype == np.uint8 else np.float32).ravel()
    flat.flags.writeable = False  # so that the loop is compiled once for each type
    grey = np.empty(pixels.shape[:2], np.float32)
    _weigh(flat, grey.ravel())
    return grey


@kernel()
def _weigh(flat: Array, grey: Array) -> None:
    for at in range(len(grey)):
        red, green, blue = (
            np.float32(flat[3 * at]),
            np.float32(flat[3 * at + 1]),
            np.float32(flat[3 * at + 2]),
        )
        # This form is exact where the three bands are equal.
        grey[at] = green + (red - green) * np.float32(0.299) + (blue - green) * np.float32(0.114)
