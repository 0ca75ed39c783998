import os
import subprocess
import sys
from io import BytesIO

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageFile, ImageOps

from biofw import InputError
from biofw.components.boundaries import Channel
from biofw.data.conform import conform
from biofw_plugins.readers.images import decode_image
from tests.sample_files import RANGE, abs_scan, decoded, encoded, is_sample, npy, png, read

GREY = np.random.default_rng(0).integers(0, 256, (48, 40), np.uint8)
COLOUR = np.random.default_rng(1).integers(0, 256, (48, 40, 3), np.uint8)
DEEP = np.array([[256, 1000, 65535], [1, 0, 4097]], np.uint16)
DEEP_COLOUR = np.dstack([DEEP, DEEP[::-1], DEEP[:, ::-1]])
LUMA = [0.299, 0.587, 0.114]


def pgm(pixels, largest=255, magic=b"P5"):
    raster = pixels.astype("u1" if largest < 256 else ">u2").tobytes()
    return b"%b\n# made here\n%d %d\n%d\n%b" % (magic, pixels.shape[1], pixels.shape[0], largest, raster)


def tiff(pixels, **options):
    file = BytesIO()
    tifffile.imwrite(file, pixels, **options)
    return file.getvalue()


def deep_png(pixels, colour_type):
    return png(3, 2, 16, colour_type, [row.astype(">u2").tobytes() for row in pixels])


@pytest.mark.parametrize(
    "data",
    [
        encoded(DEEP, "PNG"),
        encoded(DEEP, "TIFF", compression="tiff_lzw"),
        encoded(DEEP, "JPEG2000"),
        tiff(DEEP, byteorder=">"),
        tiff(~DEEP, photometric="miniswhite"),
        pgm(DEEP, 65535),
        deep_png(np.dstack([DEEP, DEEP[::-1]]), colour_type=4),
    ],
    ids=range(7),
)
def test_sixteen_bits_are_scaled_but_not_rounded(data):
    image = decoded(data)
    assert image.dtype == np.float32
    assert image.flags.c_contiguous
    assert_array_equal(image, DEEP * (255 / 65536))
    assert_array_equal(decoded(data, Channel(kind="range", hole=None)), DEEP)


@pytest.mark.parametrize(
    "data",
    [
        tiff(DEEP.astype(np.float32)),
        tiff(DEEP.astype(np.int32)),
        encoded(DEEP.astype(np.float32), "PPM"),
        npy(np.asfortranarray(DEEP.astype(">u2"))),
    ],
    ids=range(4),
)
def test_files_with_no_full_scale_keep_their_values(data):
    assert_array_equal(decoded(data), DEEP)


@pytest.mark.parametrize(
    "options", [{}, {"byteorder": ">"}, {"compression": "lzw", "predictor": True}], ids=str
)
@pytest.mark.parametrize("dtype", ["int8", "int16", "int32", "uint32", "float16", "float32", "float64"])
def test_a_tiff_keeps_its_type_and_its_extreme_values(dtype, options):
    limits = np.finfo(dtype) if dtype.startswith("float") else np.iinfo(dtype)
    stored = np.array([[limits.min, 0, 1], [limits.max, 100, 7]], dtype)
    pixels, white = decode_image(tiff(stored, **options))
    assert_array_equal(pixels, stored, strict=True)
    assert white is None


def test_a_tiff_of_twelve_bits_has_its_own_white():
    data = tiff(np.array([[0xABCD, 0xEF00]], ">u2"), byteorder=">")
    bits = b"\1\2\0\3\0\0\0\1\0"  # the tag BitsPerSample, up to its value
    pixels, white = decode_image(data.replace(bits + b"\x10", bits + b"\x0c"))
    assert (pixels.tolist(), white) == ([[0xABC, 0xDEF]], 4095)


@pytest.mark.parametrize("compression", ["tiff_lzw", "jpeg", "packbits", "tiff_adobe_deflate"])
def test_a_compressed_tiff_is_read(compression):
    options = {"quality": 100} if compression == "jpeg" else {}
    data = encoded(np.dstack([GREY] * 3), "TIFF", compression=compression, **options)
    assert_allclose(decoded(data), GREY, atol=2 if options else 0)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_deep_tiff_is_turned_like_any_other(orientation):
    tags = [(0x0112, "H", 1, orientation, True)]
    assert_array_equal(decode_image(tiff(GREY * 1.0, extratags=tags))[0], decoded(tiff(GREY, extratags=tags)))


