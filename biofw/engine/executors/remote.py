"""What a Dask worker does with a task. A worker outlives runs, so nothing in it is taken to be current."""

import os
import sys
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cloudpickle

from biofw.components.plugin_errors import plugin_errors
from biofw.components.plugin_files import forget_plugin_files, load_plugin_file, plugin_modules
from biofw.engine.executors.workers import one_blas_thread
from biofw.errors import BiofwError, InputError, some

_TASKS_KEPT = 4

RUNS_STARTED_HERE: set[Path] = set()
"""Their plugin files are loaded already, for a worker that is a thread of the client."""

_lock = threading.Lock()
_unpacked: dict[Path, Callable[[Any], Any]] = {}
_modified: dict[str, int | None] = {}
"""When each module's file had last been changed, as the module was first seen."""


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
