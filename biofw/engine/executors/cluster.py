"""The same tasks on a Dask cluster. Features stay in a shared folder, and only their paths travel."""

import math
import shutil
import tempfile
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from biofw import __version__
from biofw.arrays import Array
from biofw.components.plugin_files import copy_plugin_files
from biofw.engine.cache.store import SPOOL, Cache
from biofw.engine.executors.progress import Output, Progress
from biofw.engine.executors.remote import RUNS_STARTED_HERE, Remote
from biofw.engine.executors.workers import Item, Items, Workers, pack
from biofw.engine.features import Spooled
from biofw.errors import BiofwError, InputError

SECONDS_TO_CONNECT = 10
SECONDS_TO_FIRST_WORKER = 3600


class Cluster(Workers):
    """Runs tasks on the workers of a Dask cluster, and keeps their features in a shared folder."""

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
        self, task: Callable[[Item], Output], items: Items[Item], releases_gil: bool, seconds: float
    ) -> Iterator[Output]:
        from distributed import KilledWorker

        remote = Remote(self._spool / f"{uuid.uuid4().hex}.task", Path.cwd(), copy_plugin_files(self._spool))
        remote.packed.write_bytes(pack(task))
        try:
            for output in self._in_order(
                lambda item: self._client.submit(remote, pack(item), pure=False), items
            ):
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
            raise InputError(
                f"The worker {worker} cannot see {spool.parent}. Set BIOFW_CACHE_DIR to a shared folder."
            )


def _store(spool: Path, array: Array) -> Spooled:
    path = spool / f"{uuid.uuid4().hex}.npy"
    np.save(path, array)
    return Spooled(path, array.shape, array.dtype)
