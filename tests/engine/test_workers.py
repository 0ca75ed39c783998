import os
import pickle
import random
import shutil
import signal
import subprocess
import sys
import threading
import time

import numpy as np
import pytest

import biofw
from biofw.components import plugin_files as files
from biofw.components.registry import Registry
from biofw.engine.executors import workers
from biofw.engine.executors.packing import pack
from tests.people import figures, images, score_matrix, vectors, write_plugin, write_set

PLUGIN = """
    import os
    from typing import Annotated
    from msgspec import Meta
    from helper import flatten

    @biofw.extractor
    def python_pixels(image, log: Annotated[str, Meta(min_length=1)]):
        with open(log, "a") as file:
            print(os.getpid(), file=file)
        return flatten(image)

    @biofw.matcher(direction="distance")
    def python_l1(probe, gallery):
        return sum(abs(probe - gallery).tolist())

    @biofw.extractor
    def dies(image, context, parent=0, once=""):
        if os.getpid() != parent and context.name.endswith("[40]") and not os.path.exists(once):
            if once:
                open(once, "w").close()
            os.kill(os.getpid(), 9)
        return flatten(image)
"""


@pytest.fixture
def run(tmp_path):
    (tmp_path / "helper.py").write_text("def flatten(image): return image.ravel()[:64]")
    plugin, log = write_plugin(tmp_path / "mine.py", PLUGIN), tmp_path / "pids"
    usual = [f"mine = python_pixels({str(log)!r}) | python_l1", "min_max_sum(mine, lbp | pca | l1)"]

    def run(systems=usual, **options):
        log.write_text("")
        result = biofw.evaluate(images(subjects=24, trained=6), systems, plugins=plugin, **options)
        return figures(result), set(log.read_text().split())

    return run


@pytest.fixture
def eager(monkeypatch):
    monkeypatch.setattr(workers, "SECONDS_WORTH_PROCESSES", 0)
    monkeypatch.setattr(workers, "SECONDS_WORTH_NEW_INTERPRETERS", 0)


@pytest.mark.usefixtures("eager")
@pytest.mark.parametrize("fork", [True, False] if workers.CAN_FORK else [False])
def test_results_are_the_same_on_any_number_of_processes(run, monkeypatch, fork):
    monkeypatch.setattr(workers, "CAN_FORK", fork)
    monkeypatch.setattr(workers, "HANG_AFTER_FORK", frozenset())  # other tests import polars
    alone, processes = run(jobs=1, cache=False)
    assert len(processes) == 1
    together, processes = run(jobs=2)
    assert len(processes) > 1
    assert together == alone == run(jobs=3)[0]


@pytest.mark.usefixtures("eager")
@pytest.mark.parametrize("fork", [True, False] if workers.CAN_FORK else [False])
def test_an_error_in_one_worker_ends_the_others_and_is_what_the_caller_sees(monkeypatch, fork):
    monkeypatch.setattr(workers, "CAN_FORK", fork)
    monkeypatch.setattr(workers, "HANG_AFTER_FORK", frozenset())

    def task(item):
        if not item:
            raise biofw.InputError("the first is bad")
        threading.Event().wait()

    with pytest.raises(biofw.InputError, match="the first is bad"):
        list(workers.Workers(2).map(task, [0, 1, 2], ""))


@pytest.mark.parametrize("draw", [random.random, random.randrange, np.random.rand])
def test_a_packed_plugin_draws_from_the_global_generator_and_not_from_a_copy(draw):
    assert pickle.loads(pack(lambda: draw))().__self__ is draw.__self__


@pytest.fixture(scope="module")
def cluster():
    distributed = pytest.importorskip("distributed")
    options = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        yield cluster.scheduler_address


def test_a_cluster_gives_the_same_results_and_survives_a_killed_worker(run, cluster, tmp_path, private_cache):
    remote, processes = run(scheduler=cluster, cache=False)
    assert len(processes - {str(os.getpid())}) == 2
    assert remote == run(jobs=1, cache=False)[0]
    assert not list(private_cache.iterdir())

    deadly = f"dies({os.getpid()}, {str(tmp_path / 'killed')!r}) | l1"
    survived = run(deadly, scheduler=cluster)[0]
    assert (tmp_path / "killed").exists()
    assert survived == run(deadly, jobs=1, cache=False)[0]


