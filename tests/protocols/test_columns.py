"""Columns in memory, and stacks in files."""

import numpy as np
import polars
import pytest
import scipy.io
from PIL import Image

from biofw.errors import InputError
from biofw.protocols.load import load_protocol
from tests.protocol_files import manifest, protocol_file, spelt

STACK = np.arange(4 * 6 * 5, dtype=np.uint8).reshape(4, 6, 5)


@pytest.mark.parametrize("subjects", [[7, 7, 8, 8], np.array([7.0, 7, 8, 8]), (b"7", " 7", np.int8(8), "8")])
def test_a_stack_is_not_copied_and_first_samples_are_enrolled(subjects):
    protocol = load_protocol({"Subject": subjects, "image": STACK})
    assert spelt(protocol) == ["- | 7[0] 8[2] | 7[1] 8[3]"]
    assert protocol.samples.channels["image"].arrays is STACK
    assert protocol.split_by_biofw


def test_lists_of_arrays_pictures_and_paths(tmp_path):
    columns = {
        "subject": ["a", "a"],
        "role": np.array(["gallery", "probe"]),
        "image": [Image.fromarray(STACK[0]), STACK[1, :3]],
        "range": [tmp_path / "scans/a.png", None],
        "arcface": [None, [0.5, 1.5]],
        "age": np.array([31.5, np.nan], np.float32),
    }
    samples = load_protocol(columns).samples
    assert [array.shape for array in samples.channels["image"].arrays] == [(6, 5), (3, 5)]
    assert samples.channels["range"].paths == [(tmp_path / "scans/a.png").as_posix(), ""]
    assert samples.channels["arcface"].present().tolist() == [False, True]
    assert samples.channels["arcface"].channel.kind == "array"
    assert samples.names == ["a.png", "a[1]"]
    assert {name: [*cells] for name, cells in samples.metadata.items()} == {"age": ["31.5", ""]}


def test_a_data_frame():
    columns = {
        "subject": ["007", "007", "7"],
        "embedding": [[1.0, 2], [3.0, 4], [5.0, 6]],
        "age": [1, None, 3],
    }
    protocol = load_protocol(polars.DataFrame(columns))
    assert spelt(protocol) == ["- | 007[0] 7[2] | 007[1]"]
    assert protocol.samples.channels["embedding"].fetch(1).decode().array.tolist() == [3, 4]
    assert [*protocol.samples.metadata["age"]] == ["1", "", "3"]


@pytest.mark.parametrize(
    ("names", "first"), [(["w", "x", "y", "z"], "w"), (["Al", "Al", "Bo", "Bo"], "a[0]")]
)
def test_a_name_column_names_the_samples_only_if_it_tells_them_apart(names, first):
    assert load_protocol({"subject": list("aabb"), "image": STACK, "name": names}).samples.names[0] == first


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"subject": ["a"], "image": STACK}, "subject has 1, image has 4"),
        ({"subjects": list("aabb"), "image": STACK}, "Its columns are: subjects"),
        ({"subject": "aabb", "image": STACK}, "must be a list or an array"),
        ({"subject": ["a", None, "b", np.nan], "image": STACK}, r"empty:\n  - index 1\n  - index 3"),
        ({"subject": np.eye(4), "image": STACK}, "one name or number"),
        ({"subject": ["a", "a"], "image": [STACK[0], "b.png"]}, "index 1 is no array"),
        ({"subject": ["a", "a"], "image": ["b.png", STACK[0]]}, "index 0 is no array"),
        ({"subject": ["a"], "Subject": ["a"]}, "Two columns"),
        ({}, "has no `subject`"),
        (STACK, "not a ndarray"),
    ],
)
def test_faulty_columns_are_refused(columns, message):
    with pytest.raises(InputError, match=message):
        load_protocol(columns)


def test_an_npz_with_labels_and_roles(tmp_path):
    np.savez(tmp_path / "set.npz", embeddings=np.eye(3), labels=[1, 1, 2], role=["probe", "gallery", "train"])
    protocol = load_protocol(tmp_path / "set.npz")
    assert (protocol.name, list(protocol.samples.channels)) == ("set", ["embedding"])
    assert spelt(protocol) == ["2[2] | 1[1] | 1[0]"]


def test_a_mat_whose_variables_the_protocol_file_names(tmp_path):
    scipy.io.savemat(tmp_path / "set.mat", {"A": STACK.reshape(4, -1, order="F"), "who": [1, 1, 2, 2]})
    source = 'stack = { file = "set.mat", arrays = "A", labels = "who", shape = [6, 5] }'
    samples = load_protocol(protocol_file(tmp_path, source=source)).samples
    np.testing.assert_array_equal(samples.channels["image"].arrays, STACK)
    with pytest.raises(InputError, match="no `subject` or labels"):
        load_protocol(tmp_path / "set.mat")


def test_a_stack_beside_a_manifest_is_mapped_and_must_match_it(tmp_path):
    np.save(tmp_path / "e.npy", np.eye(3))
    path = protocol_file(tmp_path, '[channels.embedding]\nstack = "e.npy"')
    manifest(tmp_path, "role", "a1,gallery a2,probe b1,gallery")
    assert isinstance(load_protocol(path).samples.channels["embedding"].arrays, np.memmap)
    manifest(tmp_path, "role", "a1,gallery a2,probe")
    with pytest.raises(InputError, match="has 3 for 2"):
        load_protocol(path)
