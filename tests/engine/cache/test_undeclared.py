"""A step that does not declare `cache=True` is computed in every run."""

import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from biofw.engine import job_notes
from tests.engine.cache.bench import entries, install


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


def test_only_a_slow_undeclared_step_is_told_how_to_be_cached(run, monkeypatch):
    monkeypatch.setattr(job_notes, "SLOW_SECONDS", np.inf)
    run("undeclared | mine | l1")
    assert not run.notes
    monkeypatch.setattr(job_notes, "SLOW_SECONDS", 0)
    run("undeclared | mine | l1")
    assert "undeclared is slow" in run.notes
    assert "@biofw.preprocessor(cache=True)" in run.notes
    assert "mine is slow" not in run.notes
