"""Whatever happens to a file, a reader gives a usable result or an InputError that names the file."""

import gzip
from io import BytesIO

import numpy as np
import pytest
from hypothesis import given, strategies as st

from biofw import InputError
from biofw.components.boundaries import Channel
from tests.sample_files import abs_scan, encoded, grid_mesh, is_sample, npy, ply, read, read_stack

pytestmark = pytest.mark.filterwarnings("ignore")

GREY = np.random.default_rng(0).integers(0, 256, (4, 5), np.uint8)
MESH = grid_mesh(GREY[:3, :3] / 50)
VARIABLES = {"X": np.stack([GREY] * 3), "y": [1.0, 2.0, 3.0], "role": ["train", "probe", "probe"]}


def written(save, **variables):
    file = BytesIO()
    save(file, **variables)
    return file.getvalue()


SAMPLES = {
    **{form: encoded(GREY, form) for form in ("PNG", "JPEG", "GIF", "BMP", "TIFF", "PPM", "WEBP")},
    "plain PGM": b"P2\n# c\n2 2\n4095\n1 20 300 4000\n",
    "deep TIFF": encoded(GREY.astype(np.uint16), "TIFF", compression="tiff_lzw"),
    "float TIFF": encoded(GREY.astype(np.float32), "TIFF"),
    "PFM": encoded(GREY.astype(np.float32), "PPM"),
    "npy": npy(GREY / 2),
    "abs": abs_scan(GREY / 2),
    "abs.gz": gzip.compress(abs_scan(GREY / 2), mtime=0),
    "binary PLY": ply(*MESH, grey=GREY[:3, :3]),
    "ASCII PLY": ply(*MESH, grey=GREY[:3, :3], binary=False),
    "OBJ": b"mtllib a.mtl\nv 0 0 0 1 1 1\nv 1 0 0 1 0 1\nv 1 1 2 0 1 1\nvt 0 1\nusemtl a\nf 1/1 2/1 3/1\n",
}
STACKS = {
    "npy": npy(VARIABLES["X"]),
    "npz": written(np.savez, **VARIABLES),
}
ODD_TEXT = [
    b"",
    b"\n",
    b"\r\n",
    b" ",
    b"-",
    b"0",
    b"nan",
    b"1e999",
    b"99999999999",
    b"\0",
    b"\xff\xff\xff\x7f",
]


@st.composite
def damaged(draw, data):
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.integers(0, len(data)))
        patch = draw(st.sampled_from(ODD_TEXT) | st.binary(max_size=4))
        removed = draw(st.sampled_from([len(patch), len(patch), 0, 1, len(data)]))
        data = data[:start] + patch + data[start + removed :]
    return data


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("damaged")


def result_or_none(reader, path, *arguments):
    try:
        return reader(path, *arguments)
    except InputError as error:
        message = str(error)
    assert str(path) in message
    return None


@pytest.mark.parametrize("form", SAMPLES)
@given(data=st.data(), kind=st.sampled_from(["image", "range"]))
def test_a_damaged_sample(folder, form, data, kind):
    path = folder / "sample"
    path.write_bytes(data.draw(damaged(SAMPLES[form])))
    if (array := result_or_none(read, path, Channel(kind=kind))) is not None:
        assert is_sample(path)
        assert array.size
        assert array.ndim == 1 or (array.ndim, array.dtype) == (2, np.float32)
        assert np.isfinite(array).all() or (kind == "range" and not np.isinf(array).any())


@pytest.mark.parametrize("form", STACKS)
@given(data=st.data())
def test_a_damaged_stack(folder, form, data):
    path = folder / "stack"
    path.write_bytes(data.draw(damaged(STACKS[form])))
    if (stack := result_or_none(read_stack, path)) is not None:
        arrays, table = stack
        assert arrays.ndim >= 2
        assert len(table.columns.get("subject", arrays)) == len(arrays)
