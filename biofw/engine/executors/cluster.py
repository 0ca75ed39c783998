"""The same tasks on a Dask cluster. Features stay in a shared folder, and only their paths travel."""

import os
import sys
import threading
import time
import uuid
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np
import xxhash

from biofw import __version__
from biofw.arrays import Array
from biofw.calls import CallLog, blame, logs, unfinished_calls
from biofw.components.plugin_files import (
    copy_plugin_files,
    forget_plugin_files,
    load_plugin_file,
    plugin_modules,
)
from biofw.engine.cache.store import Cache
from biofw.engine.executors.blas import one_blas_thread
from biofw.engine.executors.packing import pack
from biofw.engine.executors.resources import size
from biofw.engine.executors.spool import spool_folder
from biofw.engine.executors.witness import CAUSES
from biofw.engine.executors.workers import Item, Output, Progress, Workers
from biofw.engine.features import Spooled
from biofw.errors import BiofwError, InputError, PluginError, counted, plugin_errors, some

_TASKS_KEPT = 4

RUNS_STARTED_HERE: set[Path] = set()
"""Their plugin files are loaded already, for a worker that is a thread of the client."""

_lock = threading.Lock()
_unpacked: dict[Path, Callable[[Any], Any]] = {}
_modified: dict[str, int | None] = {}
"""When each module's file had last been changed, as the module was first seen."""
SECONDS_TO_CONNECT = 10
SECONDS_TO_FIRST_WORKER, SECONDS_WITHOUT_WORKERS = 3600, 300
SECONDS_TO_NOTICE = 2.0
"""How long a run waits for a result before it asks the scheduler whether any worker can give one."""


@dataclass(frozen=True)
class Remote:
    """A task as it travels to a worker, which calls it with each packed item."""

    packed: Path
    """The task, as a file in its run's folder, which outlives workers and reaches those that join later."""
    working_folder: Path
    plugins: Mapping[Path, Path]
    """Each plugin file, and a copy."""

    def __call__(self, item: bytes) -> Any:
        try:
            with suppress(OSError):
                os.chdir(self.working_folder)  # where the client's relative paths start
            with _logging_calls(self.packed.parent):
                with _lock:
                    task = _unpacked.get(self.packed) or self._unpack()
                one_blas_thread()
                return task(cloudpickle.loads(item))
        except BiofwError as error:  # the user's to read, not the worker's log's
            return error
        finally:
            for name in sys.modules.keys() - _modified.keys():
                _modified[name] = _modification(name)

    def _unpack(self) -> Callable[[Any], Any]:
        run = self.packed.parent
        if run not in RUNS_STARTED_HERE and not any(packed.parent == run for packed in _unpacked):
            self._start_run()
        task: Callable[[Any], Any] = cloudpickle.loads(self.packed.read_bytes())
        if hasattr(task, "verify"):
            task.verify()
        for old in list(_unpacked)[:-_TASKS_KEPT]:
            del _unpacked[old]
        _unpacked[self.packed] = task
        return task

    def _start_run(self) -> None:
        _unpacked.clear()
        for name in plugin_modules():
            _modified.pop(name, None)
        forget_plugin_files()
        if stale := [name for name, then in list(_modified.items()) if _modification(name) != then]:
            raise InputError(f"A worker still runs old code of {some(stale)}. Restart the workers.")
        for path, copy in self.plugins.items():
            with plugin_errors(path.name, "to load on a worker"):
                load_plugin_file(path, copy)


@contextmanager
def _logging_calls(spool: Path) -> Iterator[None]:
    """A task's log is left in the shared folder only if its worker dies."""
    from distributed import get_worker

    path = spool / f"{uuid.uuid4().hex}{_log_suffix(get_worker().address)}"
    logs.current = log = CallLog.at(path)
    try:
        yield
    finally:
        del logs.current
        if log:
            log.lines.close()
        with suppress(OSError):
            path.unlink()


def _log_suffix(worker: str) -> str:
    return f".{xxhash.xxh64_hexdigest(worker.encode())}-calls"


def _modification(module: str) -> int | None:
    with suppress(OSError, KeyError, TypeError):  # not every module has a file
        if not module.startswith("__"):  # a worker runs no task from its own script
            return Path(vars(sys.modules[module])["__file__"]).stat().st_mtime_ns
    return None


