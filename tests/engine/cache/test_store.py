"""What the cache keeps on disk, and how it holds up when it is full, damaged or shared."""

import stat
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import biofw
from biofw.engine.cache import store
from biofw.engine.fit import projection
from tests.engine.cache.bench import SAMPLES, entries
from tests.people import score_matrix, write_plugin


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
