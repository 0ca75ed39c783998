"""The shared folder of a run on a cluster. Features are biometric data, so it must not outlast the run."""

import os
import shutil
import signal
import tempfile
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from biofw.engine.cache.store import SPOOL

_ENDING = [it for it in signal.Signals if it.name in ("SIGTERM", "SIGHUP")]


@contextmanager
def spool_folder(root: Path) -> Iterator[Path]:
    """Make a private folder in `root`, and delete it after the block, or when the process is terminated."""
    root.mkdir(0o700, parents=True, exist_ok=True)
    spool = Path(tempfile.mkdtemp(prefix=SPOOL, dir=root))
    doomed = root / f"{SPOOL}{uuid.uuid4().hex[:8]}"

    def delete() -> None:
        with suppress(OSError):
            spool.rename(doomed)  # or tasks that still run would write into it meanwhile
        for folder in (doomed, spool):
            shutil.rmtree(folder, ignore_errors=True)

    def terminate(number: int, _: object) -> None:
        delete()
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)
        os._exit(128 + number)  # a container's first process is not ended by a signal without a handler

    # Only the main thread can have handlers, and a program that has its own decides for itself.
    is_main = threading.current_thread() is threading.main_thread()
    handled = [it for it in _ENDING if is_main and signal.getsignal(it) == signal.SIG_DFL]
    for number in handled:
        signal.signal(number, terminate)
    try:
        yield spool
    finally:
        delete()
        for number in handled:
            signal.signal(number, signal.SIG_DFL)
