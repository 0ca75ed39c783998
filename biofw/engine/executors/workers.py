"""Spreads tasks over this machine's cores. Results come in order, and never depend on who computed them."""

import math
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import lru_cache, partial
from numbers import Integral
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from biofw.components.plugin_files import load_plugin_file, plugin_files
from biofw.engine.features import Keep
from biofw.errors import InputError, PluginError

Item = TypeVar("Item")

# Elsewhere fork is missing or unsafe, and each worker takes seconds to import and compile.
CAN_FORK = sys.platform == "linux"
SECONDS_WORTH_PROCESSES, SECONDS_WORTH_NEW_INTERPRETERS = 0.08, 3.0
HANG_AFTER_FORK = frozenset({"polars", "jax", "tensorflow"})
"""These wait for ever on threads that a forked process does not have. No bundled step uses them."""
MAX_JOBS = 1024

_in_pool = threading.local()
_task_of_this_process: list[Callable[[Any], Any]] = []
Output = TypeVar("Output")

_SECONDS_BETWEEN_DRAWS = 0.1


class Progress:
    """Draws a bar for the stage that is running, if it is `visible`."""

    def __init__(self, visible: bool = False) -> None:
        self.visible = visible

    def track(self, outputs: Iterator[Output], total: int, label: str) -> Iterator[Output]:
        """Yield the outputs of `total` tasks, and advance the bar with each."""
        return self._with_bar(outputs, total, label) if self.visible else outputs

    def _with_bar(self, outputs: Iterator[Output], total: int, label: str) -> Iterator[Output]:
        from rich import progress
        from rich.console import Console

        title = progress.TextColumn("{task.description:.44}", markup=False)
        parts = title, progress.BarColumn(20), progress.TaskProgressColumn(), progress.TimeRemainingColumn()
        # No drawing thread and no redirection: a forked worker could inherit their locks, held.
        off: dict[str, Any] = dict.fromkeys(("auto_refresh", "redirect_stdout", "redirect_stderr"), False)
        bar = progress.Progress(*parts, console=Console(stderr=True), transient=True, **off)
        task, drawn = bar.add_task(label, total=total), time.monotonic()
        self.visible = False  # one bar at a time
        try:
            with bar:
                for output in outputs:
                    bar.advance(task)
                    if time.monotonic() - drawn > _SECONDS_BETWEEN_DRAWS:
                        bar.refresh()
                        drawn = time.monotonic()
                    yield output
        finally:
            self.visible = True


