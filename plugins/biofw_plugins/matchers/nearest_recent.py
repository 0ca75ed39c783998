from dataclasses import dataclass
from typing import Annotated

import numpy as np
from msgspec import Meta

import biofw
from biofw import Array
from biofw_plugins.matchers.scaled_manhattan import ByTemplate, Spread, weights_of


@dataclass(frozen=True)
class NearestRecent(ByTemplate):
    """Distance to a template's nearest recent samples, with a bounded cost for each feature.

    A habit such as typing drifts, so only the samples that are listed last count. A pause spoils one timing
    and leaves the others, so no feature costs more than a bound. The unit of each feature is its mean
    absolute deviation from the median of those samples. It learns from the template's own samples alone.

    recent: how many of the last samples are kept.
    nearest: the share of them whose distances are averaged.
    bound: the most that one feature costs, in deviations.
    knee: above about this size, features are compared by their ratios, through arcsinh(feature / knee). For
        timings in seconds, 0.1 suits. By default they are compared as they are.
    """

    recent: Annotated[int, Meta(ge=1)] = 50
    nearest: Annotated[float, Meta(gt=0, le=1)] = 0.2
    bound: Annotated[float, Meta(gt=0)] = 3.0
    knee: Annotated[float, Meta(gt=0)] | None = None

    def enrol(self, samples: Array) -> Spread:
        rows = self._rows(samples[-self.recent :])
        weights = weights_of(np.abs(rows - np.median(rows, axis=0)).mean(axis=0), rows)
        return Spread(rows * weights, weights)

    def _rows(self, features: Array) -> Array:
        rows = super()._rows(features)
        return rows if self.knee is None else np.arcsinh(rows / self.knee)

    def _distances(self, scaled: Array, model: Spread) -> Array:
        count = max(round(self.nearest * len(model.samples)), 1)
        distances = _bounded(scaled, model.samples, self.bound)
        return np.asarray(np.sort(distances, axis=1)[:, :count].mean(axis=1) / scaled.shape[1])


@biofw.kernel(fastmath={"reassoc", "nnan", "nsz"})
def _bounded(probes: Array, samples: Array, bound: float) -> Array:
    distances = np.empty((len(probes), len(samples)))
    for probe in range(len(probes)):
        for sample in range(len(samples)):
            total = 0.0
            for feature in range(samples.shape[1]):
                total += min(abs(probes[probe, feature] - samples[sample, feature]), bound)
            distances[probe, sample] = total
    return distances
