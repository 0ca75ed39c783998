import os
import signal
import subprocess
import sys
import threading
import time
from types import SimpleNamespace

import pytest

import biofw
from biofw import calls
from biofw.engine.executors import cluster, processes, workers
from tests.people import figures, images, write_plugin, write_set

PLUGIN = """
    import ctypes, os, pathlib, resource, time

    def end(how):
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        import faulthandler; faulthandler.disable()
        if how == "segfault":
            ctypes.string_at(0)
        os.abort() if how == "abort" else os.kill(os.getpid(), 9) if how == "kill" else os._exit(7)

    @biofw.extractor
    def crashes(image, context, how="abort", sample="[40]", spared=0):
        if os.getpid() != spared and context.name.endswith(sample):
            end(how)
        time.sleep(0.002)  # so that the other worker is in a call too
        return image

    @biofw.matcher(direction="distance")
    def crashing_l1(probe, gallery):
        end("exit")

    @biofw.extractor
    def stalls(image, context):
        with open("calls", "a") as log:
            print(context.name, file=log)
        while len(set(open("calls"))) > 48 and not os.path.exists("go"):
            pathlib.Path("stalled").touch()
            time.sleep(0.02)
        return image
"""


@pytest.fixture
def plugin(tmp_path):
    return write_plugin(tmp_path / "mine.py", PLUGIN)


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.parametrize(
    ("how", "end", "fork"),
    [
        ("abort", "SIGABRT", True),
        ("segfault", "SIGSEGV", True),
        ("exit", "exit status 7", True),
        ("kill", "SIGKILL", True),
        ("abort", "SIGABRT", False),
    ],
)
def test_a_plugin_that_ends_a_worker_is_named_with_the_sample(plugin, monkeypatch, how, end, fork):
    monkeypatch.setattr(workers, "CAN_FORK", fork and workers.CAN_FORK)
    monkeypatch.setattr(workers, "HANG_AFTER_FORK", frozenset())  # other tests import polars
    monkeypatch.setattr(workers, "SECONDS_WORTH_PROCESSES", 0)
    monkeypatch.setattr(workers, "SECONDS_WORTH_NEW_INTERPRETERS", 0)
    with pytest.raises(biofw.PluginError, match=rf"died \({end}\) in the plugin crashes on \S*\[40\]\. "):
        biofw.evaluate(images(subjects=24), f"crashes({how!r}) | l1", plugins=plugin, jobs=2)


@pytest.mark.parametrize(
    ("system", "status", "named"),
    [
        ("crashes('segfault', '/9.png') | l1", -signal.SIGSEGV, "in the plugin crashes on "),
        ("pixels | crashing_l1", 7, "in the plugin crashing_l1 on the block from "),
    ],
)
def test_a_plugin_that_ends_the_command_itself_is_named(cli, tmp_path, plugin, system, status, named):
    write_set(tmp_path / "set", images())
    error = cli("evaluate", "set", "--plugin", plugin, "-s", system, "--jobs", 1, status=status).stderr
    assert f"Error: The process ended {named}" in error
    assert ("/9.png" if "crashes" in system else ".png against") in error


def test_a_log_holds_just_the_calls_under_way(tmp_path, monkeypatch):
    monkeypatch.setattr(calls.Logs, "current", calls.CallLog.at(log := tmp_path / "log"))
    with calls.Call("outer", "on " + "é" * 1000):
        with calls.Call("done", "on a long name"):
            pass
        with calls.Call("inner"):
            inner, outer = sorted(calls.unfinished_calls(log.read_bytes()))
    assert (inner, outer[:11]) == ("inner", "outer on éé")
    assert not calls.unfinished_calls(log.read_bytes())
    assert calls.CallLog.at(tmp_path / "missing" / "log") is None


