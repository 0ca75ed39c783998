import numpy as np
import pytest

import biofw
from tests.people import images, write_set


def worst(result, system=0):
    return result[system].document["false_matches"] + result[system].document["misses"]


@pytest.fixture
def people(tmp_path):
    columns = images(enrolled=3, each=5)
    names = [f"{subject}/{number}.png" for number, subject in enumerate(columns["subject"])]
    return write_set(tmp_path, columns), dict(zip(names, columns["image"].astype(float), strict=True))


def test_the_named_gallery_sample_gave_the_score(people):
    manifest, pixels = people
    trials = worst(biofw.evaluate(manifest, "pixels | l1", jobs=1))
    for trial in trials:
        (compared,) = trial["compared"]
        distance = np.abs(pixels[compared["probe"]] - pixels[compared["template"]]).sum()
        assert distance == pytest.approx(trial["score"], rel=1e-5)
        assert compared["template"].startswith(trial["template_subject"])
    assert any(not it["template"].startswith(it["compared"][0]["template"]) for it in trials)


def test_each_branch_of_a_fusion_names_its_own_best_sample(people):
    lines = ["a = pixels | l1", "b = resize(4, 4) | pixels | l1", "min_max_sum(a, b)"]
    assert {len(it["compared"]) for it in worst(biofw.evaluate(people[0], lines, jobs=1), 2)} == {1, 2}


@pytest.mark.parametrize("rule", ["mean_score", "mean_feature"])
def test_a_template_that_counts_as_a_whole_keeps_its_name(people, tmp_path, rule):
    protocol = tmp_path / "whole.toml"
    protocol.write_text(f'format = 1\n[samples]\nmanifest = "list.csv"\n[templates]\nrule = "{rule}"\n')
    for trial in worst(biofw.evaluate(protocol, "pixels | l1", jobs=1)):
        assert trial["compared"][0]["template"] == trial["template"]
        assert trial["template"].endswith("(+2)")
