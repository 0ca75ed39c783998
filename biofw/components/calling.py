"""Calls a matcher in one way, and holds what any plugin returns to its interface."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from biofw.arrays import Array, Floats, Ints, Stack, from_tensor
from biofw.components.traits import Traits
from biofw.errors import AcquisitionError, PluginError


def compare(matcher: Any, probes: Stack, gallery: Any) -> Any:
    """Return a matcher's (probes, gallery) scores, masked where it raised `AcquisitionError` for a pair."""
    try:
        return matcher.compare(probes, gallery)
    except AcquisitionError:
        if len(probes) == len(gallery) == 1:
            return np.ma.array([[0.0]], mask=True)
    if len(probes) > 1:
        return np.ma.vstack([compare(matcher, probes[row : row + 1], gallery) for row in range(len(probes))])
    return np.ma.hstack([compare(matcher, probes, gallery[at : at + 1]) for at in range(len(gallery))])


def compare_pairs(
    matcher: Any, traits: Traits, probes: Stack, gallery: Any, listed: Sequence[Ints] = ()
) -> Any:
    """Return the score of each probe against the same row of `gallery`, masked where that failed.

    For a matcher that `compares_listed`, `listed` may instead give the two rows of each pair.
    """
    listed = listed or (np.arange(len(probes)), np.arange(len(probes)))
    with suppress(AcquisitionError):  # then one at a time, to see which
        if traits.compares_listed:
            return np.asanyarray(matcher.compare_listed(probes, gallery, *listed))
        if traits.compares_pairs:
            return np.asanyarray(matcher.compare_pairs(probes, gallery))
    pairs = zip(*(rows.tolist() for rows in listed), strict=True)
    scores = [np.ravel(compare(matcher, probes[i : i + 1], gallery[j : j + 1])) for i, j in pairs]
    join: Callable[..., Floats] = np.ma.concatenate if any(map(is_masked, scores)) else np.concatenate
    return join(scores)


def is_masked(scores: object) -> bool:
    """Tell whether scores are a masked array, without the import that `isinstance` would need."""
    return isinstance(scores, np.ndarray) and hasattr(scores, "mask")


def all_finite(array: Array) -> bool:
    """Tell whether an array is free of NaN and infinity."""
    return array.dtype.kind != "f" or bool(np.isfinite(array).all())


def as_numbers(output: Any, plugin: str, doing: str) -> Array:
    """Return a plugin's output as an array of real numbers. `doing` is a phrase such as "for s1/2.pgm"."""
    try:
        array = output if type(output) is np.ndarray else np.asarray(from_tensor(output))
    except (ValueError, TypeError, RuntimeError) as error:
        raise PluginError(f"The plugin {plugin} returned no regular array {doing}: {error}") from None
    if array.dtype.kind not in "biuf":
        what = f"values of type {array.dtype}" if isinstance(output, np.ndarray) else type(output).__name__
        raise PluginError(f"The plugin {plugin} returned {what} {doing}, not an array of real numbers.")
    return array


def as_scores(output: Any, plugin: str, shape: tuple[int, ...]) -> Floats:
    """Return a matcher's or fuser's output as floats of the given shape, with NaN where it is masked."""
    scores = as_numbers(output, plugin, "as scores")
    if scores.shape != shape:
        raise PluginError(
            f"The plugin {plugin} returned scores of shape {scores.shape}, not {shape}. "
            "It must give a score for each trial. A function gets one at a time, unless it has batch=True."
        )
    floats: Floats = np.ascontiguousarray(scores, np.float32 if scores.dtype == np.float32 else np.float64)
    return np.where(output.mask, np.nan, floats) if is_masked(output) else floats


def not_finite_error(plugin: str, doing: str) -> PluginError:
    """Return the error for a plugin whose output holds NaN or infinity."""
    return PluginError(f"The plugin {plugin} returned NaN or infinity {doing}.")
