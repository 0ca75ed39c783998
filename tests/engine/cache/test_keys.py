"""A cached step is computed again when anything that it depends on changes, and only then."""

import sys
import types
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.engine.cache.bench import FEW, SAMPLES, install, replace_in
from tests.people import figures, images


def test_a_second_run_extracts_and_fits_nothing_again(run):
    first = run("mine | fitted | l1")
    assert run.calls.count("e") >= SAMPLES
    assert run.calls.count("f") == 1
    np.testing.assert_array_equal(run("mine | fitted | l1"), first)
    assert run.calls.count("e") < FEW
    assert "f" not in run.calls


def test_bundled_steps_are_cached_and_follow_an_earlier_step(run):
    run("resize(8, 8) | mine | l1")
    assert run.is_cached("resize(8, 8) | mine | l1")
    assert not run.is_cached("resize(8, 9) | mine | l1")


def test_failures_come_from_the_cache_with_their_reasons(run):
    run.add("""
    @biofw.preprocessor(cache=True)
    def picky(image):
        if image[0, 0] % 5 == 1:
            raise biofw.AcquisitionError(f"level {image[0, 0]}")
        return image
    """)
    run("picky | mine | l1")
    first = figures(run.result)
    assert run.is_cached("picky | mine | l1")
    assert figures(run.result) == first
    assert len(run.result[0].document["failures"]) > 5


def test_edited_code_is_run_again(run):
    run.follows(lambda: replace_in(run.plugin, "gain() * 1", "gain() * 2"))


def test_another_parameter_is_computed_again_and_both_are_kept(run):
    assert not np.array_equal(run("mine | l1"), run("mine(power=2) | l1"))
    assert run.is_cached("mine(power=1) | l1")


def test_the_file_that_a_parameter_names_is_followed(run):
    Path("model").write_text("1")
    run.follows(lambda: Path("model").write_text("2"), "modelled('model') | l1")
    assert run.is_cached("modelled('model') | l1")


def test_the_names_of_the_files_in_a_parameters_folder_are_followed(run):
    Path("model").mkdir()
    Path("model/a.txt").write_text("1")
    Path("model/b.txt").write_text("2")
    run.follows(lambda: Path("model/b.txt").rename("model/b.off"), "modelled('model') | l1")


@pytest.mark.parametrize(
    "key",
    [
        "gain()",
        "{'files': [Path('gain.txt')]}",
        "np.where(np.arange(5000) == 2500, gain(), 0)",
        "__import__('polars').DataFrame({'box': np.where(np.arange(50) == 25, gain(), 0)})",
        "([0] * int(gain()), [0] * (3 - int(gain())))",
    ],
    ids=["a number", "a file", "a long array", "a long table", "lists of other lengths"],
)
def test_what_cache_key_returns_is_followed(run, monkeypatch, key):
    run.add(f"""
    @biofw.extractor(cache=True)
    class Keyed:
        def cache_key(self):
            return {key}

        def extract(self, image):
            note("e")
            return image * gain()
    """)
    Path("gain.txt").write_text("1")
    run.follows(lambda: (monkeypatch.setenv("GAIN", "2"), Path("gain.txt").write_text("2")), "keyed | l1")
    assert run.is_cached("keyed | l1")


def add_column(manifest, name, value):
    header, *rows = manifest.read_text().splitlines()
    manifest.write_text("\n".join([f"{header},{name}", *(f"{row},{value}" for row in rows)]))


def test_a_step_that_takes_the_context_follows_the_metadata_and_the_seed(run):
    add_column(run.protocol, "light", 1.5)
    run.follows(lambda: replace_in(run.protocol, "probe,1.5", "probe,2.5"), "lit | l1")
    run.follows(lambda: None, "lit | l1", seed=1)
    assert run.is_cached("lit | l1")


def test_a_step_without_the_context_keeps_its_cache_under_other_metadata_and_seeds(run):
    run(seed=1)
    add_column(run.protocol, "light", 1)
    assert run.is_cached()


def test_a_step_that_draws_from_the_global_generators_follows_the_seed(run):
    run.add("biofw.extractor(name='noisy', cache=True)(lambda image: image + np.random.normal())")
    run.follows(lambda: None, "noisy | l1", seed=1)


def test_another_white_is_read_again(run):
    for path in run.folder.glob("set/*/*.png"):
        Image.fromarray(np.asarray(Image.open(path)).astype(np.uint16) * 257).save(path)
    run.follows(lambda: None, white=50_000)


def test_another_mark_for_holes_is_read_again(run):
    settings = 'format = 1\n[samples]\nmanifest = "list.csv"\n[channels.image]\nkind = "range"\nhole = 128'
    Image.fromarray(np.full((16, 16), 9, np.uint8)).save("set/s00003/13.png")
    run.protocol = run.protocol.with_name("depths.toml")
    run.protocol.write_text(settings)
    run.follows(lambda: replace_in(run.protocol, "128", "129"), "fill_holes | mine | l1")


@pytest.mark.parametrize("declared", [True, False])
def test_a_changed_reader_reads_again(run, site, declared):
    def reader(gain):
        read = f"lambda path: np.asarray(__import__('PIL.Image').Image.open(path)) // {gain}"
        install(site, f"biofw.reader('.own', name='own', cache={declared})({read})")

    reader(1)
    run.protocol = run.protocol.with_name("own.toml")
    run.protocol.write_text('format = 1\n[samples]\nmanifest = "list.csv"\n[channels.image]\nreader = "own"')
    run.follows(lambda: reader(2))
    assert run.is_cached() == declared


