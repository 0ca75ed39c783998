from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

import biofw
from biofw import Array, Ragged
from biofw_plugins.matchers.frames import AgainstTheWorld, NeedsTheWorld, enrolled_frames, frames_of

_RIDGE = 1e-6
"""A share of the world's mean variance, which keeps the covariance of few frames invertible."""


class _Density(NamedTuple):
    mean: Array
    whitening: Array
    """Upper triangular."""

    @classmethod
    def of(cls, frames: Array, ridge: float) -> "_Density":
        centred = frames - (mean := frames.mean(axis=0))
        covariance = centred.T @ centred / len(frames) + ridge * np.eye(len(mean))
        return cls(mean, np.linalg.inv(np.linalg.cholesky(covariance)).T)

    def mean_log(self, frames: Array) -> float:
        squares = np.square((frames - self.mean) @ self.whitening).sum() / len(frames)
        return float(np.log(self.whitening.diagonal()).sum() - squares / 2)


@dataclass(frozen=True)
class Gaussian(NeedsTheWorld):
    """One full Gaussian of a template's frames, against that of the world.

    A sample is (frames, features), such as `mfcc` gives. The world is all the training frames. The score is
    the probe's mean log-likelihood ratio. It needs several times more enrolled frames than features.
    """

    def fit(self, training: biofw.Training) -> "_Fitted":
        frames = frames_of(training.gallery)  # type: ignore[arg-type]
        if not len(frames) or not (ridge := _RIDGE * float(frames.var(axis=0).mean())):
            raise biofw.InputError("The training frames do not vary.")
        return _Fitted(_Density.of(frames, ridge), ridge)


@dataclass(frozen=True)
class _Fitted(AgainstTheWorld):
    world: _Density
    ridge: float

    def enrol(self, samples: Ragged) -> _Density:
        return _Density.of(enrolled_frames(samples), self.ridge)

    def _ratios(self, frames: Array, models: Sequence[_Density]) -> Array:
        return np.subtract([model.mean_log(frames) for model in models], self.world.mean_log(frames))
