"""The harness for preprocessors and extractors."""

from collections.abc import Sequence
from time import perf_counter
from typing import Any

import numpy as np

from biofw.arrays import Array, stack
from biofw.components.calling import sample_function
from biofw.components.independence import same
from biofw.components.interfaces import Context
from biofw.components.seeding import seed_generators
from biofw.engine.extract.shapes import varies_in_length
from biofw.errors import AcquisitionError, InputError
from biofw.testing.harness import OWN_SAMPLES, FaultError, Harness, numbers, stack_of

_NOT_ACQUIRED = np.empty(0)
_INVARIANT_WITHIN = 1e-3


class StepHarness(Harness):
    """Takes some samples through a preprocessor or an extractor."""

    caution = "a blank image would stop a run. Return finite values, or raise biofw.AcquisitionError."

    def __init__(self, component: Any, images: Sequence[Array], contexts: Sequence[Context]) -> None:
        super().__init__(component, len(images))
        self.images, self.contexts = images, contexts
        self.given = f"it was given {images[0].dtype} images of shape {images[0].shape}. {OWN_SAMPLES}"
        self.extracts = self.kind == "extractor"
        self.holes_allowed = not self.extracts and self.traits.accepts_holes

    def run(self, fitted: Any, rows: Sequence[int]) -> list[Array]:
        results = self._apply(fitted, [self.images[row] for row in rows], rows)
        shapes = sorted({result.shape for result in results if result is not _NOT_ACQUIRED})
        if shapes and not any(map(all, shapes)) and len(rows) == len(self.rows):
            raise FaultError("it returned an empty array for every sample")
        if not shapes and len(rows) == len(self.rows):
            raise InputError("it could acquire none of the samples.")
        if self.extracts and varies_in_length(shapes):
            self.limit = "its features vary in length, so its matcher must declare variable_length=True."
        if self.extracts and varies_in_length(shapes) is None:
            raise FaultError(f"all samples need features of one shape, but got {shapes[0]} and {shapes[-1]}")
        return results

    def copes(self) -> bool:
        blank = [np.full_like(self.images[0], level) for level in (0, 128)]
        return all(np.isfinite(result).all() for result in self._apply(self.component, blank, [0, 0]))

    def invariances(self) -> dict[str, bool]:
        """Tell whether the output survives an offset, a gain, and any rising map of the grey levels."""
        original = self.results()
        offset, gain, monotonic = (
            self._gives(original, [change(image) for image in self.images])
            for change in (lambda image: image + 32, lambda image: image * 1.5, _bend)
        )
        return {"offset": offset, "gain": gain, "monotonic": offset and gain and monotonic}

    def seconds_per_sample(self) -> float:
        """Return the best of three timings."""
        return min(self._time() for _ in range(3)) / len(self.images)

    def _time(self) -> float:
        start = perf_counter()
        self.results(self.component)
        return perf_counter() - start

    def _gives(self, expected: Sequence[Array], images: Sequence[Array]) -> bool:
        try:
            return same(expected, self._apply(self.component, images, self.rows), _INVARIANT_WITHIN)
        except Exception:  # a step may well refuse grey levels outside its range
            return False

    def _apply(self, step: Any, images: Sequence[Array], rows: Sequence[int]) -> list[Array]:
        ragged = self.traits.variable_length
        if self.traits.batch and len(images) > 1 and len({image.shape[ragged:] for image in images}) == 1:
            try:
                seed_generators(self.contexts[rows[0]].seed)
                batch = step.extract_batch(self.lend("the images", stack(images, ragged)))
                return (
                    [numbers(one, "it") for one in batch]
                    if isinstance(batch, list) and len(batch) == len(images)
                    else list(stack_of(len(images), batch, "it"))
                )
            except AcquisitionError:
                pass  # one at a time, to see which
        function = sample_function(step, self.traits)
        results = []
        for image, row in zip(images, rows, strict=True):
            seed_generators(self.contexts[row].seed)
            try:
                results.append(numbers(function(self.lend("the image", image), self.contexts[row]), "it"))
            except AcquisitionError:
                results.append(_NOT_ACQUIRED)
        return results


def _bend(image: Array) -> Array:
    """An uneven, strictly increasing map of the grey levels."""
    levels, index = np.unique(image, return_inverse=True)
    steep = np.random.default_rng(0).random(len(levels)) < np.linspace(0, 1, len(levels))
    bent = np.cumsum(np.where(steep, 3, 1), dtype=np.float32)[index]
    return np.where(np.isnan(image), image, bent)
