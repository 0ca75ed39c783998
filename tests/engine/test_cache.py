import importlib
import os
import sqlite3
import stat
import sys
import textwrap
import types
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from PIL import Image

import biofw
from biofw.engine import job_notes
from biofw.engine.cache import store
from biofw.engine.extract import extraction
from biofw.engine.fit import projection
from tests.people import figures, images, score_matrix, write_plugin, write_set

SAMPLES, FEW = 96, 16
"""How many samples the set has, and more calls than trying, timing and auditing a step take."""
AUDITED_SAMPLES = extraction.AUDITED_SAMPLES

PLUGIN = """
    import os
    from pathlib import Path

    from calls import note

    def gain():
        return float(os.environ.get("GAIN", 1))

    @biofw.extractor(cache=True)
    def mine(image, power=1):
        note("e")
        return image ** power * gain() * 1

    @biofw.preprocessor
    def undeclared(image):
        return image * gain()

    @biofw.extractor(cache=True)
    def modelled(image, model: Path):
        note("e")
        files = model.glob("*.txt") if model.is_dir() else [model]
        return image * sum(float(file.read_text()) for file in files)

    @biofw.extractor(cache=True)
    def lit(image, context):
        note("e")
        return image * float(context.metadata["light"]) + context.seed % 7

    @biofw.projector(cache=True)
    def fitted(training):
        note("f")
        mean = training.gallery.mean()
        return lambda features: features / mean
"""


@pytest.fixture(autouse=True)
def everything_is_slow(monkeypatch):
    monkeypatch.setattr(store, "SECONDS_FOR_A_BYTE", 0)
    monkeypatch.setattr(projection, "QUICK_FIT_SECONDS", 0)


@pytest.fixture(autouse=True)
def unaudited(monkeypatch):
    """The audit would hide most faults of a key."""
    monkeypatch.setattr(extraction, "AUDITED_SAMPLES", 0)


@pytest.fixture
def audited(unaudited, monkeypatch):
    monkeypatch.setattr(extraction, "AUDITED_SAMPLES", AUDITED_SAMPLES)


class Bench:
    """A set on disk and a plugin file. A call gives the scores, and leaves what ran in `calls`."""

    def __init__(self, folder):
        self.folder, self.calls = folder, []
        columns = images(subjects=24, trained=3)
        columns["image"][13] = 0  # the first probe, which every step is tried on, shows no gain
        self.protocol = write_set(folder / "set", columns)
        self.plugin = write_plugin(folder / "mine.py", PLUGIN)

    def add(self, source):
        self.plugin.write_text(self.plugin.read_text() + textwrap.dedent(source))

    def __call__(self, system="mine | l1", **options):
        self.calls.clear()
        self.result = biofw.evaluate(self.protocol, system, plugins=self.plugin, jobs=1, **options)
        self.notes = " ".join(self.result[0].document["notes"])
        return score_matrix(self.result)

    def follows(self, change, system="mine | l1", **options):
        """Assert that the scores after a change are new, and are those of a run without the cache."""
        before = self(system)
        change()
        true = self(system, cache=False, **options)
        assert not np.array_equal(true, before)
        np.testing.assert_array_equal(self(system, **options), true)

    def is_cached(self, system="mine | l1"):
        """Tell whether this run, with the cache as it is now, extracts next to nothing."""
        self(system)
        return self.calls.count("e") < FEW


@pytest.fixture
def run(tmp_path, monkeypatch):
    bench, calls = Bench(tmp_path), types.ModuleType("calls")
    calls.note = bench.calls.append
    monkeypatch.setitem(sys.modules, "calls", calls)
    monkeypatch.chdir(tmp_path)
    return bench


@pytest.fixture
def site(tmp_path, monkeypatch):
    """A folder of installed packages."""
    (folder := tmp_path / "site").mkdir()
    monkeypatch.syspath_prepend(folder)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield folder
    sys.modules.pop("library", None)


def install(site, source):
    """Install the module `library` at version 1.0, long ago, and import it as a new process would."""
    (site / "library-1.0.dist-info").mkdir(exist_ok=True)
    os.utime(write_plugin(site / "library.py", source), (0, 0))
    sys.modules.pop("library", None)
    importlib.invalidate_caches()
    return importlib.import_module("library")


