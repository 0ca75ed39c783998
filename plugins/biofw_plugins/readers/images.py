"""Image files through Pillow and tifffile: at full depth, upright, and never through another program."""

import warnings
from collections.abc import Callable
from functools import cache
from io import BytesIO
from typing import IO

import imagecodecs
import numpy as np
from PIL import ExifTags, Image, ImageFile, UnidentifiedImageError

from biofw import Array, InputError, check_limit
from biofw_plugins.readers.limits import MAX_PIXELS
from biofw_plugins.readers.netpbm import has_only_crlf

_COMMON_FORMATS = ("JPEG", "PNG", "BMP", "GIF")  # registered without importing every other plugin
# EPS runs Ghostscript and IPTC may wrap an EPS; icons are decoded before their size is known; the rest
# are formats that Pillow only identifies.
_REFUSED_FORMATS = {"EPS", "IPTC", "ICO", "CUR", "ICNS", "WMF", "BUFR", "GRIB", "HDF5", "MPEG"}
_PLAIN_MODES = {"L", "LA", "RGB", "RGBA", "RGBX", "F", "I", "I;16", "I;16B", "I;16L", "I;16N"}
_UPRIGHT: dict[int, Callable[[Array], Array]] = {
    2: lambda pixels: pixels[:, ::-1],
    3: lambda pixels: pixels[::-1, ::-1],
    4: lambda pixels: pixels[::-1],
    5: lambda pixels: pixels.swapaxes(0, 1),
    6: lambda pixels: np.rot90(pixels, -1),
    7: lambda pixels: pixels[::-1, ::-1].swapaxes(0, 1),
    8: lambda pixels: np.rot90(pixels),
}
_WHITE = {"u1": 255, "u2": 65535}
_TIFF_SIGNATURES = (b"II*\0", b"II+\0", b"MM\0*", b"MM\0+")
_LOW_BYTE_LAYOUTS = {"RGB;16B": "RGB;16L", "RGBA;16B": "RGBA;16L", "LA;16B": "RGBA"}

warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)  # MAX_PIXELS is the limit here


def open_image(file: IO[bytes]) -> ImageFile.ImageFile:
    """Reads the header alone."""
    try:
        try:
            return Image.open(file, formats=_COMMON_FORMATS)
        except UnidentifiedImageError:
            return Image.open(file, formats=_other_formats())
    except Image.DecompressionBombError as error:
        raise InputError(f"it has more pixels than the limit, which is {MAX_PIXELS:,}") from error


@cache
def _other_formats() -> list[str]:
    Image.init()
    return [name for name in Image.ID if name not in _REFUSED_FORMATS and name not in _COMMON_FORMATS]


def decode_image(data: bytes) -> tuple[Array, int | None]:
    """The stored values, as (height, width) or (height, width, bands), and white's value if there is one."""
    if data.startswith(_TIFF_SIGNATURES):
        from biofw_plugins.readers.tiff import decode_deep_tiff

        if stored := decode_deep_tiff(data):
            return _upright(stored.pixels, stored.orientation), stored.white
    file = BytesIO(data)
    try:
        image = open_image(file)
    except UnidentifiedImageError as error:
        raise InputError(_why_unidentified(data)) from error
    check_limit(image.width * image.height, MAX_PIXELS, "pixels")
    _check_soundness(image, data)
    layout = str(image.tile[0].args) if image.format == "PNG" else ""  # such as "RGB;16B"
    header_end = file.tell()
    pixels = _jpeg_pixels(image, data) if (is_jpeg := image.format in ("JPEG", "MPO")) else _pixels(image)
    if is_jpeg and _jpeg_ends_early(data, header_end, pixels):
        raise InputError("it is cut short: its compressed pixels end before the picture does")
    if layout in _LOW_BYTE_LAYOUTS:
        pixels = _with_low_bytes(pixels, data, layout)
    orientation = image.getexif().get(ExifTags.Base.Orientation, 1)  # Pillow has turned a TIFF, and says 1
    return _upright(pixels, orientation), _WHITE.get(pixels.dtype.str[1:])


def _upright(pixels: Array, orientation: int) -> Array:
    return _UPRIGHT[orientation](pixels) if orientation in _UPRIGHT else pixels


def _why_unidentified(data: bytes) -> str:
    if data[4:8] == b"ftyp" and data[8:11] in (b"hei", b"hev", b"mif"):
        return "it is a HEIC photograph, which Pillow does not read; save it as JPEG or PNG"
    if data.startswith((b"%!PS", b"\xc5\xd0\xd3\xc6")):
        return "it is PostScript, which is a program and is never run; save it as PNG"
    if data.startswith(b"version https://git-lfs"):
        return "it is a Git LFS pointer; `git lfs pull` fetches the file itself"
    return "it is not an image, array or scan in a known format, or its header is damaged"


def _check_soundness(image: ImageFile.ImageFile, data: bytes) -> None:
    """Refuses the files that Pillow would turn into a wrong picture without a word."""
    if image.format == "PNG":
        open_image(BytesIO(data)).verify()  # decoding alone skips the pixels' checksums
    if image.format == "BMP" and 0 < int.from_bytes(data[2:6], "little") < len(data) and has_only_crlf(data):
        raise InputError("it is longer than its header states: line-end conversion probably damaged it")


def _jpeg_ends_early(data: bytes, header_end: int, pixels: Array) -> bool:
    """libjpeg accepts a cut file that was padded or closed, and paints what is missing mid-grey.

    A picture that really ends in that grey is told apart by further bytes, which leave it as it is.
    """
    end = data.find(b"\xff\xd9", header_end)
    if end < 0 or pixels.item(-1) != 128:
        return end < 0
    longer = data[:end] + bytes(range(255)) + data[end:]
    return not np.array_equal(pixels, _jpeg_pixels(open_image(BytesIO(longer)), longer))


def _jpeg_pixels(image: Image.Image, data: bytes) -> Array:
    """The same library decodes them as in Pillow, but straight into an array, which saves two copies."""
    return np.asarray(imagecodecs.jpeg8_decode(data)) if image.mode in ("L", "RGB") else _pixels(image)


def _pixels(image: Image.Image) -> Array:
    lenient = ImageFile.LOAD_TRUNCATED_IMAGES  # training scripts often switch this on for the whole process
    ImageFile.LOAD_TRUNCATED_IMAGES = False
    try:
        image.load()
    finally:
        if lenient:
            ImageFile.LOAD_TRUNCATED_IMAGES = True
    if image.mode in _PLAIN_MODES:
        return np.asarray(image)
    return np.asarray(image.convert("RGBA" if image.has_transparency_data else "RGB"))


def _with_low_bytes(high: Array, data: bytes, layout: str) -> Array:
    """Pillow keeps the high byte of a 16-bit colour PNG. Told the other byte order, it keeps the low one."""
    grey = layout.startswith("LA")  # grey and alpha: read as RGBA, the low byte of grey is the second band
    image = open_image(BytesIO(data))
    image.tile = [tile._replace(args=_LOW_BYTE_LAYOUTS[layout]) for tile in image.tile]
    low = _pixels(image)
    whole: Array = high.astype(np.uint16) << 8 | (low[..., 1:2] if grey else low)
    return whole
