"""Costs, attacks, retrieval, fairness, fusion and quality on real scores, against an independent script."""

import json

import numpy as np
import polars as pl
import pytest

import biofw
from biofw_plugins.fusers.scaling import FixedScale

VOXCELEB = ("--columns", "sc=score,lab=label,ref_file=gallery,com_file=probe", "--pattern", "{subject}/**")


@pytest.fixture
def scores(real_data):
    return real_data / "scores"


@pytest.fixture
def metrics(cli):
    return lambda *arguments: json.loads(cli("metrics", *arguments, "--json").stdout)


def repeated(option, values):
    return [word for value in values for word in (option, value)]


def values(figures, *keys):
    return pytest.approx([figures[key]["value"] for key in keys], abs=6e-7)


@pytest.mark.parametrize(
    ("network", "expected", "column", "ratio", "chance"),
    [
        ("v2", [0.024023, 0.154951, 0.258215, 0.094738], "nationality", 5.1, (0.44, 0.52)),
        ("l", [0.043733, 0.283257, 0.441578, 0.165346], "gender", 1.24, (0, 0.002)),
    ],
)
def test_voxceleb(scores, metrics, network, expected, column, ratio, chance):
    folder, asked = scores / "voxceleb1-h", ["min_dcf(prior=0.05)", "min_dcf", "min_cllr"]
    people = "--join", folder / "vox1_meta.csv", "--join-columns", "VoxCeleb1 ID=subject", "--by", column
    file = folder / f"resnetse34{network}_H-eval_scores.csv.xz"
    (system,) = metrics(file, *VOXCELEB, *people, *repeated("--metric", asked))["systems"]
    assert expected == values(system["metrics"], "eer", *asked)
    gap = system["groups"]["disparity"]["fnmr"]
    assert gap["max_over_min"] == pytest.approx(ratio, rel=0.01)
    assert chance[0] < gap["p_value"] < chance[1]


def test_a_verifier_under_attack(scores, metrics):
    files = scores / "asvspoof2019/eval-verifier.txt.gz", "--join", scores / "asvspoof2019/eval-key.txt.gz"
    (system,), at = metrics(*files, "--threshold", 0.44275855)["systems"], "@threshold=0.44275855"
    assert values(system["metrics"], "eer", f"fmr{at}", f"fnmr{at}") == [0.016387, 0.011612, 0.019181]
    together = {kind: rates[f"iapar{at}"] for kind, rates in system["all_attacks"].items()}
    assert values(together, "pooled", "worst") == [0.665133, 0.996744]
    assert together["worst"]["species"] == "A16"


def test_a_detector(scores, metrics):
    (system,) = metrics(scores / "asvspoof2019/eval-detector.csv.gz", "--threshold", 0)["systems"]
    at_zero = [f"{name}@threshold=0.0" for name in ("bpcer", "apcer", "apcer_pooled")]
    expected = [0.008281, 0.016315, 0.001768, 0.257631, 0.077690]
    assert expected == values(system["metrics"], "eer", "bpcer@apcer=0.05", *at_zero)
    assert system["metrics"][at_zero[1]]["species"] == "A18"


def test_re_identification(scores, metrics):
    lists = "probe_subjects='query_id.txt.gz', gallery_subjects='gallery_id.txt.gz'"
    lists += ", probe_cameras='query_cam.txt.gz', gallery_cameras='gallery_cam.txt.gz'"
    given = scores / "reid/query_gallery_distance.txt.gz", "--distance", "--format", f"matrix({lists})"
    (system,) = metrics(*given, "--exclude-same", "camera")["systems"]
    assert values(system["metrics"], "map", "minp", "rank1") == [0.665186, 0.536819, 0.68]


def test_quality(scores, metrics):
    files, names = (scores / "quality/mated.csv.gz", "--join", scores / "quality/quality.csv.gz"), "12345"
    (system,) = metrics(*files, *repeated("--quality", [f"q{it}" for it in names]))["systems"]
    areas = [system["quality"]["pauc"][f"q{it}"]["value"] for it in names]
    assert areas == pytest.approx([0.0069597, 0.0093187, 0.0078433, 0.0091139, 0.0070678], abs=6e-8)


def test_four_matchers_fused_on_half_of_the_subjects(scores):
    names = ["face-C", "face-G", "finger-left", "finger-right"]
    matrices = [
        pl.read_csv(scores / f"bssr1/{name}.csv.gz").to_numpy()[:, 1:].astype(float) for name in names
    ]

    def table(part):
        people = [*range(517)][part]
        sides = [it for it in people for _ in people], people * len(people)
        columns = {name: matrix[part, part].ravel() for name, matrix in zip("abcd", matrices, strict=True)}
        return columns | {"probe": sides[0], "probe_subject": sides[0], "gallery_subject": sides[1]}

    @biofw.fuser
    class ByAllScores:
        """As z_score_sum, but the genuine scores count towards the mean and the deviation too."""

        def fit(self, training):
            scores = training.held_out()[0]
            return FixedScale(scores.mean(axis=1), scores.std(axis=1), np.ones(4))

        def fuse(self, scores):
            raise NotImplementedError

    halves = table(slice(258)), table(slice(258, None))
    for fuser, expected in {"by_all_scores": (258, 2, 26), "z_score_sum": (259, 3, 26)}.items():
        result = biofw.measure(halves[1], development=halves[0], score_column=[*"abcd"], fuse=fuser)
        misses = [system.metrics["fnmr@fmr=0.001"]["count"] for system in result]
        assert (result["fused"].metrics["rank1"]["count"], misses[4], min(misses[:4])) == expected
