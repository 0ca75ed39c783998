from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from biofw_protocols.demo import demo_columns


@pytest.fixture(scope="module")
def demo():
    return {name: np.asarray(column) for name, column in demo_columns().items()}


def at(stack, demo, landmark):
    rows, columns = (np.rint(demo[f"{landmark}_{axis}"].astype(float)).astype(int) for axis in "yx")
    return stack[np.arange(len(stack)), rows, columns]


def test_it_is_the_same_every_time(demo):
    for name, column in demo_columns().items():
        assert_array_equal(column, demo[name])


def test_training_subjects_are_other_people(demo):
    subjects = {role: set(demo["subject"][demo["role"] == role]) for role in ("train", "gallery", "probe")}
    assert Counter(demo["role"]) == {"gallery": 30, "probe": 180, "train": 160}
    assert subjects["gallery"] == subjects["probe"]
    assert not subjects["train"] & subjects["gallery"]
    assert len({image.tobytes() for image in demo["image"]}) == len(set(demo["name"])) == 370


def test_landmarks_images_and_range_images_are_registered(demo):
    depth, frontal_light = demo["range"], demo["light_angle"] == "0"
    assert (depth > 0).all()
    assert (depth.max(axis=(1, 2)) - at(depth, demo, "nose")).max() < 2
    for eye in ("left_eye", "right_eye"):
        assert (at(demo["image"], demo, eye) < 0.8 * at(demo["image"], demo, "nose"))[frontal_light].all()
