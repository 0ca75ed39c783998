"""TIFF files of deep, signed or floating-point values, which Pillow would change or refuse."""

import logging
import math
from io import BytesIO
from typing import NamedTuple

import numpy as np
from tifffile import PHOTOMETRIC, SAMPLEFORMAT, TiffFile

from biofw import Array, InputError, check_limit
from biofw_plugins.readers.limits import MAX_PIXELS

_GREY_OR_RGB = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.RGB)

logging.getLogger("tifffile").addHandler(logging.NullHandler())  # or it prints a line for each odd tag


class Stored(NamedTuple):
    pixels: Array
    white: int | None
    orientation: int
    """As EXIF numbers it, where 1 is upright."""


def decode_deep_tiff(data: bytes) -> Stored | None:
    """Return the first picture, or None to leave it to Pillow, which converts palettes, CMYK and the like."""
    with TiffFile(BytesIO(data)) as file:
        page = file.pages.first
        if page.is_reduced:
            raise InputError("its first picture is only a preview, as in a camera's raw file; save it as PNG")
        is_unsigned = page.sampleformat == SAMPLEFORMAT.UINT
        if page.photometric not in _GREY_OR_RGB or (is_unsigned and np.max(page.bitspersample) <= 8):
            return None
        check_limit(page.imagewidth * page.imagelength, MAX_PIXELS, "pixels")
        check_limit(max(page.size, math.prod(page.chunks)), 4 * MAX_PIXELS, "values")
        pieces = zip(page.dataoffsets, page.databytecounts, strict=False)
        whole = sum(0 < size <= len(data) - start for start, size in pieces)
        if not page.is_contiguous and whole < math.prod(page.chunked):  # tifffile would fill in zeros
            raise InputError("it is cut short: its pixels end before the picture does")
        # The axes are planes, depth, height, width and interleaved bands.
        pixels = np.concatenate(page.asarray(squeeze=False, maxworkers=1)[:, 0], axis=-1)
        largest = 2**page.bitspersample - 1
        if is_unsigned and page.tags.valueof("PhotometricInterpretation") == PHOTOMETRIC.MINISWHITE:
            pixels = largest - pixels
        return Stored(
            pixels[..., 0] if pixels.shape[2] == 1 else pixels,
            largest if is_unsigned and page.bitspersample <= 16 else None,
            page.tags.valueof("Orientation", 1),
        )
