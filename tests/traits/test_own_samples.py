"""`plugins check --samples` tries a component on the author's data, through the steps before it."""

import pytest

import biofw
from biofw.authoring.checking import check_target
from biofw.testing import check
from tests.people import images, write_plugin, write_set
from tests.traits.test_readers import folder_of

PALM = """
@biofw.extractor
def palm_code(image):
    return np.packbits(image > np.median(image))

@biofw.matcher(direction="{}")
def palm_distance(probe, gallery):
    return np.unpackbits(probe ^ gallery).mean()
"""
LOUDNESS = """
@biofw.extractor
def loudness(sound, context):
    return np.log(sound[: int(context.metadata.get("rate", 64)) // 100])
"""


@pytest.mark.parametrize(("direction", "failures"), [("distance", []), ("similarity", ["score direction"])])
@pytest.mark.parametrize("target", ["palm.py", "resize(8, 8) | palm_code | palm_distance"])
def test_a_matcher_gets_its_extractors_features(tmp_path, monkeypatch, direction, failures, target):
    monkeypatch.chdir(tmp_path)
    plugin, samples = (
        write_plugin(tmp_path / "palm.py", PALM.format(direction)),
        write_set(tmp_path, images()),
    )
    extractor, matcher = check_target(target, [plugin], [str(samples)])
    assert (extractor.passed, [*matcher.failures]) == (True, failures)
    assert matcher.samples.startswith("32 of list, through ")


def test_without_samples_such_a_matcher_is_tried_on_the_demo(tmp_path):
    reports = list(check_target(str(write_plugin(tmp_path / "palm.py", PALM.format("distance"))), []))
    assert all(reports)
    assert reports[1].samples.endswith("of demo, through palm_code")


def test_a_step_for_sounds_is_judged_on_sounds(tmp_path):
    plugin, sounds = write_plugin(tmp_path / "loud.py", LOUDNESS), folder_of(tmp_path / "sounds", "audio")
    assert "made-up pictures" in check("loudness", plugins=[plugin]).samples
    assert check("loudness", plugins=[plugin], protocol=sounds).failures == {
        "finite values": "it returned NaN."
    }
    with pytest.raises(biofw.InputError, match="mfcc is for audio, and none is made up"):
        check("mfcc")
    report = check("mfcc | gaussian", protocol=sounds)
    assert (report.name, report.passed, report.samples) == ("gaussian", True, "10 of sounds, through mfcc")
