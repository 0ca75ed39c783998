import numpy as np
import pytest

import biofw
from biofw_plugins.extractors import files
from biofw_plugins.extractors.precomputed import Precomputed


def look_up(path, name="s1/2.pgm"):
    return Precomputed(path).extract(np.zeros((2, 2)), biofw.Context(name=name)).tolist()


@pytest.fixture
def path(tmp_path):
    return tmp_path / "embeddings.npz"


@pytest.mark.parametrize("name", ["s1/2.pgm", "s1/2", "s1\\2.pgm", "./s1/2.pgm", b"s1/2.pgm"])
def test_names_beside_a_matrix(path, name):
    np.savez_compressed(path, names=["s1/1.pgm", name], embeddings=[[1, 2], [3, 4]])
    assert look_up(path) == [3, 4]


def test_an_array_for_each_name(path):
    np.savez(path, **{"s1/1.pgm": [1, 2], "s1/2.pgm": [3, 4]})
    assert look_up(path) == [3, 4]


@pytest.mark.parametrize("tick", [0, 60], ids=["remembered", "just written"])
def test_a_changed_file_is_read_again(path, monkeypatch, tick):
    monkeypatch.setattr(files, "CLOCK_TICK", tick)
    for embedding in ([1, 2], [3, 4, 5]):
        np.savez(path, names=["s1/2.pgm"], embeddings=[embedding])
        assert look_up(path) == embedding


def test_a_row_of_nan_is_a_failure_to_acquire(path):
    np.savez(path, names=["s1/2.pgm"], embeddings=[[np.nan, np.nan]])
    with pytest.raises(biofw.AcquisitionError):
        look_up(path)


@pytest.mark.parametrize(
    ("arrays", "reason"),
    [
        ({"names": ["2.pgm"], "embeddings": [[1]]}, "no embedding named 's1/2.pgm'; its first is '2.pgm'"),
        ({"names": ["a", "a"], "embeddings": [[1], [2]]}, "two embeddings named 'a'"),
        ({"names": ["a", "b"], "embeddings": [[1]]}, "2 names"),
        ({"names": np.array(["a"], object), "embeddings": [[1]]}, "save numbers or strings"),
        ({"a": ["x"], "b": ["y"]}, "called names and embeddings"),
        ({"s1/2.pgm": [1, np.inf]}, "not finite"),
        ({}, "no embeddings"),
    ],
)
def test_bad_contents_are_named(path, arrays, reason):
    np.savez(path, **arrays)
    with pytest.raises(biofw.InputError, match=reason):
        look_up(path)


def test_bad_files_are_named(tmp_path):
    with pytest.raises(biofw.InputError, match=r"Cannot read .*missing\.npz"):
        look_up(tmp_path / "missing.npz")
    np.save(tmp_path / "matrix.npy", np.eye(2))
    with pytest.raises(biofw.InputError, match="need their samples' names"):
        look_up(tmp_path / "matrix.npy")
