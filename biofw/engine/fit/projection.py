"""Fits a projector when it is first needed, and projects features with it."""

import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np

from biofw.arrays import Array, Ints, Ragged, Stack, evenly
from biofw.components.calling import all_finite, as_numbers, not_finite_error
from biofw.components.independence import BATCH, COARSE_ROUNDING, FLIPS, depends_on_batch
from biofw.components.interfaces import Training
from biofw.components.seeding import seed_generators
from biofw.components.traits import Step
from biofw.data.samples import Samples, array_digest
from biofw.engine.cache.keys import digest
from biofw.engine.cache.store import worth_storing
from biofw.engine.features import Chunk, Features, Keep
from biofw.engine.settings import Settings
from biofw.errors import PluginError, plugin_errors

SideName = Literal["gallery", "probe"]

QUICK_FIT_SECONDS = 0.2
"""A quicker fit is made in every run, which is surer than any check of its cached projections."""

_BLOCK_SAMPLES = 8192


class RefitDiffersError(Exception):
    """A new fit is not the one whose projections came from the cache, so the two must not meet."""


def fit_step(step: Step, training: object, seed: int) -> Any:
    """Fit a projector, matcher or fuser, and return the fitted object, which must have its kind's methods."""
    if not step.traits.releases_gil:
        seed_generators(seed, step.name)
    with plugin_errors(step.name, "in training"):
        fitted = step.component.fit(training)
    methods = {"matcher": ["compare"], "fuser": ["fuse"]}.get(step.kind, ["project_gallery", "project_probe"])
    if not all(hasattr(fitted, method) for method in methods):
        wanted = f"the fitted {step.kind}, an object with {' and '.join(methods)}"
        raise PluginError(f"{step.name}.fit must return {wanted}, not {type(fitted).__name__}.")
    return fitted


@dataclass
class FittedProjector:
    """One projector on one training set. It is not fitted at all if the cache has every projection."""

    step: Step
    key: str | None
    """Stands for the projector's code and its training data."""
    training: Callable[[], Training]
    samples: Samples
    settings: Settings
    trust_cache: bool

    def __post_init__(self) -> None:
        self._lock = threading.Lock()
        self._projection: Any = None
        self._outputs: dict[tuple[str, Features, bytes], Features] = {}
        # What the fit makes of a few training samples tells it from another fit, as of a random projector.
        stored = self.settings.writer.cache.get(self.key) if self.trust_cache else None
        self._signature = None if stored is None else stored["signature"].tobytes()
        seconds: list[float] = [0.0, 0.0] if stored is None else stored["seconds"].tolist()
        self._fit_seconds, self._sample_seconds = seconds

    def project(self, side: SideName, features: Features, rows: Ints) -> Features:
        """Return the projections of those of `rows` that have features, as the gallery's or as probes'."""
        rows = np.unique(rows[features.has(rows)])
        with self._lock:
            if (side, features, rows.tobytes()) not in self._outputs:
                self._outputs[side, features, rows.tobytes()] = self._project(side, features, rows)
            return self._outputs[side, features, rows.tobytes()]

    def _project(self, side: SideName, features: Features, rows: Ints) -> Features:
        writer, workers = self.settings.writer, self.settings.workers
        if self._signature is None:
            self._fit()
        size, key = features.block_samples(_BLOCK_SAMPLES), None
        if self.key and self._fit_seconds >= QUICK_FIT_SECONDS:
            key = digest(self.key, self._signature, side, features.key)
        blocks = [rows[start : start + size] for start in range(0, len(rows), size)]
        keys = [digest(key, block.tobytes()) for block in blocks]
        stored = enumerate(map(writer.cache.get, keys))
        chunks = {number: Chunk.of(blocks[number], it["values"], workers.keep) for number, it in stored if it}
        if missing := [number for number in range(len(blocks)) if number not in chunks]:
            if self._projection is None:
                self._fit()
            task = partial(Projecting(self.step, self._projection, side).block, features, workers.keep)
            named = [(blocks[n], [self.samples.names[row] for row in blocks[n]]) for n in missing]
            projected = workers.map(task, named, "Projecting", releases_gil=self.step.traits.releases_gil)
            chunks |= zip(missing, projected, strict=True)
        ordered = [chunks[number] for number in range(len(blocks))]
        found = Features(len(self.samples), ordered, bool(self.key), features.seconds + self._sample_seconds)
        if len(found.shapes) > 1:
            raise PluginError(f"{self.step.name} returned features of varying shape: {[*found.shapes]}.")
        seconds = self._fit_seconds + self._sample_seconds * len(rows)
        for number in missing if worth_storing(seconds, found.sample_bytes * len(rows)) else ():
            writer.put(keys[number], chunks[number].arrays())
        return found

    def _fit(self) -> None:
        training = self.training()
        chosen = evenly(len(training.subjects), BATCH)
        few = {"gallery": training.gallery[chosen], "probe": training.probe[chosen]}
        started = time.perf_counter()
        projection = fit_step(self.step, training, self.settings.seed)
        fit_seconds = time.perf_counter() - started
        names, signature = ["a training sample"] * len(chosen), b""
        for side, features in few.items():
            project = Projecting(self.step, projection, side)
            project.check_independence(features)
            started = time.perf_counter()
            signature += array_digest(project(features.copy(), names))
        if self._signature not in (None, signature):
            raise RefitDiffersError
        self._fit_seconds = max(self._fit_seconds, fit_seconds)
        self._sample_seconds = (time.perf_counter() - started) / len(names)
        self._projection, self._signature = projection, signature
        if self._fit_seconds >= QUICK_FIT_SECONDS:
            entry = {"seconds": np.array([self._fit_seconds, self._sample_seconds])}
            self.settings.writer.put(self.key, entry | {"signature": np.frombuffer(signature, np.uint8)})


