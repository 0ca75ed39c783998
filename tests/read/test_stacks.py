import struct

import numpy as np
import pytest
import scipy.io
from numpy.testing import assert_array_equal

from biofw import InputError
from tests.sample_files import read_stack

IMAGES = np.random.default_rng(0).integers(0, 256, (6, 8, 8), np.uint8)
TALL = np.random.default_rng(1).integers(0, 256, (6, 9, 7), np.uint8)
LABELS = np.array([1, 1, 2, 2, 10, 10])
NAMES = ["007", "007", "7", "7", "Zoë", "Zoë"]


def by_columns(images):
    return np.array([image.ravel(order="F") for image in images])


def cells(items):
    array = np.empty((len(items), 1), object)
    for row, item in enumerate(items):
        array[row, 0] = item
    return array


@pytest.fixture
def saved(tmp_path):
    def save(form, variables):
        path = tmp_path / f"set.{form}"
        if form == "mat":
            scipy.io.savemat(path, variables, do_compression=True)
        else:
            np.savez_compressed(path, **variables)
        return path

    return save


@pytest.mark.parametrize(
    ("form", "variables", "options", "expected"),
    [
        ("mat", {"fea": by_columns(IMAGES), "gnd": LABELS[:, None] * 1.0}, {}, IMAGES),
        ("mat", {"X": by_columns(IMAGES).T, "Y": LABELS}, {}, IMAGES),
        ("mat", {"X": by_columns(TALL), "y": LABELS}, {"shape": (9, 7)}, TALL),
        ("mat", {"faces": TALL.transpose(1, 2, 0), "ids": LABELS, "height": 9}, {}, TALL),
        ("mat", {"faces": cells(TALL), "labels": LABELS}, {}, TALL),
        ("mat", {"X": IMAGES[:, :6].transpose(1, 2, 0), "y": LABELS}, {"axis": "last"}, IMAGES[:, :6]),
        ("npz", {"images": TALL, "labels": LABELS}, {}, TALL),
        ("npz", {"arr_0": TALL, "arr_1": LABELS}, {}, TALL),
        ("npz", {"images": TALL, "data": TALL.reshape(6, -1), "target": LABELS}, {}, TALL),
        ("npz", {"X": IMAGES.reshape(6, -1), "y": LABELS}, {}, IMAGES),
        ("npz", {"a": IMAGES, "b": TALL, "who": LABELS}, {"arrays": "b", "labels": "who"}, TALL),
        ("npz", {"X": IMAGES.reshape(6, -1) - 99.0, "y": LABELS}, {}, IMAGES.reshape(6, -1) - 99.0),
        ("npz", {"embeddings": IMAGES.reshape(6, -1), "y": LABELS}, {}, IMAGES.reshape(6, -1)),
    ],
)
def test_classic_layouts(saved, form, variables, options, expected):
    arrays, table = read_stack(saved(form, variables), **options)
    assert_array_equal(arrays, expected)
    assert table.columns["subject"] == ["1", "1", "2", "2", "10", "10"]


@pytest.mark.parametrize(
    ("form", "names"),
    [("mat", NAMES), ("mat", cells(NAMES)), ("npz", NAMES), ("npz", [name.encode() for name in NAMES])],
)
def test_names_stay_text_and_other_vectors_become_columns(saved, form, names):
    roles = ["gallery", "probe"] * 3
    _, table = read_stack(saved(form, {"images": TALL, "labels": names, "Role": roles, "size": [9, 7]}))
    assert table.columns == {"subject": NAMES, "role": roles}


def test_a_guessed_shape_is_noted(saved):
    assert "8x8" in read_stack(saved("mat", {"fea": by_columns(IMAGES), "gnd": LABELS}))[1].notes[0]


def test_an_npy_stack_is_mapped_and_not_copied(tmp_path):
    np.save(tmp_path / "embeddings.npy", np.ones((10, 256), np.float32))
    arrays, table = read_stack(tmp_path / "embeddings.npy")
    assert isinstance(arrays, np.memmap)
    assert (arrays.shape, table.columns) == ((10, 256), {})


@pytest.mark.parametrize(
    ("form", "variables", "options", "cause"),
    [
        ("npz", {"a": IMAGES, "b": TALL}, {}, r"`arrays`.*'a' \(6, 8, 8\), 'b' \(6, 9, 7\)"),
        ("npz", {"X": TALL, "y": LABELS, "ids": LABELS}, {}, "`labels`.*'y'.*'ids'"),
        ("mat", {"X": np.ones((6, 5, 6)), "y": LABELS}, {}, "`axis`"),
        ("npz", {"images": TALL}, {"arrays": "imagse"}, "Did you mean 'images'"),
        ("npz", {"X": TALL, "y": LABELS[:5]}, {}, "5 labels"),
        ("npz", {"X": TALL, "y": [1, np.nan, 2, 2, 3, 3]}, {}, "sample 2 has no label"),
        ("npz", {"X": TALL, "y": np.eye(6)}, {}, "must be a vector"),
        ("npz", {"X": TALL, "y": LABELS.astype(object)}, {}, "'y' holds pickled"),
        ("npz", {"X": TALL.astype(object)}, {}, "'X' holds pickled"),
        ("npz", {"X": by_columns(TALL)}, {"shape": (8, 8)}, "cannot be given the shape"),
        ("npz", {"y": LABELS}, {}, "no stack"),
    ],
)
def test_a_doubt_names_the_choice(saved, form, variables, options, cause):
    with pytest.raises(InputError, match=rf"set\.{form}.*{cause}"):
        read_stack(saved(form, variables), **options)


def test_matlab_hdf5_gets_advice(tmp_path):
    (tmp_path / "set.mat").write_bytes(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM" + bytes(512))
    with pytest.raises(InputError, match="'-v7'"):
        read_stack(tmp_path / "set.mat")


@pytest.mark.parametrize("form", ["mat", "npz"])
def test_a_truncated_file_is_named(saved, form):
    path = saved(form, {"X": TALL, "y": LABELS})
    path.write_bytes(path.read_bytes()[:-10])
    with pytest.raises(InputError, match="cut short"):
        read_stack(path)


def test_a_file_that_crashes_scipy_is_named(tmp_path):
    scipy.io.savemat(path := tmp_path / "set.mat", {"X": np.ones((3, 5))})
    doubles = struct.pack("<II", 9, 3 * 5 * 8)
    path.write_bytes(path.read_bytes().replace(doubles, struct.pack("<II", 0, 3 * 5 * 8)))
    with pytest.raises(InputError, match=r"set\.mat: it is damaged"):
        read_stack(path)
