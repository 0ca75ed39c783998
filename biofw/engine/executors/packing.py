"""Turns a task into bytes for another interpreter."""

import io
import random
from typing import Any

import cloudpickle
import numpy as np

from biofw.errors import PluginError


def _global_generator(library: str) -> object:
    draw: Any = np.random.random if library == "numpy" else random.random
    return draw.__self__


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """`from numpy.random import rand` holds the global generator. A copy of it would never be seeded."""

    def reducer_override(self, value: object) -> Any:
        for library in ("numpy", "random"):
            if value is _global_generator(library):
                return _global_generator, (library,)
        return super().reducer_override(value)


def pack(task: object) -> bytes:
    """Work for another interpreter, which must load the plugin files first."""
    try:
        _Pickler(packed := io.BytesIO()).dump(task)
    except Exception as error:
        raise PluginError(
            f"A plugin cannot be sent to other processes ({error}). Define it in a --plugin file, or run it "
            "with --jobs 1 and without --scheduler."
        ) from error
    return packed.getvalue()