@dataclass(frozen=True)
class Projecting:
    """One side of a fitted projection, held to its interface."""

    step: Step
    projection: Any
    side: str

    def __call__(self, features: Stack, names: Sequence[str]) -> Array:
        projected = self.unchecked(features, f"the block from {names[0]}")
        if not all_finite(projected):
            name = next(name for name, row in zip(names, projected, strict=True) if not all_finite(row))
            raise not_finite_error(self.step.name, f"for {name}")
        return np.ascontiguousarray(projected)

    def block(self, features: Features, keep: Keep, named: tuple[Ints, list[str]]) -> Chunk:
        """Project some rows, which come with their names. This is the task that workers run."""
        (rows, names), ragged = named, self.step.traits.variable_length
        projected, few = self(features.take(rows, ragged), names), evenly(len(rows), 2)
        self.check_independence(features.take(rows[few], ragged), projected[few])  # a large batch may differ
        return Chunk.of(rows, projected, keep)

    def check_independence(self, features: Stack, projected: Array | None = None) -> None:
        """Compare some samples' projections alone with those in a batch, which may be `projected`."""

        def project(rows: Ints) -> Array:
            known = projected is not None and len(rows) == len(features)
            return np.asarray(projected) if known else self.unchecked(features[rows], "a few samples")

        if depends_on_batch(project, len(features), COARSE_ROUNDING, FLIPS):
            raise PluginError(
                f"The projector {self.step.name} gives a sample other features in a batch than alone, so it "
                "would learn from the probes. Take means and deviations from the training samples, in fit."
            )

    def unchecked(self, features: Stack, what: str) -> Array:
        """Return the projections of some features, which need not be finite. `what` names them."""
        name, count = self.step.name, len(features)
        if not self.step.traits.releases_gil:
            seed_generators(name)
        with plugin_errors(name, f"on {what}"):
            output = getattr(self.projection, f"project_{self.side}")(features)
        if isinstance(output, Ragged):
            raise PluginError(f"The projector {name} must return features of one shape for all samples.")
        projected = as_numbers(output, name, f"for {what}")
        if projected.ndim < 2 or len(projected) != count or not projected.size:
            raise PluginError(f"The plugin {name} returned shape {projected.shape} for {count} samples.")
        return projected