class Cluster(Workers):
    """Runs tasks on the workers of a Dask cluster, and keeps their features in a shared folder."""

    shares_devices = keeps_in_memory = False

    def __init__(self, client: Any, spool: Path, jobs: int | None, progress: Progress) -> None:
        super().__init__(jobs, progress)
        self._client, self._spool = client, spool
        self.keep = partial(_store, spool)

    @property
    def width(self) -> int:
        return max(1, sum(self._client.nthreads().values()))

    def wait_for_worker(self, future: Any = None) -> None:
        """Return once a worker can take tasks, or `future` is done. Say why not, and give up if it lasts."""
        first = future is None
        patience = _patience(SECONDS_TO_FIRST_WORKER if first else SECONDS_WITHOUT_WORKERS)
        started, said = time.monotonic(), ""
        while first or not future.done():
            workers = self._workers()
            if any(it["status"] == "running" for it in workers.values()):
                return
            waited, cause = time.monotonic() - started, self._why_idle(workers, first)
            if waited >= patience:
                advice = "Give them a higher --memory-limit" if workers else "See the workers' logs"
                raise BiofwError(
                    f"No worker has taken tasks for {patience:g} s: {cause}. {advice}, or set "
                    "BIOFW_WORKER_WAIT to more seconds."
                )
            if waited >= SECONDS_TO_NOTICE and said != (state := "paused" if workers else "gone"):
                print(f"Waiting up to {patience:g} s for a Dask worker: {cause}.", file=sys.stderr)
                said = state
            time.sleep(SECONDS_TO_NOTICE / 10)

    def _workers(self) -> dict[str, Any]:
        """`scheduler_info` would give only the first few, and old news if the scheduler is gone."""
        if (scheduler := self._client.scheduler) is None:
            raise ConnectionError
        return dict(self._client.sync(scheduler.identity)["workers"])

    def _why_idle(self, workers: Mapping[str, Any], first: bool) -> str:
        if paused := [it for it in workers.values() if it["status"] == "paused"]:
            held, limit = size(paused[0]["metrics"]["memory"]), size(paused[0]["memory_limit"] or 0)
            return f"{counted(len(paused), 'worker')} paused for lack of memory, at {held} of {limit}"
        if first:
            return "none has joined the scheduler"
        return f"the last one has {f'died {where}' if (where := self._blame(workers)) else 'died or left'}"

    def _blame(self, living: Collection[str]) -> str:
        calls, suffixes = [], set(map(_log_suffix, living))
        for path in self._spool.glob("*-calls"):
            with suppress(OSError):
                calls += [] if path.suffix in suffixes else unfinished_calls(path.read_bytes())
        return blame(calls) if calls else ""

    def _result(self, future: Any) -> Any:
        while True:
            try:
                return future.result(SECONDS_TO_NOTICE)
            except TimeoutError:
                if future.status == "error":  # the task's own
                    return future.result()
                self.wait_for_worker(future)

    def _spread(
        self, task: Callable[[Item], Output], items: Sequence[Item], releases_gil: bool, seconds: float
    ) -> Iterator[Output]:
        from distributed import KilledWorker
        from distributed.comm.core import CommClosedError

        remote = Remote(self._spool / f"{uuid.uuid4().hex}.task", Path.cwd(), copy_plugin_files(self._spool))
        remote.packed.write_bytes(pack(task))
        try:
            submit = partial(self._client.submit, remote, pure=False)
            for output in self._in_order(lambda item: submit(pack(item)), items):
                if isinstance(output, BiofwError):
                    raise output
                yield output
        except KilledWorker as error:
            if where := self._blame(self._workers().keys() - {error.last_worker.address}):
                raise PluginError(f"Every worker that tried one task died {where}. {CAUSES}") from None
            raise BiofwError(f"One task killed every worker that tried it: {error}") from None
        except Exception as error:
            if self._client.status == "running" and not isinstance(error, CancelledError | CommClosedError):
                raise
            raise BiofwError("The Dask scheduler has gone, or has cancelled the run's tasks.") from None


@contextmanager
def connect(address: str, cache: Cache, jobs: int | None, progress: Progress) -> Iterator[Cluster]:
    """Connect to a scheduler and check its workers. The run's shared folder is deleted afterwards."""
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Dask. Install the extra [dask] of biofw.") from None
    with ExitStack() as stack:
        try:
            client = stack.enter_context(Client(address, timeout=SECONDS_TO_CONNECT, set_as_default=False))
            spool = stack.enter_context(spool_folder(cache.root))
            (cluster := Cluster(client, spool, jobs, progress)).wait_for_worker()
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot run on the scheduler {address}: {error}") from None
        _check_workers(client, spool)
        RUNS_STARTED_HERE.add(spool)
        yield cluster


def _patience(usual: float) -> float:
    given = os.environ.get("BIOFW_WORKER_WAIT") or usual
    with suppress(ValueError):
        if (seconds := float(given)) >= 0:
            return seconds
    raise InputError(f"BIOFW_WORKER_WAIT must be a number of seconds, not {given!r}.")


def _check_workers(client: Any, spool: Path) -> None:
    def look() -> tuple[bool, str]:  # a local function travels as code, so it runs where biofw is missing
        from importlib.util import find_spec

        return spool.is_dir(), __import__("biofw").__version__ if find_spec("biofw") else "none"

    for worker, (shared, version) in client.run(look).items():
        if version != __version__:
            raise InputError(f"The worker {worker} needs biofw {__version__}, but has {version}.")
        if not shared:
            raise InputError(f"{worker} cannot see {spool.parent}. Set BIOFW_CACHE_DIR to a shared folder.")


def _store(spool: Path, array: Array) -> Spooled:
    path = spool / f"{uuid.uuid4().hex}.npy"
    np.save(path, array)
    return Spooled(path, array.shape, array.dtype)
