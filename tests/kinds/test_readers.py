import numpy as np
import pytest

import biofw
from biofw.testing import check
from tests.people import score_matrix, vectors, write_plugin

ECG = """
    @biofw.reader(".dat")
    def leads(path):
        return np.fromfile(path, "<i2").reshape(-1, 2), {"rate": 500}

    @biofw.extractor
    def as_given(signal, context):
        assert (signal.dtype, signal.shape, context.metadata["rate"]) == (np.int16, (8, 2), "500")
        return signal.astype(float)
"""


@pytest.fixture
def signals(tmp_path):
    columns = vectors()
    stored = (1000 * columns["embedding"]).astype("<i2")
    for number, (subject, signal) in enumerate(zip(columns["subject"], stored, strict=True)):
        (tmp_path / "set" / subject).mkdir(parents=True, exist_ok=True)
        signal.tofile(tmp_path / "set" / subject / f"{number}.DAT")
    return stored.astype(float)


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_reader_gives_its_array_and_its_facts_to_the_first_step(tmp_path, signals, jobs):
    plugin = write_plugin(tmp_path / "mine.py", ECG)
    result = biofw.evaluate(tmp_path / "set", "as_given | l1", plugins=plugin, jobs=jobs)
    probes = np.delete(signals, slice(None, None, 4), axis=0)
    assert np.allclose(score_matrix(result), -np.abs(probes[:, None] - signals[::4]).sum(axis=2))
    assert "mine.py" in result.document["record"]["versions"]


def test_files_without_a_reader_are_refused_with_the_remedy(tmp_path, signals):
    with pytest.raises(biofw.InputError, match=r"0\.DAT.*@biofw\.reader"):
        biofw.evaluate(tmp_path / "set", "l1")


def test_a_damaged_file_is_named_or_counts_as_a_failure(tmp_path, signals):
    plugin = write_plugin(tmp_path / "mine.py", ECG)
    (tmp_path / "set/s00001/5.DAT").write_bytes(b"odd length")
    with pytest.raises(biofw.InputError, match=r"s00001/5\.DAT.*reshape"):
        biofw.evaluate(tmp_path / "set", "l1", plugins=plugin)
    result = biofw.evaluate(tmp_path / "set", "l1", plugins=plugin, keep_going=True)
    assert result[0].metrics["fta"]["count"] == 1


def test_a_readers_own_fault_is_the_plugins(tmp_path, signals):
    biofw.reader(".dat", name="faulty")(lambda path: path.missing)
    with pytest.raises(biofw.PluginError, match=r"(?s)faulty failed on .*AttributeError"):
        biofw.evaluate(tmp_path / "set", "l1")


def test_two_readers_of_one_suffix_need_a_choice(tmp_path, signals):
    biofw.reader(".dat", name="whole")(lambda path: np.fromfile(path, "<i2"))
    biofw.reader(".dat", name="half")(lambda path: np.fromfile(path, "<i2")[:8])
    with pytest.raises(biofw.InputError, match="whole and half both take it"):
        biofw.evaluate(tmp_path / "set", "l1")
    (tmp_path / "p.toml").write_text(
        'format = 1\n[samples]\nfolder = "set"\n[channels.image]\nreader = "half"'
    )
    assert biofw.evaluate(tmp_path / "p.toml", "l1")[0].document["cost"]["template_bytes"] == 16


def test_an_own_reader_comes_before_a_bundled_one(tmp_path):
    for name in ("a/1", "a/2", "b/1", "b/2"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / f"{name}.png").write_text(name)
    biofw.reader(".png", name="letters")(lambda path: np.frombuffer(path.read_bytes(), np.uint8))
    assert biofw.evaluate(tmp_path, "l1")[0].metrics["rank1"]["value"] == 1


def test_the_checks_find_a_reader_that_is_not_repeatable(tmp_path, signals):
    steady = biofw.reader(".dat", name="steady")(lambda path: np.fromfile(path, "<i2"))
    noisy = biofw.reader(".dat", name="noisy")(lambda path: np.random.default_rng().random(4))
    assert check(steady, samples=[tmp_path / "set"]).passed
    assert list(check(noisy, samples=[tmp_path / "set"]).failures) == ["determinism"]
