from dataclasses import dataclass

import numpy as np
import pytest

import biofw
from biofw.testing import assert_conforms, check


@dataclass(frozen=True)
class Rows:
    formula: str = "plain"

    def extract(self, image):
        centred = image - image.mean()
        return {
            "plain": image,
            "centred": centred,
            "scaled": image / (image.max() or 1),
            "standard": centred / (image.std() or 1),
            "order": image[1:] > image[:-1],
        }[self.formula]


@pytest.mark.parametrize(
    ("formula", "holding"),
    [
        ("plain", []),
        ("centred", ["offset"]),
        ("scaled", ["gain"]),
        ("standard", ["offset", "gain"]),
        ("order", ["offset", "gain", "monotonic"]),
    ],
)
def test_invariances(formula, holding):
    report = assert_conforms(Rows, parameters={"formula": formula})
    assert [name for name, holds in report.invariances.items() if holds] == holding
    assert report.seconds_per_sample > 0
    assert "for each sample" in str(report)


def test_lbp_is_invariant_to_monotonic_maps_only_on_whole_pixels():
    assert check('lbp(sampling="nearest")').invariances["monotonic"]
    bilinear = check("lbp", parameters={"sampling": "bilinear"})
    assert bilinear.invariances == {"offset": True, "gain": True, "monotonic": False}


def test_an_instance_keeps_its_parameters():
    assert check(Rows("order")).invariances["monotonic"]


def test_a_check_leaves_a_notebooks_class_as_it_was():
    notebook = {"__name__": "__main__", "dataclass": dataclass, "ROW": 0}
    exec("@dataclass\nclass Row:\n  gain: int = 1\n  def extract(self, image): return image[ROW]", notebook)
    assert check(notebook["Row"])
    assert check(notebook["Row"])
    notebook["ROW"] = 1
    assert notebook["Row"]().extract(["first", "second"]) == "second"


def test_a_name_may_come_from_a_plugin_file(tmp_path):
    file = tmp_path / "mine.py"
    file.write_text("import biofw\n@biofw.extractor\ndef top_row(image):\n    return image[0]\n")
    assert check("top_row", plugins=[file]).kind == "extractor"


@dataclass(frozen=True)
class Picky:
    def extract(self, image, context):
        if context.metadata.get("pose") != "frontal":
            raise biofw.AcquisitionError("not frontal")
        if image.shape != (5, 3):
            raise biofw.InputError("it takes 5x3 images.")
        return image


def test_own_samples_and_context():
    samples = np.random.default_rng(0).integers(0, 256, (3, 5, 3))
    frontal = biofw.Context(metadata={"pose": "frontal"})
    with pytest.raises(biofw.InputError, match="could acquire none of the samples"):
        check(Picky, samples=samples)
    with pytest.raises(biofw.InputError, match=r"takes 5x3 images.*samples="):
        check(Picky, context=frontal)
    assert check(Picky, samples=samples, context=frontal)
    assert check(Picky, samples=samples, context=[frontal, biofw.Context(), frontal])


@dataclass(frozen=True)
class PackedHamming:
    direction = "distance"

    def compare(self, probes, gallery):
        return np.bitwise_count(probes[:, None] ^ gallery).sum(axis=2)


def test_own_features_keep_their_type():
    codes = np.random.default_rng(0).integers(0, 256, (3, 32), np.uint8).repeat(2, axis=0)
    assert not check(PackedHamming)
    assert check(PackedHamming, samples=codes, subjects=list("aabbcc"))


@pytest.mark.parametrize(
    ("target", "options", "words"),
    [
        ("lbq", {}, "Did you mean"),
        ("lbp | l1", {}, "one component at a time"),
        ("lbp", {"parameters": {"radios": 2}}, "Did you mean 'radius'"),
        ("lbp", {"context": [biofw.Context()]}, "6 samples and 1 contexts"),
        ("l1", {"samples": np.eye(4)}, "subjects="),
        ("l1", {"samples": np.eye(4), "subjects": "abcd"}, "two or more subjects"),
        ("l1", {"samples": np.eye(2), "subjects": "ab"}, "at least 4"),
        ("z_norm", {"samples": np.eye(4)}, "takes no samples"),
    ],
)
def test_bad_input_names_its_cause(target, options, words):
    with pytest.raises(biofw.InputError, match=words):
        check(target, **options)


def test_an_undecorated_function_is_told_so():
    with pytest.raises(biofw.PluginError, match="Decorate it"):
        check(lambda image: image)
