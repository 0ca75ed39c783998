"""Turns a task into bytes for another interpreter."""

import io
import random
from dataclasses import replace
from typing import Any

import cloudpickle
import numpy as np

from biofw.components.traits import Step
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


class _PicklerWithoutDevices(_Pickler):
    """A step on a device goes without its plugin, whose weights would put every worker on the device too."""

    def reducer_override(self, value: object) -> Any:
        if isinstance(value, Step) and value.kind in ("preprocessor", "extractor") and value.traits.on_device:
            traits = replace(value.traits, cache_key=None, draw=None)
            return object.__new__, (Step,), vars(value) | {"component": None, "traits": traits}
        return super().reducer_override(value)


def pack(task: object, keep_devices: bool = False) -> bytes:
    """Work for another interpreter, which must load the plugin files first.

    With `keep_devices`, this process goes on to run the steps that use a device, and so does not send them.
    """
    try:
        (_PicklerWithoutDevices if keep_devices else _Pickler)(packed := io.BytesIO()).dump(task)
    except Exception as error:
        raise PluginError(
            f"A plugin cannot be sent to other processes ({error}). Define it in a --plugin file, or run it "
            "with --jobs 1 and without --scheduler."
        ) from error
    return packed.getvalue()
