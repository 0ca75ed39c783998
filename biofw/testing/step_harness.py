"""The harness for preprocessors and extractors."""

from collections.abc import Sequence
from timeit import repeat
from typing import Any

import numpy as np

from biofw.arrays import Array
from biofw.components.boundaries import Channel
from biofw.components.independence import same
from biofw.components.interfaces import Context
from biofw.components.traits import Step
from biofw.engine.extract.step_runner import Failed, StepRunner, varies_in_length
from biofw.errors import InputError
from biofw.testing.harness import OWN_SAMPLES, FaultError, Harness

_NOT_ACQUIRED = np.empty(0)
_INVARIANT_WITHIN = 1e-3


class _Lending(StepRunner):
    """The engine's runner, which shows the harness its copies, and leaves NaN for a check of its own."""

    harness: Harness
    checks_values = False

    def copy(self, given: Any) -> Any:
        return self.harness.lend("the image", given)


class StepHarness(Harness):
    """Takes some samples through a preprocessor or an extractor."""

    caution = (
        "a blank image or signal would stop a run. Return finite values, or raise biofw.AcquisitionError."
    )

    def __init__(
        self, component: Any, images: Sequence[Array], contexts: Sequence[Context], noun: str
    ) -> None:
        super().__init__(component, len(images))
        self.images, self.contexts = images, contexts
        self.given = f"it was given {images[0].dtype} {noun} of shape {images[0].shape}. {OWN_SAMPLES}"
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
        changed = [(image + 32, image * 1.5, _bend(image)) for image in self.images]
        offset, gain, monotonic = (self._gives(original, images) for images in zip(*changed, strict=True))
        return {"offset": offset, "gain": gain, "monotonic": offset and gain and monotonic}

    def seconds_per_sample(self) -> float:
        """Return the best of three timings."""
        return min(repeat(lambda: self.results(self.component), number=1, repeat=3)) / len(self.images)

    def _gives(self, expected: Sequence[Array], images: Sequence[Array]) -> bool:
        try:
            return same(expected, self._apply(self.component, images, self.rows), _INVARIANT_WITHIN)
        except Exception:  # a step may well refuse grey levels outside its range
            return False

    def _apply(self, component: Any, images: Sequence[Array], rows: Sequence[int]) -> list[Array]:
        runner = _Lending(Step(self.name, self.kind, component), Channel())
        runner.harness, contexts = self, [self.contexts[row] for row in rows]
        given: Any = images, contexts, [context.name for context in contexts]
        outputs = runner.many(*given) if len(images) > 1 else map(runner.one, *given)
        return [_NOT_ACQUIRED if isinstance(output, Failed) else output for output in outputs]


def _bend(image: Array) -> Array:
    """An uneven, strictly increasing map of the grey levels."""
    levels, index = np.unique(image, return_inverse=True)
    steep = np.random.default_rng(0).random(len(levels)) < np.linspace(0, 1, len(levels))
    bent = np.cumsum(np.where(steep, 3, 1), dtype=np.float32)[index]
    return np.where(np.isnan(image), image, bent)