def test_on_windows_a_worker_waits_on_its_parents_handle(monkeypatch):
    joined = []
    monkeypatch.setattr(processes, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(
        "multiprocessing.parent_process", lambda: SimpleNamespace(join=lambda: joined.append(1))
    )
    processes._wait_for_end(os.getppid())  # which never changes there
    assert joined


@pytest.fixture
def dask(monkeypatch):
    """Starts a scheduler and its workers, which are threads of this process unless they must die."""
    distributed = pytest.importorskip("distributed")
    monkeypatch.setattr(cluster, "SECONDS_TO_NOTICE", 0.1)
    options = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": None, "processes": False}
    options["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=0, threads_per_worker=1, **options) as local:
        yield local


def test_a_run_says_that_it_waits_for_a_first_worker(dask, monkeypatch, capsys, private_cache):
    monkeypatch.setenv("BIOFW_WORKER_WAIT", "0.3")
    with pytest.raises(biofw.BiofwError, match=r"for 0\.3 s: none has joined"):
        biofw.evaluate(images(), "pixels | l1", scheduler=dask.scheduler_address)
    assert capsys.readouterr().err.count("Waiting up to 0.3 s for a Dask worker") == 1
    assert not list(private_cache.iterdir())
    monkeypatch.setenv("BIOFW_WORKER_WAIT", "soon")
    with pytest.raises(biofw.InputError, match="must be a number of seconds"):
        biofw.evaluate(images(), "pixels | l1", scheduler=dask.scheduler_address)


@pytest.mark.parametrize("resumes", [False, True])
def test_a_run_says_that_its_workers_have_paused_for_memory(dask, monkeypatch, capsys, resumes):
    dask.scale(1)
    until(lambda: dask.scheduler.workers and dask.workers)
    manager, spread = dask.workers[0].memory_manager, cluster.Cluster._spread

    def paused(*arguments):
        monkeypatch.setattr(cluster.Cluster, "_spread", spread)
        manager.memory_pause_fraction = 1e-9
        until(lambda: not dask.scheduler.running)
        if resumes:
            threading.Timer(0.8, setattr, (manager, "memory_pause_fraction", 1.0)).start()
        return spread(*arguments)

    monkeypatch.setattr(cluster.Cluster, "_spread", paused)
    monkeypatch.setenv("BIOFW_WORKER_WAIT", "60" if resumes else "0.3")
    if resumes:
        result = biofw.evaluate(images(), "pixels | l1", scheduler=dask.scheduler_address)
        assert figures(result) == figures(biofw.evaluate(images(), "pixels | l1"))
    else:
        with pytest.raises(biofw.BiofwError, match=r"1 worker paused .* higher --memory-limit"):
            biofw.evaluate(images(), "pixels | l1", scheduler=dask.scheduler_address)
        assert "for a Dask worker: 1 worker paused for lack of memory" in capsys.readouterr().err


def test_a_run_whose_last_worker_dies_names_the_plugin_and_ends(dask, plugin, monkeypatch, private_cache):
    command = [sys.executable, "-m", "distributed.cli.dask_worker", dask.scheduler_address, "--no-nanny"]
    command += ["--nthreads", "1", "--no-dashboard", "--host", "127.0.0.1"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL, cwd=plugin.parent) as worker:
        try:
            until(lambda: dask.scheduler.running)
            monkeypatch.setenv("BIOFW_WORKER_WAIT", "0.3")
            with pytest.raises(
                biofw.BiofwError, match=r"last one has died in the plugin crashes on \S*\[40\]\. "
            ):
                biofw.evaluate(
                    images(subjects=24), "crashes | l1", plugins=plugin, scheduler=dask.scheduler_address
                )
        finally:
            worker.kill()
    assert not list(private_cache.iterdir())


def test_a_terminated_run_removes_its_spooled_features(dask, tmp_path, plugin, private_cache, monkeypatch):
    monkeypatch.chdir(tmp_path)  # as the worker, a thread of this process, will do
    dask.scale(1)
    write_set(tmp_path / "set", images(subjects=16))
    command = [sys.executable, "-m", "biofw", "evaluate", "set", "--plugin", plugin, "-s", "stalls | l1"]
    with subprocess.Popen(
        [*command, "--scheduler", dask.scheduler_address], stderr=subprocess.PIPE
    ) as process:
        try:
            until(lambda: (tmp_path / "stalled").exists())
            assert list(private_cache.glob("spool-*/*.npy"))
            process.terminate()
            assert process.communicate()[1] == b""
        finally:
            process.kill()
            (tmp_path / "go").touch()
    assert process.returncode == -signal.SIGTERM
    assert not list(private_cache.glob("spool-*"))
