"""What the matchers of frames share: a sample is a bag of vectors, and a template is a model of them."""

import math
from collections.abc import Sequence
from typing import Any, ClassVar, Literal

import numpy as np

import biofw
from biofw import Array, Ragged
from biofw_plugins.matchers.pairwise import failing_at_nan


def frames_of(samples: Ragged) -> Array:
    """Return all the frames of some samples, as (frames, features)."""
    values = samples.values
    return np.asarray(values, np.float64).reshape(len(values), math.prod(values.shape[1:]))


def enrolled_frames(samples: Ragged) -> Array:
    """Do the same for a template, which fails to enrol if it has none."""
    if not len(samples.values):
        raise biofw.AcquisitionError("The template has no frames.")
    return frames_of(samples)


class AgainstTheWorld:
    """Scores a probe by the mean over its frames of log p(frame | template) - log p(frame | world)."""

    direction: ClassVar[Literal["distance", "similarity"]] = "similarity"
    variable_length: ClassVar[bool] = True
    releases_gil: ClassVar[bool] = True

    def compare(self, probes: Ragged, models: Sequence[Any]) -> Array:
        scores = np.full((len(probes), len(models)), np.nan)
        every = Ragged(frames_of(probes), probes.offsets)
        for row, frames in enumerate(every):
            if len(frames):
                scores[row] = self._ratios(frames, models)
        return failing_at_nan(scores)

    def _ratios(self, frames: Array, models: Sequence[Any]) -> Sequence[float] | Array:
        """Return one probe's score against each model."""
        raise NotImplementedError


class NeedsTheWorld:
    """A matcher that can compare only once it has been fitted."""

    direction: ClassVar[Literal["distance", "similarity"]] = "similarity"
    variable_length: ClassVar[bool] = True
    releases_gil: ClassVar[bool] = True

    def compare(self, probes: Ragged, models: Sequence[Any]) -> Array:
        raise TypeError("Compare with the object that fit() returns.")
