"""A pool of worker processes that end with their parent, and whose deaths are explained."""

import multiprocessing
import os
import shutil
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing.connection import wait
from pathlib import Path
from typing import Any

from biofw.calls import CallLog, Logs, blame, unfinished_calls
from biofw.components.plugin_files import load_plugin_file, plugin_files
from biofw.engine.executors.blas import one_blas_thread
from biofw.errors import PluginError

_task_of_this_process: list[Callable[[Any], Any]] = []


@contextmanager
def processes(count: int, task: Callable[[Any], Any], fork: bool) -> Iterator[Callable[[Any], "Future[Any]"]]:
    """Start workers, and yield the function that gives `task` an item on one of them."""
    with ExitStack() as stack:
        logs: Path | None = None
        with suppress(OSError):  # with nowhere to write, only the name of a crashed plugin is lost
            logs = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="biofw-calls-")))
        pool = _pool(count, task, fork, logs)
        workers, dead = pool._processes, list[Any]()

        def note_dead(future: "Future[Any]") -> None:
            """A broken pool fails its futures before it kills the other workers, which are not to blame."""
            if not dead and isinstance(future.exception(), BrokenExecutor):
                dead.extend(it for it in [*workers.values()] if wait([it.sentinel], 0))

        def submit(item: Any) -> "Future[Any]":
            future: Future[Any] = pool.submit(_run_task, item)
            future.add_done_callback(note_dead)
            return future

        try:
            yield submit
        except BrokenExecutor:
            pool.shutdown()
            raise _death_error(dead, logs) from None
        except BaseException:  # an error, or Ctrl-C, must not wait for the running tasks
            if fork:
                for process in [*workers.values()]:
                    process.kill()
            else:
                pool.shutdown(kill_workers=True)
            raise
        finally:
            pool.shutdown()


def _pool(count: int, task: Callable[[Any], Any], fork: bool, logs: Path | None) -> Any:
    if fork:
        import fcntl  # Windows has none

        context = multiprocessing.get_context("fork")
        pool: Any = ProcessPoolExecutor(count, context, _start_worker, (os.getpid(), logs, task))
        with suppress(OSError):  # features cross a wide pipe in fewer turns
            fcntl.fcntl(pool._result_queue._reader.fileno(), fcntl.F_SETPIPE_SZ, 1 << 20)
        return pool
    import loky  # unlike spawn, it does not run the user's script again in each worker

    from biofw.engine.executors.packing import pack

    arguments = os.getpid(), logs, pack(task, keep_devices=True), plugin_files()
    environment = {"VECLIB_MAXIMUM_THREADS": "1"}  # Apple's Accelerate takes no limit once it has loaded
    return loky.ProcessPoolExecutor(count, initializer=_start_worker, initargs=arguments, env=environment)


def _death_error(dead: list[Any], logs: Path | None) -> PluginError:
    calls: list[str] = []
    for process in dead if logs else ():
        with suppress(OSError):
            calls += unfinished_calls(Path(f"{logs}/{process.pid}").read_bytes())
    ends = {_end(process.exitcode) for process in dead if process.exitcode is not None}
    where, how = f" {blame(calls)}" if calls else "", f" ({', '.join(sorted(ends))})" if ends else ""
    if "SIGKILL" in ends:
        cause = "The system does that when memory runs out. Try fewer --jobs."
    elif calls:
        cause = "The plugin crashed, or called exit. PYTHONFAULTHANDLER=1 shows the line of a crash."
    else:
        cause = "A plugin crashed, or memory ran out. Try --jobs 1."
    return PluginError(f"A worker process died{how}{where}. {cause}")


def _end(status: int) -> str:
    return next((it.name for it in signal.Signals if it == -status), f"exit status {status}")


def _start_worker(
    parent: int, logs: Path | None, task: Callable[[Any], Any] | bytes, plugins: Iterable[Path] = ()
) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, args=(parent, logs), daemon=True).start()
    Logs.current = CallLog.at(logs / str(os.getpid())) if logs else None
    if isinstance(task, bytes):
        import cloudpickle

        for path in plugins:
            load_plugin_file(path)
        _task_of_this_process.append(cloudpickle.loads(task))
        one_blas_thread()
    else:
        _task_of_this_process.append(task)
    if torch := sys.modules.get("torch"):  # its own BLAS is hidden, and would wait for the parent's threads
        torch.set_num_threads(1)


def _exit_with_parent(parent: int, logs: Path | None) -> None:
    _wait_for_end(parent)
    if logs:
        shutil.rmtree(logs, ignore_errors=True)
    os._exit(1)


def _wait_for_end(parent: int) -> None:
    if sys.platform == "win32":  # there an orphan keeps its parent's id, but is given a handle to wait on
        multiprocessing.parent_process().join()  # type: ignore[union-attr]
    else:
        while os.getppid() == parent:
            time.sleep(0.5)


def _run_task(item: Any) -> Any:
    return _task_of_this_process[-1](item)
