"""The cache's folder: arrays in files that are named by all they were computed from.

A cache is a convenience, so whatever goes wrong with it only means that something is computed again.
"""

import os
import shutil
import threading
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs

from biofw.arrays import Array
from biofw.errors import InputError
from biofw.files import whole_file

DEFAULT_MAX_GB = 10.0
SECONDS_FOR_A_BYTE = 2e-8
"""What an entry is taken to cost: it is written once and read once, at 100 MB a second."""
SPOOL = "spool-"
"""Begins the name of each folder in which a run on a cluster keeps its features."""

_BYTES_FOR_AN_ARRAY = 1024  # more than its headers take


def worth_storing(seconds: float, size: int) -> bool:
    """Tell whether `size` bytes that took so long to compute are quicker to store and read."""
    return seconds > size * SECONDS_FOR_A_BYTE


@dataclass(frozen=True)
class Cache:
    """Reads the cache, in any process. A run writes it through one `CacheWriter`."""

    root: Path
    max_bytes: int
    """0 turns the cache off."""

    @classmethod
    def open(cls, enabled: bool = True) -> "Cache":
        """Return the cache that the environment variables describe."""
        root = Path(os.environ.get("BIOFW_CACHE_DIR") or platformdirs.user_cache_dir("biofw"))
        size = os.environ.get("BIOFW_CACHE_MAX_GB") or DEFAULT_MAX_GB
        try:
            max_bytes = max(0, int(float(size) * 1e9))
        except (ValueError, OverflowError):
            raise InputError(f"BIOFW_CACHE_MAX_GB must be a number of gigabytes, not {size!r}.") from None
        return cls(root.expanduser().absolute(), max_bytes if enabled else 0)

    @property
    def folder(self) -> Path:
        """Where the entries are."""
        return self.root / "features-1"

    def get(self, key: str | None) -> dict[str, Array] | None:
        """Return an entry's arrays, or None if it is missing or damaged."""
        if key is None or not self.max_bytes:
            return None
        path = self.folder / f"{key}.npz"
        try:
            with path.open("rb") as file, np.load(file) as stored:  # zip's checksums expose any damage
                arrays = dict(stored)
            intact = arrays.pop("contents").tolist() == [key, *arrays]
        except Exception:  # missing or damaged; zipfile and numpy have many errors for the latter
            return None
        with suppress(OSError):
            os.utime(path)  # so that the least recently used go first
        return arrays if intact else None

    def sizes(self) -> dict[Path, int]:
        """Return the bytes of each entry, the least recently used first."""
        stats = {}
        with suppress(OSError):
            for path in self.folder.iterdir():
                with suppress(OSError):  # another run may have just removed it
                    stats[path] = path.stat()
        return {path: stats[path].st_size for path in sorted(stats, key=lambda path: stats[path].st_mtime_ns)}

    def shrink_to(self, max_bytes: float) -> int:
        """Delete the least recently used entries until the rest fit, and return the bytes that are left."""
        sizes = self.sizes()
        total = sum(sizes.values())
        for path, size in sizes.items():
            if total > max_bytes:
                with suppress(OSError):
                    path.unlink()
                    total -= size
        return total

    def drop(self, prefix: str) -> None:
        """Delete the entries whose keys begin with `prefix`."""
        for path in self.folder.glob(f"{prefix}*"):
            with suppress(OSError):
                path.unlink()

    def clear(self) -> None:
        """Delete every entry, and what a killed run on a cluster has left."""
        self.drop("")
        for spool in self.root.glob(f"{SPOOL}????????"):
            shutil.rmtree(spool, ignore_errors=True)


class CacheWriter:
    """Writes a run's entries, and makes room before each, so that the cache never passes its cap."""

    def __init__(self, cache: Cache) -> None:
        self.cache = cache
        self._lock = threading.Lock()
        self._allowance = 0.0
        """The bytes that may be written before the folder, which other runs share, is measured again."""

    def put(self, key: str | None, arrays: Mapping[str, Array]) -> None:
        """Store arrays under a key. Nothing happens without a key, or if they do not fit."""
        members: dict[str, Any] = {"contents": np.array([key or "", *arrays]), **arrays}
        size = sum(array.nbytes + _BYTES_FOR_AN_ARRAY for array in members.values())
        if key is None or size > (cap := self.cache.max_bytes):
            return
        with self._lock, suppress(OSError):
            if size > self._allowance:
                wanted = max(size, cap / 50)
                self._allowance = min(wanted, cap - self.cache.shrink_to(cap - wanted))
            if size <= self._allowance:
                self._allowance -= size
                self.cache.root.mkdir(0o700, parents=True, exist_ok=True)
                with whole_file(self.cache.folder / f"{key}.npz") as file:
                    np.savez(file, **members)