def replace_in(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def entries():
    return store.Cache.open().sizes()


def test_a_projector_follows_a_global_that_a_script_sets(run, site):
    source = "DIM = 2\nbiofw.projector(name='first')(lambda training: lambda rows: rows[:, :DIM])"
    library = install(site, source)
    run.follows(lambda: setattr(library, "DIM", 9), "mine | first | l1")


def test_a_step_follows_a_threshold_that_the_first_probe_passes(run, site):
    source = """
        LIMIT = 255

        @biofw.preprocessor
        def screened(image):
            if image.mean() > LIMIT:
                raise biofw.AcquisitionError("too bright")
            return image
    """
    library = install(site, source)
    assert not np.isnan(run("screened | mine | l1")).any()
    library.LIMIT = 128
    np.testing.assert_array_equal(
        scores := run("screened | mine | l1"), run("screened | mine | l1", cache=False)
    )
    assert np.isnan(scores).any()


def test_a_step_follows_a_library_that_is_reinstalled_at_the_same_version(run, site):
    install(site, "def scale(image): return image")
    run.add("import library; biofw.extractor(name='scaled')(lambda image: library.scale(image))")
    run.follows(lambda: install(site, "def scale(image): return 2 * image"), "scaled | l1")


def write_database(gain):
    with closing(sqlite3.connect("landmarks.db")) as database:
        database.execute(f"pragma user_version = {gain}")
    Path("landmarks.py").write_text(
        "import sqlite3, contextlib\ndef gain():\n"
        "    with contextlib.closing(sqlite3.connect('landmarks.db')) as database:\n"
        "        return database.execute('pragma user_version').fetchone()[0]"
    )


HIDDEN_INPUTS = {
    "a config file": (
        "__import__('runpy').run_path('config.py')['GAIN']",
        lambda gain, _: Path("config.py").write_text(f"GAIN = {gain}"),
    ),
    "a lazy setting": (
        "__import__('settings').GAIN",
        lambda gain, _: Path("settings.py").write_text(f"GAIN = {gain}"),
    ),
    "variables by prefix": (
        "sum(int(value) for name, value in os.environ.items() if name.startswith('MINE_'))",
        lambda gain, monkeypatch: monkeypatch.setenv("MINE_GAIN", str(gain)),
    ),
    "a csv": (
        "__import__('polars').read_csv('boxes.csv').item()",
        lambda gain, _: pl.DataFrame({"gain": [gain]}).write_csv("boxes.csv"),
    ),
    "a parquet file": (
        "__import__('polars').read_parquet('weights.parquet').item()",
        lambda gain, _: pl.DataFrame({"gain": [gain]}).write_parquet("weights.parquet"),
    ),
    "a helper's database": ("__import__('landmarks').gain()", lambda gain, _: write_database(gain)),
}


@pytest.mark.parametrize(("read", "write"), HIDDEN_INPUTS.values(), ids=HIDDEN_INPUTS)
def test_an_undeclared_step_follows_whatever_it_reads(run, monkeypatch, read, write):
    run.add(f"biofw.preprocessor(name='reading')(lambda image: image * {read})")
    write(1, monkeypatch)
    run.follows(lambda: write(2, monkeypatch), "reading | resize(8, 8) | l1")


def test_nothing_after_an_undeclared_step_is_stored(run):
    run("undeclared | mine | fitted | l1")
    assert not entries()


def test_a_subclass_does_not_inherit_the_declaration_of_a_bundled_step(run, monkeypatch):
    run.add("""
    from biofw_plugins.extractors.pixels import Pixels

    @biofw.extractor
    class Gained(Pixels):
        def extract(self, image):
            return image * gain()
    """)
    run.follows(lambda: monkeypatch.setenv("GAIN", "2"), "gained | l1")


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


@pytest.mark.usefixtures("audited")
def test_a_false_declaration_is_found_out_named_and_mended(run, monkeypatch):
    run.follows(lambda: monkeypatch.setenv("GAIN", "2"))
    assert "cached features of mine were stale" in run.notes
    assert "cache_key()" in run.notes
    np.testing.assert_array_equal(run(), run(cache=False))
    assert run.is_cached()
    assert "stale" not in run.notes


@pytest.mark.usefixtures("audited")
def test_a_sample_that_fails_now_or_no_longer_sets_off_the_alarm(run, monkeypatch):
    run.add("""
    @biofw.extractor(cache=True)
    def moody(image):
        if gain() > 1 and image.any():
            raise biofw.AcquisitionError("no face")
        return image
    """)
    for gain in "21":
        run.follows(lambda gain=gain: monkeypatch.setenv("GAIN", gain), "moody | l1")
        assert "were stale" in run.notes


@pytest.mark.usefixtures("audited")
def test_each_run_audits_a_few_other_samples_without_a_false_alarm(run):
    run.add("biofw.extractor(name='told', cache=True)(lambda image, context: note(context.name) or image)")
    run("told | l1")
    seen = []
    for _ in range(4):
        run("told | l1")
        seen.append(set(run.calls))
        assert "stale" not in run.notes
    assert all(AUDITED_SAMPLES <= len(names) <= AUDITED_SAMPLES + 1 for names in seen)
    assert len(set().union(*seen)) > AUDITED_SAMPLES + 1


def test_only_a_slow_undeclared_step_is_told_how_to_be_cached(run, monkeypatch):
    monkeypatch.setattr(job_notes, "SLOW_SECONDS", np.inf)
    run("undeclared | mine | l1")
    assert not run.notes
    monkeypatch.setattr(job_notes, "SLOW_SECONDS", 0)
    run("undeclared | mine | l1")
    assert "undeclared is slow" in run.notes
    assert "@biofw.preprocessor(cache=True)" in run.notes
    assert "mine is slow" not in run.notes


def test_features_that_are_quicker_to_compute_than_to_read_are_not_stored(run, monkeypatch):
    monkeypatch.setattr(store, "SECONDS_FOR_A_BYTE", 1e6)
    run()
    assert not entries()


def test_a_quick_fit_is_made_in_every_run(run, monkeypatch):
    monkeypatch.setattr(projection, "QUICK_FIT_SECONDS", np.inf)
    run("mine | fitted | l1")
    assert run.is_cached("mine | fitted | l1")
    assert run.calls.count("f") == 1


def test_the_cap_holds_after_every_write_and_the_oldest_entries_go(run, monkeypatch):
    monkeypatch.setenv("BIOFW_CACHE_MAX_GB", "0.00025")
    totals, put = [], store.CacheWriter.put

    def measured(*arguments):
        put(*arguments)
        totals.append(sum(entries().values()))

    monkeypatch.setattr(store.CacheWriter, "put", measured)
    run("mine(power=1) | l1")
    run("mine(power=sweep(2, 3, 4)) | l1")
    assert 200_000 < max(totals) <= 250_000
    assert not run.is_cached("mine(power=1) | l1")


def test_features_that_are_larger_than_the_cap_do_not_push_others_out(run, monkeypatch):
    monkeypatch.setenv("BIOFW_CACHE_MAX_GB", "0.00025")
    run()
    run("resize(32, 32) | l1")
    assert run.is_cached()


@pytest.mark.parametrize(("package", "kept"), [("unrelated-1.0", True), ("numpy-99.0", False)])
def test_only_a_numerical_library_empties_the_cache_when_it_is_installed(run, site, package, kept):
    run()
    (site / f"{package}.dist-info").mkdir()
    (site / "unrelated.py").write_text("")
    assert run.is_cached() == kept


@pytest.mark.parametrize(
    "damage",
    [
        lambda own, _: own[: len(own) // 3],
        lambda own, _: own[: len(own) // 2] + bytes([own[len(own) // 2] ^ 1]) + own[len(own) // 2 + 1 :],
        lambda own, other: other,
    ],
    ids=["cut", "one bit", "another entry"],
)
def test_damaged_entries_are_computed_again(run, damage):
    before = run()
    contents = [path.read_bytes() for path in entries()]
    for number, path in enumerate(entries()):
        path.write_bytes(damage(contents[number], contents[number - 1]))
    np.testing.assert_array_equal(run(), before)
    assert run.calls.count("e") >= SAMPLES - 12
    assert run.is_cached()


def test_the_cache_is_private_and_clearing_it_spares_other_files(run, cli, monkeypatch):
    monkeypatch.setenv("BIOFW_CACHE_DIR", str(root := run.folder / "cache"))
    run()
    assert stat.S_IMODE(root.stat().st_mode) == 0o700
    assert {stat.S_IMODE(path.stat().st_mode) for path in entries()} == {0o600}
    (root / "mine.txt").write_text("not biofw's")
    cli("cache", "clear")
    assert [path.name for path in root.rglob("*.*")] == ["mine.txt"]


def test_a_cache_that_cannot_be_written_changes_nothing(run, monkeypatch):
    monkeypatch.setenv("BIOFW_CACHE_DIR", str(run.plugin / "cache"))
    np.testing.assert_array_equal(run("mine | fitted | l1"), run("mine | fitted | l1", cache=False))


def test_without_the_cache_nothing_is_written(run, private_cache):
    run("mine | fitted | l1", cache=False)
    assert not list(private_cache.iterdir())


def test_two_runs_at_once_share_a_cache(run, cli):
    source = """
        from biofw.engine.cache import store

        store.SECONDS_FOR_A_BYTE = 0
        biofw.extractor(name="root", cache=True)(lambda image: image**0.5)
        biofw.matcher(name="gap", direction="distance")(lambda one, other: abs(one - other).sum())
    """
    write_plugin(run.plugin, source)
    arguments = "evaluate", run.protocol, "--plugin", run.plugin, "-s", "root | gap", "--jobs", 1, "--out"
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda out: cli(*arguments, out), "ab"))
    stored = set(entries())
    assert {path.suffix for path in stored} == {".npz"}
    true = run("root | gap", cache=False)
    for scores in (score_matrix(biofw.load("a")), score_matrix(biofw.load("b")), run("root | gap")):
        np.testing.assert_array_equal(scores, true)
    assert set(entries()) == stored