def test_an_eight_bit_picture_saved_with_sixteen_is_the_same_picture():
    levels = np.arange(256, dtype=np.uint16).reshape(16, 16)
    assert_array_equal(decoded(encoded(levels * 257, "PNG")), levels)
    deep = tiff(COLOUR.astype(np.uint16) * 257, photometric="rgb")
    assert_array_equal(decoded(deep), decoded(encoded(COLOUR, "PNG")))


def test_pillow_does_not_warn_of_a_size_that_biofw_refuses(tmp_path):
    (tmp_path / "big.png").write_bytes(png(12_000, 12_000, 8, 0, [b""]))
    code = "from biofw_plugins.readers.images import decode_image; decode_image(open('big.png', 'rb').read())"
    run = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True, check=False
    )
    assert "the limit is" in run.stderr
    assert "Warning" not in run.stderr


@pytest.mark.parametrize(
    "data",
    [
        deep_png(DEEP_COLOUR, colour_type=2),
        deep_png(np.dstack([DEEP_COLOUR, DEEP]), colour_type=6),
        tiff(DEEP_COLOUR, photometric="rgb"),
        tiff(DEEP_COLOUR, photometric="rgb", byteorder=">"),
        tiff(DEEP_COLOUR, photometric="rgb", compression="zlib", byteorder=">"),
        tiff(DEEP_COLOUR, photometric="rgb", compression="zlib", predictor=True),
        tiff(DEEP_COLOUR, photometric="rgb", compression="lzw"),
        tiff(DEEP_COLOUR.transpose(2, 0, 1), photometric="rgb", planarconfig="separate"),
        pgm(DEEP_COLOUR, 65535, b"P6"),
    ],
    ids=range(9),
)
def test_sixteen_bit_colour_keeps_its_low_bytes(data):
    assert_allclose(decoded(data), DEEP_COLOUR @ LUMA * (255 / 65536), atol=1e-4)


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (pgm(np.array([[1000, 4095]]), 4095), [[1000, 4095]]),
        (pgm(np.array([[7, 15]]), 15), [[7, 15]]),
        (pgm(np.array([[10, 32]])), [[10, 32]]),
        (b"P2\r\n# depth\r\n2 1\r\n4095\r\n1000 # first\r\n 4095\r\n", [[1000, 4095]]),
        (b"P3 1 1 1023 1000 1000 1000", [[1000]]),
        (b"P1 2 1 0 1", [[255, 0]]),
        (b"P5\r\n2 1\r\n255\r\nab", [[97, 98]]),
        (pgm(GREY) + b"\n", GREY),
        (pgm(GREY) + pgm(GREY[::-1]), GREY),
    ],
    ids=range(9),
)
def test_netpbm_depths_are_the_stored_ones(data, expected):
    assert_array_equal(decoded(data, Channel(kind="range", hole=None)), expected)


