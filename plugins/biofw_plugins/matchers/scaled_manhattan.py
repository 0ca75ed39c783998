from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal, NamedTuple

import numpy as np

import biofw
from biofw import Array


class Spread(NamedTuple):
    """A template's samples, or their mean, in units of each feature's deviation."""

    samples: Array
    """(samples, features)"""
    weights: Array
    """One over each feature's deviation; 0 for a feature that does not vary."""


class ByTemplate:
    """The common part of matchers that score all the probes against one enrolled model at a time."""

    direction: ClassVar[Literal["distance", "similarity"]] = "distance"
    releases_gil: ClassVar[bool] = True

    def compare(self, probes: Array, models: Sequence[Spread]) -> Array:
        rows = self._rows(probes)
        return np.stack([self._distances(rows * model.weights, model) for model in models], axis=1)

    def compare_pairs(self, probes: Array, models: Sequence[Spread]) -> Array:
        rows, scores = self._rows(probes), np.empty(len(probes))
        which = np.array([*map(id, models)])
        for first in np.unique(which, return_index=True)[1]:
            model, own = models[first], which == which[first]
            scores[own] = self._distances(rows[own] * model.weights, model)
        return scores

    def _rows(self, features: Array) -> Array:
        return np.asarray(features, np.float64).reshape(len(features), -1)

    def _distances(self, scaled: Array, model: Spread) -> Array:
        raise NotImplementedError


def weights_of(deviations: Array, rows: Array) -> Array:
    """Return one over each deviation. A single sample has none, and its features all count alike."""
    if len(rows) == 1:
        return np.ones(rows.shape[1])
    varies = deviations > 1e-12 * np.abs(rows).max(axis=0)
    if not varies.any():
        raise biofw.AcquisitionError("All of the template's samples are equal.")
    return np.asarray(1 / np.where(varies, deviations, np.inf))


@dataclass(frozen=True)
class ScaledManhattan(ByTemplate):
    """Manhattan distance to a template's mean, in units of its own deviations.

    sum |probe - mean| / deviation, where both are the template's own for each feature, and the deviation is
    the mean absolute one. A feature that does not vary is left out, and a template of one sample is not
    scaled. The best detector of Killourhy and Maxion, "Comparing anomaly-detection algorithms for keystroke
    dynamics", 2009.
    """

    def enrol(self, samples: Array) -> Spread:
        rows = self._rows(samples)
        mean = rows.mean(axis=0, keepdims=True)
        weights = weights_of(np.abs(rows - mean).mean(axis=0), rows)
        return Spread(mean * weights, weights)

    def _distances(self, scaled: Array, model: Spread) -> Array:
        return np.asarray(np.abs(scaled - model.samples).sum(axis=1))
