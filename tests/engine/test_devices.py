"""Batches of the size that the user asks for, and one process for a device."""

import os
import threading
import time

import numpy as np
import pytest

import biofw
from biofw.engine.executors import workers

IMAGES = np.random.default_rng(0).integers(0, 256, (100, 4, 4), np.uint8)
COLUMNS = {"subject": np.arange(100) // 2, "image": IMAGES}


@pytest.mark.parametrize(("size", "expected"), [(40, [40, 40, 20]), (3, [3] * 33 + [1])])
def test_batches_have_the_size_that_is_asked_for(size, expected):
    sizes = []

    @biofw.extractor(batch=True)
    def flat(images):
        sizes.append(len(images))
        return images.reshape(len(images), -1)

    biofw.evaluate(COLUMNS, "flat | l1", batch_size=size, jobs=1)
    assert sizes[-len(expected) :] == expected
    assert max(sizes) == size


@pytest.mark.skipif(not workers.CAN_FORK, reason="the work is too little for new interpreters")
def test_other_processes_feed_the_one_that_holds_the_device(tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "HANG_AFTER_FORK", frozenset())  # which other tests have imported

    def log(name):
        (tmp_path / f"{name}-{os.getpid()}").touch()

    @biofw.preprocessor
    def decode(image):
        log("decode")
        time.sleep(0.002)
        if image[0, 0] < 20:
            raise biofw.AcquisitionError("dark")
        return image

    @biofw.extractor(batch=True)
    def flat(images, *, device: str = "cpu"):
        log(device)
        return images.reshape(len(images), -1)

    held, spread = (
        biofw.evaluate(COLUMNS, "decode | flat | l1", jobs=2, device=it) for it in ("abacus", None)
    )
    assert [path.name for path in tmp_path.glob("abacus-*")] == [f"abacus-{os.getpid()}"]
    assert len([*tmp_path.glob("decode-*")]) > 1
    assert len([*tmp_path.glob("cpu-*")]) > 1
    assert held[0].metrics == spread[0].metrics
    assert held.document["systems"][0]["failures"] == spread.document["systems"][0]["failures"] != []
    assert 'flat(device="abacus")' in held.document["systems"][0]["system"]


def test_new_interpreters_are_not_sent_what_lies_on_the_device(monkeypatch):
    monkeypatch.setattr(workers, "CAN_FORK", False)
    monkeypatch.setattr(workers, "SECONDS_WORTH_NEW_INTERPRETERS", 0)
    weights = threading.Lock()  # which cannot be sent

    @biofw.extractor(batch=True)
    def flat(images, *, device: str = "abacus"):
        with weights:
            return images.reshape(len(images), -1)

    held, plain = biofw.evaluate(COLUMNS, ["flat | l1", "pixels | l1"], jobs=2)
    assert held.metrics == plain.metrics


def test_features_from_a_device_are_cached(tmp_path, cli):
    (tmp_path / "net.py").write_text(
        "import biofw, time\n"
        "@biofw.extractor(batch=True, cache=True)\n"
        "def flat(images, *, device: str = 'cpu'):\n"
        "    print('x' * len(images), file=open('calls', 'a'), end='')\n"
        "    time.sleep(0.03)\n"
        "    return images[:, 40]\n"
    )
    counts = []
    for _ in range(2):
        cli("evaluate", "--plugin", "net.py", "-s", "flat | l1", "--device", "abacus", "--batch-size", "64")
        counts.append((tmp_path / "calls").stat().st_size - sum(counts))
    assert counts[0] - counts[1] >= 200, "the demo tests on 210 samples, of which a few are audited"


def test_a_line_overrides_the_option():
    biofw.extractor(lambda image, device="cpu": image.ravel(), name="flat")
    result = biofw.evaluate(COLUMNS, ['flat("cpu") | l1', "flat | l1"], device="abacus")
    assert ["abacus" in system["system"] for system in result.document["systems"]] == [False, True]


@pytest.mark.parametrize(
    ("options", "reason"), [({"device": "cuda"}, "would do nothing"), ({"batch_size": 0}, "from 1 up")]
)
def test_options_that_cannot_be_met_are_refused(options, reason):
    with pytest.raises(biofw.InputError, match=reason):
        biofw.evaluate(COLUMNS, "pixels | l1", **options)
