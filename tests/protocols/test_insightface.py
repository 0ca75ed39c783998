"""InsightFace's verification sets."""

import pickle
from io import BytesIO
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import biofw
from biofw_plugins.formats.insightface import Insightface

PIXELS = (
    np.random.default_rng(0).integers(0, 256, (20, 1, 4, 4, 3), np.uint8) & 254
    | np.uint8([0, 1])[:, None, None, None]
)
SAME = [True, False] * 10


def encode(pixels):
    Image.fromarray(pixels).save(file := BytesIO(), "PNG")
    return file.getvalue()


PAIRS = [(PIXELS[at, 0], PIXELS[at, 1] if same else PIXELS[at - 1, 1]) for at, same in enumerate(SAME)]
ENCODED = [encode(pixels) for pair in PAIRS for pixels in pair]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "lfw.bin"


@pytest.mark.parametrize("protocol", [2, 4, 5])
@pytest.mark.parametrize("labels", [SAME, np.array(SAME), np.array(SAME, ">i8"), [*np.array(SAME)]])
@pytest.mark.parametrize("as_arrays", [False, True])
def test_any_way_of_pickling_gives_the_same_pairs(path, protocol, labels, as_arrays):
    pictures = [np.frombuffer(it, np.uint8)[:, None].copy() for it in ENCODED] if as_arrays else ENCODED
    path.write_bytes(pickle.dumps((pictures, labels), protocol))
    samples, pairs = Insightface().read_list(path)
    picture = dict(zip(samples.text("name"), samples.arrays["image"], strict=True))
    found = [
        (picture[one], picture[other])
        for one, other in zip(pairs.text("gallery"), pairs.text("probe"), strict=True)
    ]
    np.testing.assert_array_equal(found, PAIRS)
    assert pairs.numbers("same").tolist() == SAME
    assert len(samples) == 30


def test_accuracy_over_ten_folds_with_a_picture_under_two_people(path):
    path.write_bytes(pickle.dumps((ENCODED + ENCODED[:2], [*SAME, False])))
    accuracy = biofw.evaluate(path, "pixels | l1")[0].metrics["accuracy"]
    assert (accuracy["count"], accuracy["total"]) == (20, 21)


def test_a_pickle_that_names_code_is_refused_and_not_run(path, tmp_path):
    class Touches:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    path.write_bytes(pickle.dumps(([Touches()] * 2, [True])))
    with pytest.raises(biofw.InputError, match=r"names pathlib.* which is code and is never run"):
        biofw.evaluate(path, "pixels | l1")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (pickle.dumps((ENCODED, SAME))[:-50], "cut short"),
        (pickle.dumps({"weights": 1}), "not one of InsightFace's sets"),
        (pickle.dumps((ENCODED[1:], SAME)), "39 pictures for 20 pairs"),
        (pickle.dumps(([*ENCODED[:-1], b"text"], SAME)), "picture 40: it is not an image"),
    ],
    ids=["cut", "other", "count", "picture"],
)
def test_a_damaged_set_is_refused(path, content, message):
    path.write_bytes(content)
    with pytest.raises(biofw.InputError, match=message):
        biofw.evaluate(path, "pixels | l1")
