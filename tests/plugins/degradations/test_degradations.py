from dataclasses import fields
from pkgutil import resolve_name

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.ndimage import center_of_mass, gaussian_filter

from biofw import Channel, Context
from biofw.components.traits import Step
from biofw.engine.extract.step_runner import StepRunner
from biofw_plugins.degradations import COMPONENTS

CLASSES = {name: resolve_name(reference.target) for name, reference in COMPONENTS.items()}
CLASSES = {name: cls for name, cls in CLASSES.items() if not hasattr(cls, "suits")}  # those of pictures
RANDOM = {"side_light", "noise", "shift", "rotation", "occlusion"}
WAVES = gaussian_filter(np.random.default_rng(0).normal(size=(96, 80)), 4)
IMAGE = np.rint(20 + 220 * (WAVES - WAVES.min()) / np.ptp(WAVES)).astype(np.float32)

every_degradation = pytest.mark.parametrize("name", CLASSES)


def degrade(name, image, *strength, seed=1):
    step = Step(name, "preprocessor", CLASSES[name](*strength))
    return StepRunner(step, Channel("range", "range") if step.traits.accepts_holes else Channel()).one(
        image, Context(seed=seed), "a"
    )


@every_degradation
def test_the_damage_rises_with_the_strength(name):
    strengths = CLASSES[name].strengths
    assert list(strengths) == sorted(strengths)
    assert fields(CLASSES[name])[0].default in strengths
    damage = [np.abs(degrade(name, IMAGE, strength) - IMAGE).mean() for strength in strengths]
    assert (np.diff([0, *damage]) > 0).all()


@pytest.mark.parametrize("name", sorted(set(CLASSES) - {"jpeg"}))
def test_no_strength_changes_nothing(name):
    assert_array_equal(degrade(name, IMAGE, 1 if name == "gamma" else 0), IMAGE)


@every_degradation
def test_the_seed_alone_decides(name):
    assert_array_equal(degrade(name, IMAGE), degrade(name, IMAGE))
    outcomes = {degrade(name, IMAGE, seed=seed).tobytes() for seed in range(8)}
    assert (len(outcomes) > 1) == (name in RANDOM)


@every_degradation
@pytest.mark.parametrize("scale", [1 / 255, 257])
def test_the_same_damage_at_every_bit_depth(name, scale):
    damaged = degrade(name, IMAGE * scale)
    assert damaged.dtype == np.float32
    assert_allclose(damaged / scale, degrade(name, IMAGE), atol=1e-3)


@pytest.mark.parametrize("name", ["noise", "gamma", "jpeg"])
@pytest.mark.parametrize("brightest", [0, 1])
def test_a_very_dark_picture_is_still_on_the_scale_of_8_bits(name, brightest):
    dark = np.float32(brightest) * (IMAGE > 128)
    with_highlight = dark.copy()
    with_highlight[-1, -1] = 255
    assert_array_equal(degrade(name, dark)[:80], degrade(name, with_highlight)[:80])


@every_degradation
def test_holes_do_not_spread_over_a_range_image(name):
    depth = IMAGE - 1500
    depth[40:50, 30:40] = np.nan
    damaged = degrade(name, depth)
    assert np.isnan(damaged).sum() < 130
    assert -1481 < np.nanmin(damaged) < np.nanmax(damaged) < -1259


@pytest.mark.parametrize("exponent", [0.05, 0.5, *CLASSES["gamma"].strengths, 16])
def test_gamma_keeps_all_grey_levels_apart(exponent):
    bent = degrade("gamma", np.arange(256, dtype=np.float32)[None], exponent)[0]
    assert (np.diff(bent) > 0).all()
    assert_allclose(bent[[0, 51, 255]], [0, 255 * 0.2**exponent, 255], rtol=1e-6)


def test_side_light_halves_the_far_edge_for_each_stop():
    lit = degrade("side_light", np.full((4, 9), 200, np.float32), 3)
    assert sorted(lit[0, [0, -1]]) == [25, 200]


def test_noise_has_one_pattern_and_its_stated_size():
    grey = np.full((96, 80), 128, np.float32)
    weak, strong = (degrade("noise", grey, sigma) - grey for sigma in (0.01, 0.04))
    assert_allclose(strong, 4 * weak, atol=1e-3)
    assert strong.std() == pytest.approx(0.04 * 255, rel=0.03)


@pytest.mark.parametrize("size", [50, 200])
def test_shift_rotation_and_blur_have_their_stated_sizes(size):
    dot = np.zeros((size + 1, size + 1), np.float32)
    dot[size // 2, size // 2 + 10] = 255

    def place(name, strength):
        row, column = center_of_mass(degrade(name, dot, strength))
        return complex(column - size / 2, row - size / 2)

    near, far = place("shift", 0.05) - 10, place("shift", 0.1) - 10
    assert far == pytest.approx(2 * near, abs=1e-3)
    assert abs(far) == pytest.approx(0.1 * len(dot), abs=1e-3)
    assert abs(np.angle(place("rotation", 25), deg=True)) == pytest.approx(25, abs=0.5)
    profile = degrade("blur", dot, 0.04).sum(axis=1) / 255
    assert np.sqrt(profile @ (np.arange(size + 1) - size / 2) ** 2) == pytest.approx(
        0.04 * len(dot), rel=0.01
    )


@pytest.mark.parametrize("seed", range(5))
def test_a_larger_occlusion_covers_the_smaller(seed):
    areas = [0.05, 0.2, 0.5, 0.95]
    hidden = np.array([degrade("occlusion", IMAGE, area, seed=seed) == 0 for area in areas])
    assert_allclose(hidden.mean(axis=(1, 2)), areas, atol=0.01)
    assert (hidden[1:] >= hidden[:-1]).all()
