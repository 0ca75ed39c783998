"""Holds what a plugin returns to its interface."""

from typing import Any

import numpy as np

from biofw.arrays import Array, Floats
from biofw.components.calling import is_masked
from biofw.errors import PluginError


def all_finite(array: Array) -> bool:
    """Tell whether an array is free of NaN and infinity."""
    return array.dtype.kind != "f" or bool(np.isfinite(array).all())


def as_numbers(output: Any, plugin: str, doing: str) -> Array:
    """Return a plugin's output as an array of real numbers. `doing` is a phrase such as "for s1/2.pgm"."""
    try:
        array = np.asarray(output)
    except (ValueError, TypeError, RuntimeError) as error:
        raise PluginError(f"The plugin {plugin} returned no regular array {doing}: {error}") from None
    if array.dtype.kind not in "biuf":
        what = "None" if output is None else f"{array.size} values of type {array.dtype}"
        raise PluginError(f"The plugin {plugin} returned {what} {doing}, not an array of real numbers.")
    return array


def as_scores(output: Any, plugin: str, shape: tuple[int, ...]) -> Floats:
    """Return a matcher's or fuser's output as floats of the given shape, with NaN where it is masked."""
    scores = as_numbers(output, plugin, "as scores")
    if scores.shape != shape:
        raise PluginError(
            f"The plugin {plugin} returned scores of shape {scores.shape}, not {shape}. "
            "It gets many trials at once, and must return a score for each."
        )
    floats: Floats = np.ascontiguousarray(scores, np.float32 if scores.dtype == np.float32 else np.float64)
    return np.where(output.mask, np.nan, floats) if is_masked(output) else floats


def not_finite_error(plugin: str, doing: str) -> PluginError:
    """Return the error for a plugin whose output holds NaN or infinity."""
    return PluginError(f"The plugin {plugin} returned NaN or infinity {doing}.")
