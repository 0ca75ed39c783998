"""Turns what a reader returned, or an array in memory, into what a system's first step gets."""

from collections.abc import Mapping
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from biofw.arrays import Array
from biofw.components.boundaries import Channel, Picture, RangeImage, Reading, bands_of
from biofw.errors import AcquisitionError, InputError


class Scale(IntEnum):
    """How much is known of the scale of a sample's grey levels."""

    NONE = 0
    """It has none: it is a vector, a range image, or an array of several planes."""
    KNOWN = 1
    """It has 8 bits, or white was declared."""
    OF_THE_FILE = 2
    """White is the largest value that its file can hold, though a camera may use fewer bits."""
    UNKNOWN = 3
    """It kept its stored values."""


class Sample(NamedTuple):
    """One sample of one channel, ready for the first step."""

    array: Array
    scale: Scale = Scale.NONE
    facts: Mapping[str, str] = {}
    """What its reader said of it."""
    picture: Picture | None = None
    """The stored pixels, if it is a picture. `array` is then its grey."""

    def first_value(self, colour: bool) -> Array:
        """Return what a chain's first step gets: in colour if that is asked for, and it is a picture."""
        return self.picture.rgb() if colour and self.picture else self.array


def conform(reading: Reading, channel: Channel) -> Sample:
    """Return a picture as grey float32, a range image as float32 with NaN holes, and all else as it is.

    Raise `InputError` for what is no sample, and `AcquisitionError` for a vector of zeros.
    """
    array = np.asarray(reading[0] if isinstance(reading, Picture | RangeImage) else reading)
    if array.dtype.kind not in "buif":
        raise InputError(f"The sample must hold real numbers, not {array.dtype.name} values.")
    if array.ndim == 0:
        raise InputError(f"The sample must be an image or a vector, and its shape is {array.shape}.")
    if isinstance(reading, RangeImage):
        if channel.kind != "range":
            raise InputError("it is a range scan with no picture; list it in the `range` channel")
        return Sample(_depth(array, None, "larger"))
    if array.ndim > 1 and channel.kind == "range":
        return Sample(_depth(array, channel.hole, channel.nearer))
    if array.ndim > 1 and channel.kind != "array":
        if isinstance(reading, Picture):
            return _picture(array, reading.white, channel.white)
        if _is_picture(array, channel):
            return _picture(array, 255 if array.dtype == np.uint8 else None, channel.white)
    if array.ndim == 1 and array.size > 1 and not array.any():
        raise AcquisitionError("Its vector is all zeros, which marks a sample that could not be used.")
    could_be_grey = array.ndim == 2 and array.size > 0 and channel.kind != "array"
    native = array if array.dtype.isnative else array.astype(array.dtype.newbyteorder("="))
    return Sample(_finite(native), Scale.UNKNOWN if could_be_grey else Scale.NONE)


def _is_picture(array: Array, channel: Channel) -> bool:
    """An array is a picture if it is declared to be, or is in `image` and stored as only pictures are."""
    is_shaped_so = array.ndim == 2 or array.shape[2:] in ((1,), (3,), (4,))
    if channel.kind == "image" or channel.white is not None:
        return channel.kind == "image" or is_shaped_so or (array.ndim == 3 and len(array) in (1, 3))
    is_stored_so = array.dtype.kind == "u" and array.itemsize <= (2 if array.ndim == 2 else 1)
    return channel.name == "image" and is_shaped_so and is_stored_so


def _picture(pixels: Array, white: float | None, declared: float | None) -> Sample:
    scale = Scale.UNKNOWN if white is None else Scale.KNOWN if white <= 255 else Scale.OF_THE_FILE
    if declared is not None and scale != Scale.KNOWN:
        white, scale = declared, Scale.KNOWN
        if (brightest := max(band.max() for band in bands_of(pixels))) > 1.5 * white:  # resampling overshoots
            raise InputError(f"It holds the value {brightest:g}, but white is declared to be {white:g}.")
    picture = Picture(pixels, white)
    if pixels.dtype.kind != "f":
        return Sample(picture.grey(), scale, picture=picture)
    with np.errstate(over="ignore", invalid="ignore"):
        return Sample(_finite(picture.grey()), scale, picture=picture)


def _finite(array: Array) -> Array:
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        raise InputError("The sample holds NaN or infinite values, which only a range image may, as holes.")
    return array


def _depth(array: Array, hole: float | None, nearer: str) -> Array:
    stored, *others = bands_of(array)
    if not all(np.array_equal(stored, band, equal_nan=True) for band in others):
        raise InputError("A range image holds one depth for each pixel, and this one is in colour.")
    with np.errstate(over="ignore", invalid="ignore"):
        depth = stored.astype(np.float32, order="C")
        holes = ~np.isfinite(depth)
        if hole is not None:
            holes |= stored == hole
    if nearer == "smaller":
        np.negative(depth, out=depth)
    depth[holes] = np.nan
    return depth