@pytest.mark.parametrize("white", [15, 255, 1020, 4095, 65535])
def test_netpbm_images_run_up_to_their_stated_white(white):
    image = decoded(pgm(np.array([[0, white // 3, white]]), white))
    assert_allclose(image, [[0, 85, 255]], rtol=3e-4)
    assert image.max() <= 255


@pytest.mark.parametrize(
    "data",
    [
        pgm(GREY).replace(b"\n", b"\r\n"),
        pgm(GREY).replace(b"\n", b"\r"),
        pgm(np.array([[13, 10, 5, 6]])).replace(b"\r\n", b"\n"),
        pgm(np.array([[1, 2, 3, 4]])).replace(b"\2", b"\r\n"),
        pgm(np.array([[10, 7, 32]])).replace(b"\n", b"\r\n"),
        pgm(COLOUR, magic=b"P6").replace(b"\n", b"\r\n"),
        encoded(COLOUR, "BMP").replace(b"\n", b"\r\n"),
    ],
    ids=range(7),
)
def test_line_end_conversion_is_named(data):
    with pytest.raises(InputError, match=r"sample\.bin.*line-end conversion"):
        decoded(data)


@pytest.mark.parametrize(
    ("mode", "form"),
    [
        *[(mode, "PNG") for mode in ("L", "LA", "P", "RGB", "RGBA")],
        *[(mode, "TIFF") for mode in ("L", "PA", "CMYK", "RGBA")],
        *[("L", form) for form in ("GIF", "BMP", "TGA", "PCX", "SGI", "PPM")],
        *[("RGB", form) for form in ("BMP", "WEBP", "QOI", "PPM", "TGA")],
    ],
)
def test_every_way_to_store_a_grey_picture_gives_it_back_whatever_the_name(tmp_path, mode, form):
    for name in ("face.JPG", "subject01.happy"):
        (tmp_path / name).write_bytes(encoded(Image.fromarray(GREY).convert(mode), form, lossless=True))
        assert is_sample(tmp_path / name)
        assert_array_equal(read(tmp_path / name), GREY)


def test_a_palette_is_looked_up_and_transparency_ignored():
    picture = Image.fromarray(COLOUR).quantize(16)
    expected = np.asarray(picture.convert("RGB")) @ LUMA
    assert_allclose(decoded(encoded(picture, "PNG", transparency=bytes(range(16)))), expected, atol=1e-4)


def test_a_cmyk_jpeg_is_not_a_negative():
    assert_allclose(
        decoded(encoded(Image.fromarray(GREY).convert("CMYK"), "JPEG", quality=100)), GREY, atol=3
    )


@pytest.mark.parametrize("form", ["JPEG", "PNG", "TIFF", "WEBP"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_pictures_come_upright(form, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    data = encoded(GREY, form, exif=exif, lossless=True)
    upright = ImageOps.exif_transpose(Image.open(BytesIO(data))).convert("L")
    assert upright.size == ((40, 48) if orientation < 5 else (48, 40))
    assert_array_equal(decoded(data), upright)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "form", ["JPEG", "PNG", "PPM", "BMP", "GIF", "TIFF", "WEBP", "JPEG2000", "TGA", "QOI"]
)
@pytest.mark.parametrize("kept", [0.003, 0.5, 0.97])
def test_a_truncated_file_is_named_even_when_pillow_was_told_to_forgive(form, kept, monkeypatch):
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)
    data = encoded(COLOUR, form)
    with pytest.raises(InputError, match=r"sample\.bin"):
        decoded(data[: int(len(data) * kept)])
    assert ImageFile.LOAD_TRUNCATED_IMAGES


@pytest.mark.parametrize("pixels", [GREY, COLOUR], ids=["grey", "colour"])
@pytest.mark.parametrize("padding", [b"\xff\xd9", bytes(9999)], ids=["closed", "zeros"])
def test_a_cut_jpeg_is_named_even_when_padded(pixels, padding):
    data = encoded(pixels, "JPEG", quality=95)
    with pytest.raises(InputError, match="cut short"):
        decoded(data[: len(data) * 2 // 3] + padding)


@pytest.mark.parametrize("progressive", [False, True])
def test_a_grey_jpeg_with_a_trailer_is_whole(progressive):
    data = encoded(np.full((40, 40, 3), 128, np.uint8), "JPEG", progressive=progressive)
    assert_array_equal(decoded(data + b"a phone's video \xff\xda"), 128)


def test_a_changed_byte_in_a_png_is_caught():
    data = bytearray(encoded(GREY, "PNG", compress_level=0))
    data[-30] ^= 1
    with pytest.raises(InputError, match="damaged"):
        decoded(bytes(data))


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b"<html>Not found</html>", "not an image"),
        (b"\0\0\0\x18ftypheic\0\0\0\0", "HEIC"),
        (b"version https://git-lfs.github.com/spec/v1\n", "LFS"),
        (b"P2 2 2 255 1 2 3", "3 values"),
        (pgm(np.array([[5000]]), 4095), "0 to 4095"),
        (npy(np.array([{}])), "pickled"),
        (npy(GREY)[:-1], "cut short"),
        (tiff(GREY, subfiletype=1), "preview"),
        (tiff(DEEP)[:-1], "cut short"),
        (tiff(GREY / 2, compression="lzw", rowsperstrip=8)[:-9], "cut short"),
        (tiff(GREY / 2, tile=(16, 16))[:-2048], "cut short"),
        (abs_scan(np.ones((2, 2))), "`range` channel"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_cause_is_named(data, cause):
    with pytest.raises(InputError, match=rf"sample\.png.*{cause}"):
        decoded(data, name="sample.png")


def test_postscript_is_never_run(monkeypatch):
    started = []
    monkeypatch.setattr(subprocess, "Popen", lambda *arguments, **_: started.append(arguments))
    with pytest.raises(InputError, match="PostScript"):
        decoded(encoded(GREY, "EPS"), name="sample.png")
    assert not started


def test_only_regular_files_are_opened(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for name, cause in [("absent.png", "no such file"), (".", "folder"), ("pipe", "regular file")]:
        with pytest.raises(InputError, match=cause):
            read(tmp_path / name)
    assert not is_sample(tmp_path / "pipe")


@pytest.mark.parametrize(
    ("name", "data", "expected"),
    [
        (".DS_Store", b"\0\0\0\1Bud1" + bytes(100), False),
        ("Thumbs.db", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600), False),
        ("README", b"# Faces\n\nv1 of the set\n", False),
        ("notes.md", b"BMI of each subject\n", False),
        ("list.log", b"P1 was absent\n", False),
        ("empty", b"", False),
        ("empty.jpg", b"", True),
        ("cut", encoded(GREY, "PNG")[:12], True),
        ("scan", abs_scan(np.ones((2, 2))), True),
        ("licensed-mesh.obj", b"# terms\n" * 2000 + b"v 0 0 0\n", True),
        ("mesh", b"# scanner\nmtllib a.mtl\nv 0 0 0\n", True),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_damaged_samples_are_samples_and_clutter_is_not(tmp_path, name, data, expected):
    (tmp_path / name).write_bytes(data)
    assert is_sample(str(tmp_path / name)) == expected


def test_arrays_in_memory_give_what_their_files_give():
    expected = decoded(encoded(COLOUR, "PNG"))
    assert_allclose(expected, COLOUR @ LUMA, atol=1e-4)
    for array in (COLOUR, np.dstack([COLOUR, GREY])):
        assert_array_equal(conform(array, Channel()).array, expected)
    for array in (COLOUR.astype(float), COLOUR.transpose(2, 0, 1)):
        assert conform(array, Channel()).array is array
        assert_array_equal(conform(array, Channel(kind="image")).array, expected)


def test_vectors_and_embeddings_pass_as_they_are():
    vector = np.arange(5)
    assert conform(vector, Channel()).array is vector
    assert conform(COLOUR, Channel(kind="array")).array is COLOUR


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        ([["a"]], "real numbers"),
        ([[1j]], "real numbers"),
        ([[None]], "real numbers"),
        ([[1, np.nan]], "NaN"),
        ([1, np.inf], "NaN"),
        ([[1e300]], "infinite"),
        (np.ones((0, 3)), "shape"),
        (np.ones((5, 6, 7)), "shape"),
    ],
)
def test_unusable_arrays_are_refused(array, cause):
    with pytest.raises(InputError, match=cause):
        conform(np.asarray(array), Channel(kind="image"))


def test_holes_become_nan_and_larger_becomes_nearer():
    data = encoded(np.array([[1000, 0], [65535, 900]], np.uint16), "PNG")
    assert_array_equal(decoded(data, RANGE), [[1000, np.nan], [65535, 900]])
    assert_array_equal(
        decoded(data, Channel(kind="range", hole=65535, nearer="smaller")), [[-1000, 0], [np.nan, -900]]
    )
    metres = np.array([[0.5, 0, np.inf]])
    assert_array_equal(conform(metres, RANGE).array, [[0.5, np.nan, np.nan]])
    assert_array_equal(conform(metres, Channel(kind="range", hole=None)).array, [[0.5, 0, np.nan]])


def test_a_false_colour_depth_map_is_refused():
    assert_array_equal(conform(np.dstack([GREY | 1] * 3), RANGE).array, GREY | 1)
    with pytest.raises(InputError, match="colour"):
        conform(COLOUR, RANGE)


@pytest.mark.parametrize(("maxval", "step"), [(65535, 1), (65535, 100), (4095, 3), (100, 1)])
def test_a_ramp_stays_exactly_even_at_any_depth(tmp_path, maxval, step):
    ramp = (step * np.arange(1, 91)).astype(">u2" if maxval > 255 else "u1")
    (tmp_path / "ramp").write_bytes(b"P5 90 1 %d\n" % maxval + ramp.tobytes())
    assert len(set(np.diff(read(tmp_path / "ramp")[0]))) == 1
