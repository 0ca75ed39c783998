"""Keeps what was loaded from a file, in each process, until the file changes."""

import time
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import TypeVar

import biofw

Loaded = TypeVar("Loaded")

CLOCK_TICK = 0.05
"""Seconds within which a file may be written twice and keep its time stamp."""


def until_changed(load: Callable[..., Loaded]) -> Callable[..., Loaded]:
    """Wraps a function of one or more paths, and of any options by keyword."""

    @lru_cache(maxsize=4)
    def remembered(paths: tuple[Path, ...], *_versions: object, **options: object) -> Loaded:
        return load(*paths, **options)

    def current(*paths: Path, **options: object) -> Loaded:
        try:
            states = [path.stat() for path in paths]
            if any(abs(time.time() - state.st_ctime) < CLOCK_TICK for state in states):
                return load(*paths, **options)
            versions = ((s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for s in states)
            return remembered(paths, *versions, **options)
        except OSError as error:
            raise biofw.InputError(f"Cannot read {error.filename or paths[0]}: {error.strerror}.") from None

    return current
