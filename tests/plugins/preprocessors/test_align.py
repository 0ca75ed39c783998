import cmath

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from biofw import AcquisitionError, Context, InputError, evaluate
from biofw_plugins.preprocessors.align import Align

NAMES = ["left_eye", "right_eye", "nose", "left_mouth", "right_mouth"]
FACE = np.array([-0.5, 0.5, 0.57j, -0.41 + 1.15j, 0.41 + 1.15j])
ALIGN = Align(45, 41, eye_distance=20 / 41, eye_level=1 / 3 + 1 / 90)  # the eyes go to (10, 15) and (30, 15)
Y, X = np.indices((200, 240), np.float32)


def context(points, **cells):
    named = zip(NAMES, points, strict=False)
    columns = {f"{n}_{axis}": str(v) for n, p in named for axis, v in (("x", p.real), ("y", p.imag))}
    return Context(metadata=columns | cells)


def landmarks(count, degrees=20, size=40):
    return (120 + 90j + cmath.rect(size, np.radians(degrees)) * FACE)[:count]


@pytest.mark.parametrize(("count", "degrees"), [(2, 0), (2, -45), (5, 20), (5, 90), (5, 180)])
@pytest.mark.parametrize("size", [12, 40])
def test_every_channel_gets_the_transform_that_takes_the_eyes_to_their_places(count, degrees, size):
    points = landmarks(count, degrees, size)
    source = ALIGN.preprocess(X, context(points)) + 1j * ALIGN.preprocess(Y, context(points))
    assert source.shape == (45, 41)
    assert_allclose(source[15, [10, 30]], points[:2], atol=1e-3)
    assert_allclose(source[38, 20], landmarks(5, degrees, size)[3:].mean(), atol=1e-3)


@pytest.mark.parametrize("order", [[1, 0], [1, 0, 2, 4, 3], [1, 0, 2, 3, 4]])
def test_the_subjects_own_left_gives_the_same_crop(order):
    points = landmarks(len(order))
    assert_array_equal(
        ALIGN.preprocess(X * Y, context(points[order])), ALIGN.preprocess(X * Y, context(points))
    )


def test_nose_and_mouth_count_unless_absent_or_declined():
    points = landmarks(5) + np.array([0, 0, 4, 6, 6])
    by_eyes = Align().preprocess(X, context(points[:2]))
    assert np.abs(Align().preprocess(X, context(points)) - by_eyes).max() > 1
    assert_array_equal(Align(eyes_only=True).preprocess(X, context(points)), by_eyes)
    assert_array_equal(Align().preprocess(X, context(points, nose_x="")), by_eyes)


def test_shrinking_does_not_alias():
    stripes = 255 * (X % 2)
    assert_allclose(Align(16, 16).preprocess(stripes, context(landmarks(2, 0, 37))), 127.5, atol=1)


def test_holes_stay_holes_and_never_mix_into_the_depth():
    depth = np.full(X.shape, 1000, np.float32)
    depth[80:100, 90:110] = depth[::7, ::5] = np.nan
    aligned = ALIGN.preprocess(depth, context(landmarks(2, 0)))
    assert np.isnan(aligned[15, 10])
    assert np.isnan(aligned).sum() < 130
    assert_array_equal(aligned[~np.isnan(aligned)], 1000)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (context(landmarks(2), left_eye_x=""), "no position"),
        (context(landmarks(2), right_eye_y="NA"), "no position"),
        *[(context(landmarks(2), left_eye_y=mark), "no position") for mark in ("#N/A", "#DIV/0!", "#NV")],
        (context([-1 - 1j, -1 - 1j]), "no position"),
        (context([0.3 + 0.4j, 0.7 + 0.4j]), "in pixels"),
        (context([100 + 90j, 400 + 90j]), "outside"),
        (context(landmarks(5), nose_x="1e12"), "outside"),
        (context(landmarks(2, 85)), "which way is up"),
    ],
)
def test_unusable_landmarks_are_a_failure_to_acquire(row, cause):
    with pytest.raises(AcquisitionError, match=cause):
        ALIGN.preprocess(X, row)


@pytest.mark.parametrize(
    ("row", "cause"), [(Context(), "lacks.*left_eye_x"), (context(landmarks(2), left_eye_y="9O"), "'9O'")]
)
def test_a_faulty_manifest_is_bad_input(row, cause):
    with pytest.raises(InputError, match=cause):
        ALIGN.preprocess(X, row)


def test_a_vanishing_eye_distance_is_refused():
    with pytest.raises(InputError, match="eye_distance"):
        evaluate({"subject": [0, 0, 1, 1], "image": [X, Y, -X, -Y]}, "align(eye_distance=1e-200) | l1")


@pytest.mark.parametrize(
    ("size", "zoom", "left"), [({}, 1, 0), ({"height": 224}, 2, 0), ({"width": 96}, 1, 8)]
)
def test_the_arcface_preset_puts_the_landmarks_on_its_template(size, zoom, left):
    template = [
        38.2946 + 51.6963j,
        73.5318 + 51.5014j,
        56.0252 + 71.7366j,
        41.5493 + 92.3655j,
        70.7299 + 92.2041j,
    ]
    points = np.array(template) * 0.9 * np.exp(0.3j) + 5 - 20j
    cells = {
        f"{name}_{axis}": str(value)
        for name, p in zip(NAMES, points, strict=True)
        for axis, value in zip("xy", (p.real, p.imag), strict=True)
    }
    y, x = np.mgrid[:120, :120].astype(np.float32)
    crop = Align(preset="arcface", **size).preprocess(np.dstack([x, y, x * 0 + 1]), Context(metadata=cells))
    assert crop.shape == (112 * zoom, size.get("width", 112 * zoom), 3)
    for place, point in zip(template, points, strict=True):
        at = (place + 0.5 + 0.5j) * zoom - 0.5 - 0.5j - left
        assert abs(complex(*crop[round(at.imag), round(at.real), :2]) - point) < 0.65 / zoom
    assert not crop[0, 0].any(), "beyond the picture is black"
