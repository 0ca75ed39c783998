import errno
import json
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from threading import Barrier

import numpy as np
import pytest

import biofw
from biofw import InputError
from biofw.runs.document import to_json
from biofw.runs.placement import check_writable
from biofw.runs.run_folder import load_run, save_run
from biofw.trials.tally_arrays import to_arrays
from tests.runs import runs

FORMAT_1 = Path(__file__).parent / "format-1"


@pytest.fixture(scope="module")
def run():
    return runs.full_result().run


def save(run, out, add_report=lambda run, folder: (folder / "report.html").write_text("report")):
    return save_run(run, out, add_report)


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_saved_run_loads_as_it_was(run, tmp_path):
    run = replace(run, entries=[replace(run.entries[0], development=run.entries[1].tally), run.entries[1]])
    loaded = load_run(save(run, tmp_path / "run") / "results.json")
    assert (loaded.document, loaded.pictures) == (run.document, run.pictures)
    for after, before in zip(loaded.entries, run.entries, strict=True):
        assert (after.info, after.ranks_only, after.notes) == (
            before.info,
            before.ranks_only,
            [*before.notes],
        )
        np.testing.assert_equal(to_arrays(after.tally), to_arrays(before.tally))
        np.testing.assert_equal(vars(after.scores), vars(before.scores))
    np.testing.assert_equal(to_arrays(loaded.entries[0].development), to_arrays(run.entries[1].tally))
    assert loaded.entries[1].development is None


def test_format_1_opens_compares_and_exports(tmp_path):
    result = biofw.load(FORMAT_1)
    assert result["good"].metrics["rank1"]["total"] == 24
    differences = [
        [it["difference"] for it in each.comparisons] for each in (biofw.compare(FORMAT_1), result)
    ]
    assert differences[0] == differences[1] != []
    assert (result.save(tmp_path / "again") / "report.html").is_file()


def test_the_json_is_strict_and_ascii():
    text = to_json({"name": "Zoë", "values": (np.float32("nan"), -np.inf, np.int64(3))})
    assert text.isascii()
    assert json.loads(text) == {"name": "Zoë", "values": [None, -sys.float_info.max, 3]}


@pytest.mark.parametrize("exists", [False, True])
def test_a_new_or_empty_folder_is_the_run_folder_and_private(run, tmp_path, exists):
    out = tmp_path / "a" / "run"
    if exists:
        out.mkdir(0o755, parents=True)
    assert save(run, out) == out
    assert sorted(path.name for path in out.iterdir()) == ["data", "report.html", "results.json"]
    assert not any(path.stat().st_mode & 0o077 for path in [out, *out.rglob("*")])


def test_an_empty_working_folder_is_filled_and_not_replaced(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(run, Path())
    assert Path("results.json").is_file()


def test_an_earlier_run_is_never_touched(run, tmp_path):
    before = contents(save(run, tmp_path / "run"))
    other = runs.result(runs.entry("other")).run
    assert [save(other, tmp_path / "run").name for _ in range(2)] == ["run-2", "run-3"]
    assert contents(tmp_path / "run") == before


def test_a_folder_of_other_things_gets_a_dated_folder_with_a_safe_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "results.json").write_text("mine")
    run = runs.result(runs.entry("../../x", protocol="../My Faces")).run
    assert save(run, tmp_path).relative_to(tmp_path).match("20??????-??????-my-faces")
    assert save(run, None).match("runs/20*-my-faces")
    assert (tmp_path / "results.json").read_text() == "mine"


@pytest.mark.parametrize("exists", [False, True])
def test_concurrent_runs_never_collide(run, tmp_path, exists):
    out, barrier = tmp_path / "run", Barrier(4, timeout=60)
    if exists:
        out.mkdir()
    with ThreadPoolExecutor(4) as pool:
        folders = list(pool.map(lambda _: save(run, out, lambda *_: barrier.wait()), range(4)))
    assert sorted(folder.name for folder in folders) == ["run", "run-2", "run-3", "run-4"]
    assert all(load_run(folder).document == run.document for folder in folders)


@pytest.mark.parametrize(
    ("fault", "seen"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, "Disk full"), InputError)],
)
def test_a_fault_while_saving_leaves_nothing(run, tmp_path, fault, seen):
    def fail(run, folder):
        raise fault

    with pytest.raises(seen):
        save(run, tmp_path / "run", fail)
    assert not list(tmp_path.iterdir())


def test_a_killed_run_leaves_no_results_and_does_not_block_the_next(run, tmp_path):
    script = (
        "import os, sys, pathlib; from biofw.runs.run_folder import load_run, save_run;"
        "save_run(load_run(sys.argv[1]), pathlib.Path(sys.argv[2]), lambda *_: os.kill(os.getpid(), 9))"
    )
    assert subprocess.run([sys.executable, "-c", script, FORMAT_1, tmp_path]).returncode == -signal.SIGKILL
    assert not list(tmp_path.rglob("results.json"))
    assert save(run, tmp_path) == tmp_path


def test_an_unusable_place_is_refused_early_and_a_good_one_left_untouched(tmp_path):
    check_writable(tmp_path / "a" / "b")
    assert not list(tmp_path.iterdir())
    (tmp_path / "file").touch()
    for out in (tmp_path / "file", tmp_path / "file" / "run", tmp_path / ("x" * 300)):
        with pytest.raises(InputError, match="Cannot save the run in"):
            check_writable(out)


def rewrite(change):
    return lambda path: path.write_text(json.dumps(change(json.loads(path.read_text()))))


@pytest.mark.parametrize(
    ("name", "harm", "message"),
    [
        ("results.json", Path.unlink, "not a run folder"),
        ("results.json", lambda path: path.write_text('{"systems": ['), "damaged"),
        ("results.json", lambda path: path.write_text("[1]"), "not written by biofw"),
        ("results.json", rewrite(lambda it: it | {"format": 2}), "format 2.*Upgrade"),
        ("results.json", rewrite(lambda it: it | {"systems": [{}]}), "damaged.*systems"),
        ("results.json", rewrite(lambda it: it | {"systems": it["systems"][:1]}), "different systems"),
        ("results.json", rewrite(lambda it: it | {"protocols": []}), "damaged"),
        ("data", shutil.rmtree, "index.json"),
        ("data/1-scores.npz", Path.unlink, "1-scores.npz"),
        (
            "data/2-tally.npz",
            lambda path: path.write_bytes(path.read_bytes()[:-1]),
            "2-tally.npz has changed",
        ),
    ],
)
def test_a_damaged_foreign_or_newer_run_is_named(tmp_path, name, harm, message):
    harm(shutil.copytree(FORMAT_1, tmp_path / "run") / name)
    with pytest.raises(InputError, match=message):
        load_run(tmp_path / "run")


def test_a_folder_of_runs_suggests_one():
    with pytest.raises(InputError, match=r"such as .*format-1"):
        load_run(FORMAT_1.parent)
