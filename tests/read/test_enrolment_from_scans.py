"""The demo's faces, written as a scanner would write them, spikes and holes included, are recognised."""

import csv
import gzip

import numpy as np
import pytest
from PIL import Image

import biofw
from biofw_protocols.demo import demo_columns
from tests.sample_files import abs_scan, encoded, grid_mesh, ply

SUBJECTS = 8
EYES = ["left_eye_x", "left_eye_y", "right_eye_x", "right_eye_y"]
CROP = "align(48, 40, eye_level=0.25, eye_distance=0.6, eyes_only=True)"
SYSTEMS = {
    "cleaned": f'channel("range") | remove_spikes | fill_holes | {CROP} | block_dct | l1',
    "with_spikes": f'channel("range") | fill_holes | {CROP} | block_dct | l1',
}
WRITERS = {
    "abs.gz": lambda depth, grey: gzip.compress(abs_scan(depth - 1500), 1),
    "png": lambda depth, grey: encoded(np.nan_to_num(100 * (600 - depth)).astype(np.uint16), "PNG"),
    "ply": lambda depth, grey: ply(*grid_mesh(depth), grey=grey),
}


@pytest.fixture(scope="module")
def demo():
    return demo_columns()


def spoilt(depth, rng):
    depth = depth.copy()
    for row, column in rng.integers(8, 72, (60, 2)):
        depth[row, column] += rng.choice([-1, 1]) * rng.uniform(30, 60)
    for row, column in rng.integers(8, 68, (5, 2)):
        depth[row : row + 3, column : column + 3] = np.nan
    return depth


def write_set(folder, demo, form):
    """Each subject's gallery row is a spoilt scan, and two probes are clean files of other poses."""
    rng, rows = np.random.default_rng(0), []
    for row in (7 * subject + shot for subject in range(SUBJECTS) for shot in range(3)):
        eyes = np.array([float(demo[column][row]) for column in EYES])
        depth, grey = demo["range"][row], demo["image"][row]
        image, scan = f"{row}.pgm", f"{row}.npy"
        Image.fromarray(grey).save(folder / image)
        if demo["role"][row] == "probe":
            np.save(folder / scan, 100 * (600 - depth) if form == "png" else depth)
        else:
            scan = f"{row}.{form}"
            (folder / scan).write_bytes(WRITERS[form](spoilt(depth, rng), grey))
            if form == "ply":  # one file gives both channels, 512 pixels high
                image, eyes = scan, eyes * 511 / (len(depth) - 1)
        rows.append([demo["subject"][row], demo["role"][row], image, scan, *eyes])
    with (folder / "samples.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["subject", "role", "image", "range", *EYES], *rows])
    nearer = "smaller" if form == "png" else "larger"
    protocol = f'format = 1\n[samples]\nmanifest = "samples.csv"\n[channels.range]\nnearer = "{nearer}"\n'
    (folder / "scans.toml").write_text(protocol)
    return folder / "scans.toml"


def rank1(protocol, systems):
    document = biofw.evaluate(protocol, systems, jobs=1, cache=False).document
    return {system["name"]: system["metrics"]["rank1"]["value"] for system in document["systems"]}


@pytest.mark.parametrize("form", WRITERS)
def test_scans_with_spikes_and_holes_enrol(tmp_path, demo, form):
    rates = rank1(write_set(tmp_path, demo, form), SYSTEMS | {"texture": f"{CROP} | lbp_hist"})
    assert rates["cleaned"] == rates["texture"] == 1
    assert rates["with_spikes"] < rates["cleaned"]
