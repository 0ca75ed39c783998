"""Which steps get colour, and which get grey."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import biofw
from biofw.components.registry import Registry

IMAGES = np.random.default_rng(0).integers(0, 256, (6, 12, 10, 3), np.uint8)
GREY = IMAGES @ np.array([0.299, 0.587, 0.114])


def run(*lines, images=IMAGES, **options):
    return biofw.evaluate({"subject": list("aabbcc"), "image": images}, lines, jobs=1, **options)


def spy(name, **traits):
    """Register an extractor, and return what it got for each sample, by the sample's name."""
    seen = {}

    @biofw.extractor(name=name, **traits)
    def watch(image, context):
        seen[context.name] = image
        return image.ravel()[:5]

    return seen


def stacked(seen):
    return np.array([seen[name] for name in sorted(seen)])


def test_systems_that_share_their_first_step_each_get_what_they_declare():
    colour, grey = spy("colour", rgb=True), spy("grey")
    run("resize(12, 10) | grey | l1", "resize(12, 10) | colour | l1")
    assert_array_equal(stacked(colour), IMAGES.astype(np.float32), strict=True)
    assert_allclose(stacked(grey), GREY, atol=1e-3)


def test_a_step_that_takes_grey_gets_it_after_one_that_returns_colour():
    grey = spy("grey")
    biofw.preprocessor(lambda image: image[..., ::-1], name="swap", rgb=True)
    run("swap | resize(12, 10) | grey | l1")
    assert_allclose(stacked(grey), IMAGES @ np.array([0.114, 0.587, 0.299]), atol=1e-3)


@pytest.mark.parametrize(("images", "noted"), [(IMAGES, True), (IMAGES[..., 0], False)])
def test_colour_that_is_lost_on_the_way_is_noted(images, noted):
    colour = spy("colour", rgb=True)
    notes = run("equalize | colour | l1", images=images).document["systems"][0]["notes"]
    assert stacked(colour).shape == IMAGES.shape
    assert not np.ptp(stacked(colour), axis=3).any()
    assert ("colour takes colour, but gets grey, because equalize takes only grey." in notes) == noted


@pytest.mark.parametrize(
    ("images", "white"),
    [
        (IMAGES.astype(np.uint16) * 257, 65535),
        (np.moveaxis(IMAGES, 3, 1) / 255, 1),
        (IMAGES[..., [0, 1, 2, 0]], None),
    ],
)
def test_colour_runs_to_255_at_any_depth_and_layout(images, white):
    colour = spy("colour", rgb=True)
    run("colour | l1", images=images, white=white)
    assert_allclose(stacked(colour), IMAGES, atol=1e-3)


def test_grey_and_colour_runs_on_the_same_pictures_can_be_compared():
    spy("colour", rgb=True)
    assert len(biofw.compare([run("colour | l1"), run("pixels | l1")])) == 2


@pytest.mark.parametrize(
    "name",
    ["resize", "align", "gamma", "side_light", "blur", "low_resolution", "shift", "rotation", "occlusion"],
)
def test_geometry_and_degradations_treat_each_band_as_a_grey_image(name):
    step = Registry.of_packages().build(name)
    eyes = {"left_eye_x": "2", "left_eye_y": "4", "right_eye_x": "7", "right_eye_y": "5"}
    context = {"context": biofw.Context(metadata=eyes, seed=3)} if step.traits.takes else {}
    image = IMAGES[0].astype(np.float32)
    bands = [step.component.preprocess(image[..., band].copy(), **context) for band in range(3)]
    assert_array_equal(step.component.preprocess(image, **context), np.dstack(bands), strict=True)


@pytest.mark.parametrize("degradation", ["noise(0.01)", "jpeg(5)"])
def test_degraded_probes_keep_their_colour(degradation):
    colour = spy("colour", rgb=True)
    flat = np.broadcast_to(IMAGES[:, :1, :1], IMAGES.shape)
    run("colour | l1", images=flat, degrade=degradation)
    assert_allclose(stacked(colour).mean(axis=(1, 2)), IMAGES[:, 0, 0], atol=3)


def test_inspect_draws_colour_up_to_the_last_step_that_takes_it():
    biofw.preprocessor(lambda image: image / 255, name="unit", rgb=True)
    figure = biofw.inspect("resize(12, 10) | unit | equalize", IMAGES[0])
    drawn = [panel.images[0].get_array() for panel in figure.axes]
    assert [image.ndim for image in drawn] == [3, 3, 3, 2]
    assert_array_equal(drawn[0], IMAGES[0])
