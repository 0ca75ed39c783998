"""Calls a component in one way, whichever of its interface's options it has."""

from collections.abc import Callable
from typing import Any

import numpy as np

from biofw.arrays import Array, Floats, Stack, stack
from biofw.components.interfaces import Context
from biofw.components.traits import Traits
from biofw.errors import AcquisitionError

SampleFunction = Callable[[Array, Context], Array]


def sample_function(component: Any, traits: Traits) -> SampleFunction:
    """Return a preprocessor or extractor as a function of one array and its context."""
    method = getattr(component, "preprocess", None) or getattr(component, "extract", None)
    if method is None:
        return lambda image, _: component.extract_batch(stack([image], traits.variable_length))[0]
    if "context" in traits.takes:
        return lambda image, context: method(image, context=context)
    return lambda image, _: method(image)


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


def compare_pairs(matcher: Any, traits: Traits, probes: Stack, gallery: Any) -> Any:
    """Return the score of each probe against the same row of `gallery`, masked where that failed."""
    if traits.compares_pairs:
        try:
            return np.asanyarray(matcher.compare_pairs(probes, gallery))
        except AcquisitionError:
            pass  # one at a time, to see which
    rows = [slice(row, row + 1) for row in range(len(probes))]
    scores = [np.ravel(compare(matcher, probes[row], gallery[row])) for row in rows]
    join: Callable[..., Floats] = np.ma.concatenate if any(map(is_masked, scores)) else np.concatenate
    return join(scores)


def is_masked(scores: object) -> bool:
    """Tell whether scores are a masked array, without the import that `isinstance` would need."""
    return isinstance(scores, np.ndarray) and hasattr(scores, "mask")
