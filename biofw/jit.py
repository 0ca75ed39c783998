"""Compiles hot loops with numba, in the way that the engine needs."""

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, overload

import numba
import xxhash
from numba.core.runtime import rtsys

_BUNDLED = ("biofw", "biofw_plugins")
Function = TypeVar("Function", bound=Callable[..., Any])


@overload
def kernel(function: Function, /) -> Function: ...
@overload
def kernel(**options: Any) -> Callable[[Function], Function]: ...
def kernel(function: Any = None, /, **options: Any) -> Any:
    """Compile a function with `numba.njit(**options)`: serial, without the GIL, and cached on disk."""
    if function is None:
        return partial(kernel, **options)
    # Numba's cache sees edits to the kernel's own file alone, but it does go by the kernel's name.
    function.__qualname__ += f"_{_stamp(function.__globals__)}"
    compiled = numba.njit(nogil=True, error_model="numpy", **options)(function)
    with suppress(RuntimeError):  # no writable folder: compile in each process
        compiled.enable_caching()
        if function.__module__.partition(".")[0] in _BUNDLED:
            compiled._cache.load_overload = partial(_load_compiled, compiled._cache)
    return compiled


def _load_compiled(cache: Any, signature: Any, context: Any) -> Any:
    """Load cached machine code as numba does, but for importing its whole compiler and SciPy first.

    That takes a quarter of a second. Bundled kernels need only the runtime; others may need more.
    """
    rtsys.initialize(context)
    with cache._guard_against_spurious_io_errors():
        return cache._load_overload(signature, context)


def _stamp(module: dict[str, Any]) -> str:
    """Changes with any file of the kernel's package, or any loaded module in or below its file's folder."""
    if not (file := module.get("__file__")):
        return ""
    if package := module.get("__package__"):
        return _package_stamp(sys.modules[package.partition(".")[0]])
    folder = f"{Path(file).parent}{os.sep}"
    files = [getattr(other, "__dict__", {}).get("__file__") or "" for other in list(sys.modules.values())]
    return _modified([Path(name) for name in files if name.startswith(folder) and "-packages" not in name])


@cache
def _package_stamp(package: Any) -> str:
    return _modified([path for folder in package.__path__ for path in Path(folder).rglob("*.py")])


def _modified(files: list[Path]) -> str:
    times = sorted(file.stat().st_mtime_ns for file in files if file.exists())
    return xxhash.xxh32_hexdigest(repr(times).encode())
