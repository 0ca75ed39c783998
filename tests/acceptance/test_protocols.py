"""The bundled protocols and bob.bio's, on the real data."""

from collections import Counter

import pytest

import biofw
from biofw.protocols.load import load_protocol
from biofw.protocols.role_counts import trials_due
from tests.docs.pages import Reader
from tests.protocol_files import spelt_pairs


@pytest.mark.parametrize(
    ("name", "folds", "trials"),
    [
        ("orl", 1, (200, 200 * 39)),
        ("yaleb", 1, (2376, 2376 * 37)),
        ("yaleb-3d", 4, (1695, 14455)),
        ("lfw", 10, (3000, 3000)),
    ],
)
def test_trial_counts(real_data, name, folds, trials):
    protocol = load_protocol(name, data=real_data / name)
    assert (len(protocol.folds), trials_due(protocol, protocol.folds)) == (folds, trials)


def test_yalebs_subsets_are_bands_of_the_light_angle(real_data):
    samples, with_angles = (
        load_protocol(name, data=real_data / name).samples for name in ("yaleb", "yaleb-3d")
    )
    angle = dict(zip(with_angles.names, map(float, with_angles.metadata["light_angle"]), strict=True))
    subsets = samples.metadata["subset"]
    assert Counter(subsets[:64]) == {"1": 7, "2": 12, "3": 12, "4": 14, "5": 19}
    by_angle = [subset for _, subset in sorted(zip(map(angle.get, samples.names), subsets, strict=True))]
    assert by_angle == sorted(subsets)


def test_lfws_lists_without_their_count_lines(real_data, tmp_path):
    data = real_data / "lfw"
    (tmp_path / "pairs.txt").write_text((data / "pairs.txt").read_text().split("\n", 1)[1])
    protocol = load_protocol(tmp_path / "pairs.txt", data=data)
    assert [len(fold.pairs.probes) for fold in protocol.folds] == [600] * 10
    assert protocol.notes[:1] == ["pairs.txt was read in the format lfw."]
    development = load_protocol(data / "pairsDevTrain.txt")
    assert trials_due(development, development.folds) == (1100, 1100)


def test_bobs_orl_protocol_equals_the_same_lists_as_a_manifest(real_data, tmp_path):
    bob = real_data / "bob-protocols/orl"
    rows = ["subject,image,role"]
    for role, name in (("gallery", "dev/for_enrolling.csv"), ("probe", "dev/for_probing.csv")):
        cells = (line.split(",") for line in (bob / name).read_text().split()[1:])
        rows += [f"{subject},{path}.pgm,{role}" for path, subject, _ in cells]
    (tmp_path / "same.csv").write_text("\n".join(rows))
    result = biofw.evaluate([bob, tmp_path / "same.csv"], "lbp_hist", data=real_data / "orl", jobs=1)
    as_is, rewritten = result.document["systems"]
    assert as_is["metrics"] == rewritten["metrics"]
    assert (as_is["counts"]["genuine"], as_is["counts"]["impostor"]) == (100, 1900)


def test_bobs_sparse_example(real_data):
    protocol = load_protocol(real_data / "bob-protocols/sparse-example")
    assert trials_due(protocol, protocol.folds) == (3, 6)
    assert [pair.count("+") for pair in spelt_pairs(protocol, protocol.development)[0].split()] == [6, 6]


def test_the_manuals_page_works(real_data, tmp_path):
    reader = Reader(tmp_path, real_data)
    reader.follow("docs/protocols.md")
    reader.follow("docs/protocol-files.md")
    assert "in 5 folds" in reader.output["biofw protocols check lighting.toml --data data/yaleb"]
    assert "150 probes" in reader.run_script()
