"""The same tasks on a Dask cluster. Features stay in a shared folder, and only their paths travel."""

import math
import os
import shutil
import sys
import tempfile
import threading
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np

from biofw import __version__
from biofw.arrays import Array
from biofw.components.plugin_files import (
    copy_plugin_files,
    forget_plugin_files,
    load_plugin_file,
    plugin_modules,
)
from biofw.engine.cache.store import SPOOL, Cache
from biofw.engine.executors.workers import Item, Output, Progress, Workers, one_blas_thread, pack
from biofw.engine.features import Spooled
from biofw.errors import BiofwError, InputError, plugin_errors, some

_TASKS_KEPT = 4

RUNS_STARTED_HERE: set[Path] = set()
"""Their plugin files are loaded already, for a worker that is a thread of the client."""

_lock = threading.Lock()
_unpacked: dict[Path, Callable[[Any], Any]] = {}
_modified: dict[str, int | None] = {}
"""When each module's file had last been changed, as the module was first seen."""
SECONDS_TO_CONNECT = 10
SECONDS_TO_FIRST_WORKER = 3600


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


def _modification(module: str) -> int | None:
    with suppress(OSError, KeyError, TypeError):  # not every module has a file
        if not module.startswith("__"):  # a worker runs no task from its own script
            return Path(vars(sys.modules[module])["__file__"]).stat().st_mtime_ns
    return None


class Cluster(Workers):
    """Runs tasks on the workers of a Dask cluster, and keeps their features in a shared folder."""

    shares_devices = False

    def __init__(self, client: Any, spool: Path, jobs: int | None, progress: Progress) -> None:
        super().__init__(jobs, progress)
        self._client, self._spool = client, spool
        self.keep = partial(_store, spool)

    @property
    def width(self) -> int:
        return max(1, sum(self._client.nthreads().values()))

    @property
    def memory(self) -> float:
        return math.inf

    def _spread(
        self, task: Callable[[Item], Output], items: Sequence[Item], releases_gil: bool, seconds: float
    ) -> Iterator[Output]:
        from distributed import KilledWorker

        remote = Remote(self._spool / f"{uuid.uuid4().hex}.task", Path.cwd(), copy_plugin_files(self._spool))
        remote.packed.write_bytes(pack(task))
        try:
            submit = partial(self._client.submit, remote, pure=False)
            for output in self._in_order(lambda item: submit(pack(item)), items):
                if isinstance(output, BiofwError):
                    raise output
                yield output
        except KilledWorker as error:
            raise BiofwError(f"One task killed every worker that tried it: {error}") from None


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
            client.wait_for_workers(1, timeout=SECONDS_TO_FIRST_WORKER)
            cache.root.mkdir(0o700, parents=True, exist_ok=True)
            spool = Path(tempfile.mkdtemp(prefix=SPOOL, dir=cache.root))
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot run on the scheduler {address}: {error}") from None
        stack.callback(shutil.rmtree, spool, ignore_errors=True)
        _check_workers(client, spool)
        RUNS_STARTED_HERE.add(spool)
        yield Cluster(client, spool, jobs, progress)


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