LATE = """
    import functools, os, threading
    LOCK = threading.Lock()

    @functools.cache
    def offset():
        return float(os.environ.get("OFFSET", 0))

    @biofw.extractor
    def late(image):
        import late_helper
        return image * late_helper.GAIN + offset()
"""


def test_workers_load_plugin_files_anew_for_each_run(cluster, tmp_path):
    scores = []
    for gain, project in [(1, "one"), (20, "one"), (300, "other")]:
        (folder := tmp_path / project).mkdir(exist_ok=True)
        (folder / "late_helper.py").write_text(f"GAIN = {gain}")
        plugin = write_plugin(folder / "mine.py", LATE)
        scores.append(
            score_matrix(biofw.evaluate(images(), "late | l1", plugins=plugin, scheduler=cluster)) / gain
        )
    np.testing.assert_allclose(scores[1:], [scores[0]] * 2, rtol=1e-5)


def test_a_worker_that_cannot_see_a_plugin_file_gets_a_copy(tmp_path):
    (folder := tmp_path / "laptop").mkdir()
    (folder / "late_helper.py").write_text("GAIN = 3")
    plugin = write_plugin(folder / "mine.py", LATE)
    Registry.load([plugin]).get("late")().extract(1)
    copies = files.copy_plugin_files(tmp_path / "spool")
    files.forget_plugin_files()
    shutil.rmtree(folder)
    assert files.load_plugin_file(plugin, copies[plugin]).late(2) == 6


def test_a_worker_that_makes_other_features_is_refused(cluster, tmp_path, monkeypatch):
    (tmp_path / "late_helper.py").write_text("GAIN = 1")
    monkeypatch.setenv("OFFSET", "100")
    with pytest.raises(biofw.InputError, match="makes other features"):
        biofw.evaluate(
            images(), "late | l1", plugins=write_plugin(tmp_path / "mine.py", LATE), scheduler=cluster
        )


def test_fits_that_use_the_global_random_state_run_one_at_a_time():
    @biofw.projector
    def random_axes(training, count=1):
        np.random.seed(training.seed)
        time.sleep(0.01)
        axes = np.random.normal(size=(16, count))
        return lambda features: features @ axes

    line = 'channel("embedding") | random_axes(sweep(2, 3, 4, 5)) | l1'
    assert figures(biofw.evaluate(vectors(), line, jobs=1)) == figures(
        biofw.evaluate(vectors(), line, jobs=4)
    )


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_run_leaves_no_run_folder_and_resumes_from_the_cache(cli, tmp_path, how):
    write_set(tmp_path / "set", images(subjects=16))
    source = """
        import os, time

        @biofw.extractor(cache=True)
        def stalls(image, context):
            time.sleep(0.002)
            with open("calls", "a") as log:
                print(context.name, file=log)
            while len(set(open("calls"))) > 48 and not os.access("go", os.F_OK):
                time.sleep(0.05)
            return image
    """
    write_plugin(tmp_path / "mine.py", source)
    arguments = ["evaluate", "set", "--plugin", "mine.py", "-s", "stalls | l1", "--jobs", "1"]
    (calls := tmp_path / "calls").touch()
    with subprocess.Popen(
        [sys.executable, "-m", "biofw", *arguments], cwd=tmp_path, stderr=subprocess.PIPE
    ) as process:
        while len(set(calls.read_text().split())) <= 48:
            assert process.poll() is None
            time.sleep(0.05)
        process.send_signal(how)
        assert b"Traceback" not in process.stderr.read()
    assert not list(tmp_path.rglob("results.json"))
    (tmp_path / "go").touch()
    calls.write_text("")
    cli(*arguments)
    assert 16 < len(set(calls.read_text().split())) < 50  # the rest, and the interrupted shard
