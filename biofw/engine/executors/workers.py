"""Spreads tasks over this machine's cores. Results come in order, and never depend on who computed them."""

import multiprocessing
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from numbers import Integral
from typing import Any, TypeVar

import numpy as np

from biofw.engine.executors.blas import one_blas_thread as one_blas_thread
from biofw.engine.executors.resources import Memory, size, usable_cores, usable_memory
from biofw.engine.features import Keep
from biofw.errors import BiofwError, InputError

Item = TypeVar("Item")

# Elsewhere fork is missing or unsafe, and each worker takes seconds to import and compile.
CAN_FORK = sys.platform == "linux"
SECONDS_WORTH_PROCESSES, SECONDS_WORTH_NEW_INTERPRETERS = 0.08, 3.0
HANG_AFTER_FORK = frozenset({"polars", "jax", "tensorflow"})
"""These wait for ever on threads that a forked process does not have. No bundled step uses them."""
MAX_JOBS = 1024
LESS_MEMORY = "Make the features smaller, ask for more memory, or use --scheduler, which keeps them on disk."

_in_pool = threading.local()
Output = TypeVar("Output")

_SECONDS_BETWEEN_DRAWS, _SECONDS_BETWEEN_LOOKS = 0.1, 0.01
_LAST_BYTES = 32 << 20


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
    keeps_in_memory = True
    """Whether features take this process's memory, and not a disk."""

    def __init__(
        self, jobs: int | None = None, progress: Progress | None = None, only_bundled: bool = False
    ) -> None:
        if jobs is not None and not (isinstance(jobs, Integral) and 1 <= jobs <= MAX_JOBS):
            raise InputError(f"--jobs must be a whole number from 1 to {MAX_JOBS}, not {jobs}.")
        self.jobs = self._most_jobs = jobs or usable_cores()
        self.memory: Memory = usable_memory()
        self.progress, self._only_bundled = progress or Progress(), only_bundled

    @property
    def width(self) -> int:
        """How many tasks run at once."""
        return self.jobs

    def make_room(self, tasks: float) -> None:
        """Run no more tasks at once than these, which fit in memory beside the features."""
        self.jobs = int(np.clip(tasks, 1, self._most_jobs))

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
        outputs = self._within_memory(self._spread(task, items, releases_gil, seconds))
        return self.progress.track(outputs, len(items), label)

    def map_here(
        self, task: Callable[[Item], Output], items: Sequence[Item], label: str, *, releases_gil: bool
    ) -> Iterator[Output]:
        """Do the same within this process, for tasks that share its memory."""
        outputs = self._on_threads(task, items, self.jobs if releases_gil else 1)
        return self.progress.track(self._within_memory(outputs), len(items), label)

    def _within_memory(self, outputs: Iterator[Output]) -> Iterator[Output]:
        """The plan goes by one sample, and cannot know that others are longer, or what a plugin keeps."""
        looked = time.monotonic()
        for output in outputs:
            if time.monotonic() - looked >= _SECONDS_BETWEEN_LOOKS:
                looked = time.monotonic()
                if (free := self.memory.free()) < _LAST_BYTES:
                    raise BiofwError(
                        f"Memory is running out: the run holds {size(self.memory.limit - free)}, and "
                        f"{self.memory}. {LESS_MEMORY}"
                    )
            yield output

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
                from biofw.engine.executors.processes import processes

                with processes(min(self.jobs, left), task, fork) as submit:
                    yield from self._in_order(submit, rest)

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
                yield self._result(waiting.popleft())
                most = 3 * self.width  # a cluster may have grown
        while waiting:
            yield self._result(waiting.popleft())

    def _result(self, future: "Future[Output]") -> Output:
        return future.result()