class Workers:
    """Runs tasks on this machine: on threads if they release the GIL, and otherwise in processes."""

    keep: Keep = staticmethod(np.asarray)
    """What a task does with features, so that later tasks can read them."""
    shares_devices = True
    """Whether the workers are on this machine, and so leave its GPUs to this process."""

    def __init__(
        self, jobs: int | None = None, progress: Progress | None = None, only_bundled: bool = False
    ) -> None:
        if jobs is not None and not (isinstance(jobs, Integral) and 1 <= jobs <= MAX_JOBS):
            raise InputError(f"--jobs must be a whole number from 1 to {MAX_JOBS}, not {jobs}.")
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        self.jobs = jobs or cores or 1
        self.progress, self._only_bundled = progress or Progress(), only_bundled

    @property
    def width(self) -> int:
        """How many tasks run at once."""
        return self.jobs

    @property
    def memory(self) -> float:
        """The bytes that there are to keep features in."""
        known = hasattr(os, "sysconf")
        return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") if known else math.inf

    def map(
        self,
        task: Callable[[Item], Output],
        items: Sequence[Item],
        label: str,
        *,
        releases_gil: bool = False,
        seconds: float = 0.0,
    ) -> Iterator[Output]:
        """Yield what `task` returns for each item, in order.

        The task may carry much data, since each worker gets it once. `seconds` is a forecast of all the work.
        """
        if getattr(_in_pool, "thread", False):
            return map(task, items)
        return self.progress.track(self._spread(task, items, releases_gil, seconds), len(items), label)

    def map_here(
        self, task: Callable[[Item], Output], items: Sequence[Item], label: str, *, releases_gil: bool
    ) -> Iterator[Output]:
        """Do the same within this process, for tasks that share its memory."""
        outputs = self._on_threads(task, items, self.jobs if releases_gil else 1)
        return self.progress.track(outputs, len(items), label)

    def _spread(
        self, task: Callable[[Item], Output], items: Sequence[Item], releases_gil: bool, seconds: float
    ) -> Iterator[Output]:
        if releases_gil or self.jobs == 1 or multiprocessing.current_process().daemon:
            yield from self._on_threads(task, items, self.jobs if releases_gil else 1)
            return
        rest, left = iter(items), len(items)
        fork = CAN_FORK and (self._only_bundled or HANG_AFTER_FORK.isdisjoint(sys.modules))
        worthwhile = SECONDS_WORTH_PROCESSES if fork else SECONDS_WORTH_NEW_INTERPRETERS
        with one_blas_thread():
            while left and (left == 1 or seconds < worthwhile):
                started, left = time.perf_counter(), left - 1
                output = task(next(rest))
                seconds = (time.perf_counter() - started) * left  # anew, since the first may be cached
                yield output
            if left:
                with _processes(min(self.jobs, left), task, fork) as pool:
                    yield from self._in_order(lambda item: pool.submit(_run_task, item), rest)

    def _on_threads(
        self, task: Callable[[Item], Output], items: Sequence[Item], threads: int
    ) -> Iterator[Output]:
        with one_blas_thread():
            if threads == 1 or len(items) < 2:
                yield from map(task, items)
                return
            pool = ThreadPoolExecutor(threads, initializer=partial(setattr, _in_pool, "thread", True))
            try:
                yield from self._in_order(lambda item: pool.submit(task, item), items)
            finally:
                pool.shutdown(cancel_futures=True)

    def _in_order(
        self, submit: Callable[[Item], "Future[Output]"], items: Iterable[Item]
    ) -> Iterator[Output]:
        """Keeps the workers busy while few results wait in memory."""
        waiting: deque[Future[Output]] = deque()
        most = 3 * self.width
        for item in items:
            waiting.append(submit(item))
            if len(waiting) > most:
                yield waiting.popleft().result()
                most = 3 * self.width  # a cluster may have grown
        while waiting:
            yield waiting.popleft().result()


def one_blas_thread() -> Any:
    """Limit BLAS to one thread: the engine has the cores, and split sums would round differently."""
    return _blas_libraries(len(sys.modules)).limit(limits=1)


@lru_cache(maxsize=1)
def _blas_libraries(modules: int) -> ThreadpoolController:
    """Looking for them is slow, and only an import, which changes the number of modules, adds one."""
    return ThreadpoolController()


def pack(task: object) -> bytes:
    """Work for another interpreter, which must load the plugin files first."""
    import cloudpickle

    try:
        return bytes(cloudpickle.dumps(task))
    except Exception as error:
        raise PluginError(
            f"A plugin cannot be sent to other processes ({error}). Define it in a --plugin file, or run it "
            "with --jobs 1 and without --scheduler."
        ) from error


@contextmanager
def _processes(count: int, task: Callable[[Any], Any], fork: bool) -> Iterator[Executor]:
    pool: Any
    if fork:
        from concurrent.futures import ProcessPoolExecutor

        pool = ProcessPoolExecutor(count, multiprocessing.get_context("fork"), _start_worker, (task,))
    else:
        import loky  # unlike spawn, it does not run the user's script again in each worker

        pool = loky.ProcessPoolExecutor(
            count, initializer=_start_worker, initargs=(pack(task), plugin_files())
        )
    try:
        yield pool
    except BrokenExecutor:
        raise PluginError(
            "A worker process died: a plugin crashed, or memory ran out. Try --jobs 1."
        ) from None
    except BaseException:
        for process in list(pool._processes.values()):  # or Ctrl-C would wait for the running tasks
            process.kill()
        raise
    finally:
        pool.shutdown()


def _start_worker(task: Callable[[Any], Any] | bytes, plugins: Iterable[Path] = ()) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, args=(os.getppid(),), daemon=True).start()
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


def _exit_with_parent(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)


def _run_task(item: Any) -> Any:
    return _task_of_this_process[-1](item)
