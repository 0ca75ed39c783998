"""The bundled protocols. The papers' own sets are licensed, so generated stand-ins have their layout."""

import numpy as np
import pytest
from PIL import Image

import biofw
from biofw.errors import InputError
from biofw.protocols.load import load_protocol
from biofw.protocols.role_counts import trials_due
from biofw.protocols.schema import read_spec
from tests.bundled import NAMED_SYSTEMS, PROTOCOL_FILES
from tests.protocol_files import pictures, write
from tests.sample_files import abs_scan

NEED_DATA = [name for name in PROTOCOL_FILES if name != "demo"]


def stand_in(folder, subjects, enrolled, probed, scans=False):
    """A subject is a texture, shifted in each picture, so that only alignment brings two together."""
    rng = np.random.default_rng(0)
    rows = ["subject,image,range,role,left_eye_x,left_eye_y,right_eye_x,right_eye_y"]
    for subject in range(subjects):
        texture = rng.integers(10, 240, (36, 36))
        for number in range(enrolled + probed):
            x, y = rng.integers(0, 8, 2)
            view, name, scan = texture[y : y + 28, x : x + 28], f"{subject}-{number}.pgm", ""
            Image.fromarray((view + rng.integers(0, 4, view.shape)).astype(np.uint8)).save(folder / name)
            if scans and number < enrolled:
                scan, depth = f"{subject}.abs", view / 50
                depth[2, 2], depth[14, 14] = np.nan, 500
                (folder / scan).write_bytes(abs_scan(depth))
            role = "gallery" if number < enrolled else "probe"
            rows.append(f"{subject},{name},{scan},{role},{14 - x},{14 - y},{21 - x},{14 - y}")
    return write(folder / "samples.csv", "\n".join(rows))


@pytest.mark.parametrize("name", PROTOCOL_FILES)
def test_each_is_described_and_names_systems_that_exist(name):
    spec = read_spec(PROTOCOL_FILES[name])
    assert spec.description
    assert spec.synthetic or (spec.credit and spec.needs)
    assert spec.systems or name == "fvc"  # whose files are pictures or minutiae, which choose their own
    assert set(spec.systems) <= set(NAMED_SYSTEMS)


@pytest.mark.parametrize("name", NEED_DATA)
def test_each_says_what_it_needs(tmp_path, name):
    for data in (None, tmp_path / "absent", pictures(tmp_path, "a/1.png", "b/1.png")):
        with pytest.raises(InputError) as raised:
            load_protocol(name, data=data)
        assert f"{name} needs --data DIR: {read_spec(PROTOCOL_FILES[name]).needs}" in str(raised.value)


def test_the_demo_is_synthetic_and_has_training_subjects():
    demo = load_protocol("demo")
    assert (demo.spec.synthetic, list(demo.samples.channels)) == (True, ["image", "range"])
    assert len(demo.folds[0].train) > 0


@pytest.mark.parametrize(
    ("name", "shape", "trials"),
    [("pie-illumination", (68, 1, 20), (1360, 1360 * 67)), ("frgc-120", (120, 10, 10), (1200, 1200 * 119))],
)
def test_ekenels_protocols_align_and_check_their_counts(tmp_path, name, shape, trials):
    path = stand_in(tmp_path, *shape)
    protocol = load_protocol(name, data=path)
    assert trials_due(protocol, protocol.folds) == trials
    result = biofw.evaluate(name, "resize(8, 8) | l1", data=tmp_path, jobs=1, cache=False)
    assert result.document["systems"][0]["metrics"]["rank1"]["value"] == 1
    write(path, path.read_text().rsplit("\n", 1)[0].replace("left_eye_x", "x"))
    with pytest.raises(InputError, match=rf"no column 'left_eye_x'\n.* {shape[0] - 1} has {shape[2] - 1}"):
        load_protocol(name, data=tmp_path)


def test_huangs_protocol_matches_photographs_to_scans_in_repeated_splits(tmp_path):
    stand_in(tmp_path, 200, 1, 5, scans=True)
    protocol = load_protocol("frgc-asymmetric", data=tmp_path)
    sizes = {(len(fold.train), len(fold.gallery), len(fold.probes)) for fold in protocol.folds}
    assert (len(protocol.folds), sizes) == (20, {(170 * 6, 30, 150)})
    system = 'sides(gallery=channel("range"), probe=channel("image")) | resize(8, 8)'
    system += " | cca | normalized_correlation"
    result = biofw.evaluate("frgc-asymmetric", system, data=tmp_path, jobs=1, cache=False)
    rank1 = result.document["systems"][0]["metrics"]["rank1"]
    assert rank1["total"] == 20 * 150
    assert rank1["value"] > 0.95
