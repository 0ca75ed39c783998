"""Degradations of samples that are no pictures: sounds, series, minutiae and timings."""

from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np
from msgspec import Meta

import biofw
from biofw import Array

Share = Annotated[float, Meta(ge=0, lt=1)]


@dataclass(frozen=True)
class Hiss:
    """Degradation: add white noise to a sound.

    The sample's seed fixes the noise.

    level: its amplitude, as a share of the sound's own: 0.1 is a signal-to-noise ratio of 20 dB.
    """

    level: Annotated[float, Meta(ge=0)] = 0.1

    strengths: ClassVar = (0.01, 0.03, 0.1, 0.3, 1.0)
    strength_unit: ClassVar = "of the sound's amplitude"
    suits: ClassVar = ("audio",)
    cache: ClassVar[bool] = True

    def preprocess(self, sound: Array, context: biofw.Context) -> Array:
        noise = np.random.default_rng(context.seed).standard_normal(sound.shape)
        return np.asarray(
            sound + self.level * np.sqrt(np.square(sound, dtype=float).mean()) * noise, np.float32
        )


@dataclass(frozen=True)
class CutShort:
    """Degradation: lose the end of a sound or a series.

    share: how much is lost.
    """

    share: Share = 0.25

    strengths: ClassVar = (0.05, 0.1, 0.25, 0.5, 0.75)
    suits: ClassVar = ("audio", "series", "signature")
    cache: ClassVar[bool] = True

    def preprocess(self, series: Array) -> Array:
        return series[: len(series) - int(self.share * len(series))]


@dataclass(frozen=True)
class DropPoints:
    """Degradation: lose minutiae, or points of a series, at random.

    The sample's seed fixes which. A larger share loses the same ones, and more.

    share: how many are lost.
    """

    share: Share = 0.2

    strengths: ClassVar = (0.1, 0.2, 0.3, 0.4, 0.5)
    suits: ClassVar = ("minutiae", "series", "signature")
    variable_length: ClassVar[bool] = True
    cache: ClassVar[bool] = True

    def preprocess(self, points: Array, context: biofw.Context) -> Array:
        order = np.random.default_rng(context.seed).permutation(len(points))
        return points[np.sort(order[int(self.share * len(points)) :])]


@dataclass(frozen=True)
class Jitter:
    """Degradation: scale each timing, or other value, by a random factor.

    The sample's seed fixes the factors.

    sigma: the deviation of their logarithm: 0.1 changes a value by about a tenth.
    """

    sigma: Annotated[float, Meta(ge=0, le=10)] = 0.1

    strengths: ClassVar = (0.025, 0.05, 0.1, 0.2, 0.4)
    suits: ClassVar = ("keystroke", "vector")
    cache: ClassVar[bool] = True

    def preprocess(self, values: Array, context: biofw.Context) -> Array:
        return np.asarray(values * np.random.default_rng(context.seed).lognormal(0, self.sigma, values.shape))