@pytest.mark.parametrize("name", ["s00001/5.png", "s00009/38.png"], ids=["training", "probe"])
def test_a_replaced_picture_is_read_again_and_only_its_shard(run, name):
    picture = Image.fromarray(np.full((16, 16), 9, np.uint8))
    run.follows(lambda: picture.save(run.folder / "set" / name), "mine | fitted | l1")
    assert 0 < run.calls.count("e") < SAMPLES / 2


def test_an_array_that_is_changed_in_place_is_read_again(run):
    run.protocol = images(trained=3)
    run.follows(lambda: run.protocol["image"][-1].fill(9), "mine | fitted | l1")


def test_removing_a_sample_leaves_most_shards_in_the_cache(run):
    run("mine | fitted | l1")
    replace_in(run.protocol, "s00000,s00000/0.png,train\n", "")
    run("mine | fitted | l1")
    assert run.calls.count("e") < SAMPLES / 2


def test_a_projector_follows_its_training_rows(run):
    """Both choices are among the enrolled rows, so all the features and subjects stay the same."""
    run.protocol = run.protocol.with_name("roles.toml")
    run.protocol.write_text(
        'format = 1\n[samples]\nfolder = "."\npattern = "{subject}/{n:d}.png"\n'
        "[roles]\ntrain = { n = [0, 4] }\ngallery = { n = [0, 1, 4, 5] }\nprobe = { n = [2, 3, 6, 7] }"
    )
    run.follows(lambda: replace_in(run.protocol, "[0, 4]", "[1, 5]"), "mine | fitted | l1")


def test_a_projector_follows_the_subjects_of_its_training_rows(run):
    run.follows(lambda: replace_in(run.protocol, "s00000,s00000/2", "s00001,s00000/2"), "mine | lda | l1")


def test_one_projector_on_two_kinds_of_features_keeps_both_fits(run):
    for fits in (2, 0):
        run("mine(power=sweep(1, 2)) | fitted | l1")
        assert run.calls.count("f") == fits


def test_each_fold_gets_the_projector_of_its_own_training_rows(run):
    run.protocol = run.protocol.with_name("splits.toml")
    run.protocol.write_text('format = 1\n[samples]\nfolder = "."\n[splits]\ntest_subjects = 20\nrepeats = 3')
    true = run("mine | fitted | l1", cache=False)
    for fits in (3, 0):
        np.testing.assert_array_equal(run("mine | fitted | l1"), true)
        assert run.calls.count("f") == fits


def test_a_projector_follows_the_seed(run):
    run.add("""
    @biofw.projector(cache=True)
    def drawn(training):
        weights = np.random.normal(size=training.gallery.shape[1:])
        return lambda features: features * weights
    """)
    run.follows(lambda: None, "mine | drawn | l1", seed=1)


def test_the_two_sides_of_a_projector_are_cached_apart(run):
    run.add("biofw.projector(name='sided', cache=True)(lambda training: (np.negative, np.sqrt))")
    run.protocol = run.protocol.with_name("pairs.toml")
    run.protocol.write_text('format = 1\n[samples]\nmanifest = "list.csv"\n[trials]\nall_pairs = true')
    np.testing.assert_array_equal(run("mine | sided | l1"), run("mine | sided | l1", cache=False))


def test_degraded_probes_do_not_get_the_cached_projections_of_plain_ones(run):
    run("mine | fitted | l1", degrade="noise", cache=False)
    true = figures(run.result)
    run("mine | fitted | l1", degrade="noise")
    assert figures(run.result) == true


def test_projections_of_two_random_fits_never_meet(run):
    run.add("""
    @biofw.projector(cache=True)
    def shifted(training):
        offset = 1000.0 * len(os.environ["FITS"])
        os.environ["FITS"] += "f"
        return lambda features: features.astype(float) + offset
    """)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FITS", "")
        run("mine | shifted | l1")
        replace_in(run.protocol, "s00023,s00023/95.png,probe", "s00023,s00023/95.png,gallery")
        np.testing.assert_array_equal(run("mine | shifted | l1"), run("mine | l1"))
        replace_in(run.protocol, "s00023,s00023/95.png,gallery", "s00023,s00023/95.png,probe")
        np.testing.assert_array_equal(run("mine | shifted | l1"), run("mine | l1"))


def test_a_new_fit_does_not_meet_the_cached_gallery_of_another(run, monkeypatch):
    run.add("biofw.projector(name='shifted', cache=True)(lambda training: lambda rows: rows + gain() ** 9)")
    run("pixels | shifted | l1", degrade="noise")
    monkeypatch.setenv("GAIN", "2")
    run("pixels | shifted | l1", degrade="blur")
    cached = run.result.document["robustness"]
    run("pixels | shifted | l1", degrade="blur", cache=False)
    assert cached == run.result.document["robustness"]


def test_a_package_that_was_edited_after_its_import_is_not_cached(run, site):
    library = install(site, "biofw.preprocessor(name='packaged', cache=True)(lambda image: image * 1)")
    run("packaged | mine | l1")
    assert run.is_cached("packaged | mine | l1")
    replace_in(Path(library.__file__), "* 1", "* 2")
    old = run("packaged | mine | l1")  # still the code that was imported
    install(site, "biofw.preprocessor(name='packaged', cache=True)(lambda image: image * 2)")
    np.testing.assert_array_equal(run("packaged | mine | l1"), 2 * old)


@pytest.mark.parametrize("method", ["cache_key", "other"])
def test_a_notebooks_step_is_cached_only_with_a_cache_key(run, monkeypatch, method):
    monkeypatch.setitem(sys.modules, "notebook", notebook := types.ModuleType("notebook"))
    cell = f"""import biofw\n@biofw.preprocessor(cache=True)\nclass Cell:
        def {method}(self): return 1
        def preprocess(self, image): return image"""
    exec(cell, vars(notebook))
    run("cell | mine | l1")
    assert run.is_cached("cell | mine | l1") == (method == "cache_key")
