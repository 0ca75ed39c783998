import importlib
import pickle

import numpy as np
import pytest

import biofw
from biofw.components.parameters import build, parameters
from biofw.components.registry import Registry
from tests.people import images, score_matrix, vectors, write_plugin


def test_a_decorated_function_stays_a_function_and_its_keywords_become_parameters():
    @biofw.extractor
    def row_means(image, *, power: float = 1.0):
        return image.mean(axis=1) ** power

    assert row_means(np.full((2, 3), 2.0), power=2).tolist() == [4, 4]
    cls = Registry.load().get("row_means")
    assert parameters(cls) == [("power", "float", "1.0")]
    assert build("row_means", cls, [3]).extract(np.full((1, 3), 2.0)).tolist() == [8]
    with pytest.raises(biofw.InputError, match='power must be float, but got "high"'):
        build("row_means", cls, ["high"])


def test_defining_a_name_again_replaces_it():
    for factor in (1, 2):
        biofw.extractor(name="scaled")(lambda image, by=factor: image * by)
    assert Registry.load().get("scaled")().extract(np.ones(1)).tolist() == [2]


def test_each_kind_of_function_runs_in_a_system():
    @biofw.preprocessor
    def halved(image):
        return image / 2

    @biofw.extractor(batch=True)
    def flat(stack):
        return stack.reshape(len(stack), -1)

    @biofw.projector
    def centred(training):
        mean = training.gallery.mean(axis=0)
        return lambda features: features - mean

    @biofw.matcher(direction="distance")
    def largest_gap(probe, gallery):
        return np.abs(probe - gallery).max()

    @biofw.fuser
    def doubled(scores):
        return 2 * scores[0]

    columns = images(subjects=4, each=2)
    result = biofw.evaluate(columns, "doubled(halved | flat | centred | largest_gap)")
    pixels = columns["image"].astype(float)
    expected = -np.abs(pixels[1::2, None] - pixels[None, ::2]).max(axis=(2, 3))
    np.testing.assert_allclose(score_matrix(result), expected, atol=1e-3)


def test_a_decorated_class_becomes_a_frozen_dataclass():
    @biofw.matcher(direction="similarity")
    class DotProduct:
        gain: float = 1.0

        def compare(self, probes, gallery):
            return self.gain * probes @ gallery.T

    columns = vectors(subjects=3, each=2)
    result = biofw.evaluate(columns, 'channel("embedding") | dot_product(gain=2)')
    rows = columns["embedding"]
    np.testing.assert_allclose(score_matrix(result), 2 * rows[1::2] @ rows[::2].T, rtol=1e-5)


def test_a_matcher_must_declare_its_direction():
    with pytest.raises(biofw.PluginError, match="must set direction"):
        biofw.matcher(lambda probe, gallery: 0.0)


def test_a_function_component_of_a_file_pickles(tmp_path):
    plugin = write_plugin(tmp_path / "mine.py", "@biofw.extractor\ndef times(image, by=2): return image * by")
    component = Registry.load([plugin]).get("times")(by=5)
    assert pickle.loads(pickle.dumps(component)).extract(np.ones(1)).tolist() == [5]


def test_a_file_that_fails_to_load_shows_its_own_line(tmp_path):
    plugin = write_plugin(tmp_path / "mine.py", "value = 1 / 0")
    with pytest.raises(biofw.PluginError, match=r"(?s)mine.py.*value = 1 / 0.*ZeroDivisionError"):
        Registry.load([plugin])


def test_a_file_may_not_take_a_name_that_is_in_use(tmp_path):
    plugin = write_plugin(tmp_path / "mine.py", "@biofw.extractor\ndef hog(image): return image")
    with pytest.raises(biofw.InputError, match=r"both biofw and mine\.py define hog"):
        Registry.load([plugin])


@pytest.mark.parametrize("name", ["hog", "dct"])
def test_a_clash_in_a_notebook_is_reported_once_and_then_forgotten(name):
    biofw.extractor(name=name)(lambda image: image)
    with pytest.raises(biofw.InputError, match=f"both.* and .*{__name__}"):
        biofw.evaluate(images(), "dct")
    assert biofw.evaluate(images(), ["dct", "hog | l1"])[1].counts["genuine"] == 36


@pytest.mark.skipif(np.lib.NumpyVersion(np.__version__) < "2.4.0", reason="ufuncs have no signature yet")
def test_a_ufunc_can_be_wrapped():
    biofw.preprocessor(np.log1p)
    assert build("log1p", Registry.load().get("log1p")).preprocess(np.zeros(1)).tolist() == [0]


def test_a_step_on_single_samples_cannot_be_fitted():
    with pytest.raises(biofw.PluginError, match="is a projector"):

        @biofw.extractor
        class Learner:
            def fit(self, training): ...

            def extract(self, image): ...


def test_a_matcher_with_the_wrong_direction_is_pointed_out():
    biofw.matcher(name="gap", direction="similarity")(lambda probe, gallery: abs(probe - gallery).sum())
    assert "right direction" in biofw.evaluate(images(), "gap")[0].document["notes"][-1]


def test_a_file_that_was_also_imported_is_one_plugin(tmp_path, monkeypatch):
    plugin = write_plugin(tmp_path / "twice.py", "@biofw.extractor\ndef top(image): return image[0]")
    monkeypatch.syspath_prepend(tmp_path)
    importlib.import_module("twice")
    assert Registry.load([plugin]).components["top"].package == "twice.py"


def test_a_kernel_is_compiled_again_when_a_module_beside_it_changes(tmp_path):
    source = """
        from constants import STEP

        @biofw.kernel
        def stepped(value):
            return value + STEP

        biofw.extractor(name="shifted")(lambda image: stepped(image))
    """
    plugin = write_plugin(tmp_path / "mine.py", source)
    for step in (1, 20):
        (tmp_path / "constants.py").write_text(f"STEP = {step}")
        assert Registry.load([plugin]).get("shifted")().extract(0) == step
    assert len(list(tmp_path.rglob("*.nbi"))) == 2
