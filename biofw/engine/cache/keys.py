"""The digests that name cache entries. None stands for what must not be cached.

A key holds what a plugin declares, and nothing is inferred: `Traits.cache` gives the terms.
"""

import os
import pickle
import sys
from collections.abc import Iterator
from functools import cache, cached_property
from pathlib import Path, PurePath

import numpy as np
import xxhash

from biofw.components.boundaries import Channel
from biofw.components.parameters import values_of
from biofw.components.plugin_files import IMPORTED_AT, plugin_modules
from biofw.components.traits import Step
from biofw.data.samples import array_digest
from biofw.errors import plugin_errors
from biofw.files import file_digest
from biofw.systems.system_tree import Chain
from biofw.versions import library_versions

MAX_FILES = 5000
"""A package or folder with more is not read through on every run, so its steps are not cached."""

_CORE = Path(__file__).parents[2]


def digest(*parts: str | bytes | memoryview | None) -> str | None:
    """Return one digest for all the parts, or None if any is None."""
    combined = xxhash.xxh3_128()
    for part in parts:
        if part is None:
            return None
        combined.update(xxhash.xxh3_128_digest(os.fsencode(part) if isinstance(part, str) else part))
    return combined.hexdigest()


class CacheKeys:
    """Makes the keys of one run, and reads each file for them once."""

    def __init__(self, enabled: bool) -> None:
        self._enabled = enabled
        self._path, self._code = cache(_path_digest), cache(self._code_digest)

    def chain(self, chain: Chain, channel: Channel) -> str | None:
        """Return the key of a chain's steps on a channel, without the samples."""
        return digest(self._environment, repr(channel), *map(self.step, chain.steps))

    def step(self, step: Step) -> str | None:
        """Return the key of a plugin that declares `cache`: its code, parameters, files and `cache_key()`."""
        if not (self._enabled and step.traits.cache):
            return None
        cls, extra = type(step.component), None
        if step.traits.cache_key:
            with plugin_errors(step.name, "in cache_key"):
                extra = step.traits.cache_key()
        files = [value for value in _leaves(values_of(step.component)) if isinstance(value, PurePath)]
        return digest(
            self._environment,
            f"{step} {cls.__module__} {cls.__qualname__}",
            self._code(cls.__module__.partition(".")[0], vouched_for=extra is not None),
            *map(self._value, [*files, *_leaves(extra)]),
        )

    @cached_property
    def _environment(self) -> str | None:
        """Python, the numerical libraries, and the parts of biofw that read samples and call steps."""
        if not self._enabled:
            return None
        core = (self._path(_CORE / folder) for folder in ("components", "data", "engine"))
        return digest(sys.version, repr(library_versions()), *core)

    def _value(self, value: object) -> str | bytes | None:
        if isinstance(value, PurePath):
            return self._path(Path(value))
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            return array_digest(value)
        try:
            return pickle.dumps(value)  # and not its repr, which a data frame or a tensor abbreviates
        except Exception:
            return None

    def _code_digest(self, top_module: str, vouched_for: bool) -> str | None:
        """Stands for a plugin's own package or file. A notebook has neither, so it needs a `cache_key`."""
        module = vars(sys.modules[top_module]) if top_module in sys.modules else {}
        roots = [Path(root) for root in module.get("__path__") or filter(None, [module.get("__file__")])]
        if not roots or not all(map(Path.exists, roots)):
            return "" if vouched_for else None
        if top_module not in plugin_modules():  # which are loaded anew for each run
            sources = (file for root in roots for file in _files_in(root) if file.suffix == ".py")
            if any(file.stat().st_mtime > IMPORTED_AT for file in sources):
                return None  # what runs is not what is on disk
        return digest(*map(self._path, roots))


def _path_digest(path: Path) -> str | None:
    """Stands for a file's contents, or for the names and contents of all in a folder."""
    if len(files := _files_in(path)) > MAX_FILES:
        return None
    try:
        return digest(*(f"{str(file).removeprefix(str(path))} {file_digest(file)}" for file in files))
    except OSError:
        return None


def _leaves(value: object) -> Iterator[object]:
    """Yield all that a value holds in its tuples, lists, sets and dictionaries, each after its length."""
    if isinstance(value, set | frozenset):
        yield from _leaves(sorted(value, key=repr))
    elif isinstance(value, tuple | list | dict):
        yield len(value)
        for item in value.items() if isinstance(value, dict) else value:
            yield from _leaves(item)
    else:
        yield value


def _files_in(path: Path) -> list[Path]:
    """List a file, or those below a folder. The list stops once it is past `MAX_FILES`."""
    files = [path] if os.path.isfile(path) else []  # noqa: PTH113 (pathlib raises for an overlong name)
    for parent, folders, names in os.walk(path, followlinks=True):
        folders[:] = sorted(name for name in folders if name != "__pycache__" and not name.startswith("."))
        files += [Path(parent, name) for name in sorted(names)]
        if len(files) > MAX_FILES:
            break
    return files
