import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, NamedTuple

import numpy as np
from msgspec import Meta

import biofw
from biofw import Array, Ragged
from biofw_plugins.matchers.frames import AgainstTheWorld, NeedsTheWorld, enrolled_frames, frames_of

MOST_TRAINING_FRAMES = 200_000
_FEWEST_FRAMES_A_COMPONENT = 2
_ROUNDS_A_SPLIT = 6
_VARIANCE_FLOOR = 0.01
_BEST_COMPONENTS = 5
_BLOCK_FRAMES = 4096


class _Mixture(NamedTuple):
    weights: Array
    means: Array
    """(components, features)"""
    variances: Array

    def logs(self, frames: Array) -> Array:
        """Return (frames, components): the log of each weighted density, but for a constant."""
        precise = 1 / self.variances
        own = np.log(self.weights) - (np.log(self.variances) + self.means**2 * precise).sum(axis=1) / 2
        return np.asarray(own + frames @ (self.means * precise).T - np.square(frames) @ precise.T / 2)

    def statistics(self, frames: Array) -> list[Array]:
        """Return each component's share of the frames: their count, their sum, and their sum of squares."""
        sums = np.zeros((len(self.weights), 1 + 2 * frames.shape[1]))
        for block in np.split(frames, range(_BLOCK_FRAMES, len(frames), _BLOCK_FRAMES)):
            logs = self.logs(block)
            shares = np.exp(logs - logs.max(axis=1, keepdims=True))
            shares /= shares.sum(axis=1, keepdims=True)
            sums += shares.T @ np.hstack([np.ones((len(block), 1)), block, np.square(block)])
        return np.hsplit(sums, [1, 1 + frames.shape[1]])

    def split(self, most: int) -> "_Mixture":
        """Return it with up to `most` of its heaviest components each made into two."""
        chosen = np.argsort(-self.weights, kind="stable")[:most]
        weights, means, step = self.weights.copy(), self.means.copy(), 0.2 * np.sqrt(self.variances[chosen])
        weights[chosen] /= 2
        means[chosen] -= step
        parts = (weights, weights[chosen]), (means, means[chosen] + 2 * step)
        return _Mixture(*map(np.concatenate, (*parts, (self.variances, self.variances[chosen]))))


@dataclass(frozen=True)
class GmmUbm(NeedsTheWorld):
    """A Gaussian mixture for each template, adapted from a world model.

    A sample is (frames, features), such as `mfcc` gives. The world model has diagonal covariances. It is
    fitted to at most 200,000 of the training frames, by splitting and EM, so nothing is random. A template
    moves the means towards its own frames. The score is the probe's mean log-likelihood ratio, over each
    frame's five best components. Reynolds, Quatieri and Dunn, "Speaker verification using adapted Gaussian
    mixture models", 2000.

    components: of the mixture.
    relevance: the frames that a component needs for its mean to move halfway.
    """

    components: Annotated[int, Meta(ge=1, le=4096)] = 64
    relevance: Annotated[float, Meta(gt=0)] = 16.0

    def fit(self, training: biofw.Training) -> "_Fitted":
        frames = frames_of(training.gallery)  # type: ignore[arg-type]
        if len(frames) < (needed := _FEWEST_FRAMES_A_COMPONENT * self.components):
            raise biofw.InputError(f"{self.components} components need {needed} training frames or more.")
        frames = frames[:: math.ceil(len(frames) / MOST_TRAINING_FRAMES)]
        variance = np.where(frames.var(axis=0) > 0, frames.var(axis=0), 1)
        world = _Mixture(np.ones(1), frames.mean(axis=0, keepdims=True), variance[np.newaxis])
        while missing := self.components - len(world.weights):
            world = world.split(missing)
            for _ in range(_ROUNDS_A_SPLIT):
                counts, sums, squares = world.statistics(frames)
                counts += 1e-9  # a component may lose all its frames
                variances = np.maximum(squares / counts - (sums / counts) ** 2, _VARIANCE_FLOOR * variance)
                world = _Mixture(counts[:, 0] / counts.sum(), sums / counts, variances)
        return _Fitted(world, self.relevance)


@dataclass(frozen=True)
class _Fitted(AgainstTheWorld):
    world: _Mixture
    relevance: float

    def enrol(self, samples: Ragged) -> Array:
        """Return how far each mean moves, in the world's deviations."""
        counts, sums, _ = self.world.statistics(enrolled_frames(samples))
        moves = (sums - counts * self.world.means) / (counts + self.relevance)
        return np.asarray(moves / np.sqrt(self.world.variances), np.float32)

    def _ratios(self, frames: Array, models: Sequence[Array]) -> list[float]:
        logs = self.world.logs(frames)
        best = np.ascontiguousarray(np.argsort(-logs, axis=1)[:, :_BEST_COMPONENTS])
        logs = np.take_along_axis(logs, best, axis=1)
        logs -= np.logaddexp.reduce(logs, axis=1, keepdims=True)
        offsets = (frames[:, np.newaxis] - self.world.means[best]) / np.sqrt(self.world.variances)[best]
        offsets = offsets.astype(np.float32)
        return [_mean_ratio(logs, best, offsets, moves) for moves in models]


@biofw.kernel(fastmath={"reassoc", "contract"})
def _mean_ratio(logs: Array, best: Array, offsets: Array, moves: Array) -> float:
    """A mean that moves by m adds m . (offset - m / 2) to the log of its component's share of a frame."""
    total, moved = 0.0, np.empty(best.shape[1])
    for frame in range(len(best)):
        for place in range(len(moved)):
            gain, component = np.float32(0), best[frame, place]
            for feature in range(moves.shape[1]):
                move = moves[component, feature]
                gain += move * (offsets[frame, place, feature] - np.float32(0.5) * move)
            moved[place] = logs[frame, place] + gain
        highest, shares = moved.max(), 0.0
        for value in moved:
            shares += math.exp(value - highest)
        total += highest + math.log(shares)
    return total / len(best)
