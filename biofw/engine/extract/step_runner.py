"""Calls one preprocessor or extractor, and holds it to its interface."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from biofw.arrays import Array, stack
from biofw.components.boundaries import Channel
from biofw.components.calling import SampleFunction, sample_function
from biofw.components.interfaces import Context
from biofw.components.outputs import all_finite, as_numbers, not_finite_error
from biofw.components.plugin_errors import plugin_error
from biofw.components.seeding import seed_generators
from biofw.components.steps import Step
from biofw.errors import AcquisitionError, InputError, PluginError


@dataclass(frozen=True)
class Failed:
    """A failure to acquire, in place of a sample's array."""

    reason: str


Value = Array | Failed


def holes_error(sample: str, step: str) -> InputError:
    """Return the error for a range image whose holes have reached a step that cannot use them."""
    return InputError(f"{sample} has holes, which {step} cannot use. Put fill_holes before it.")


def empty_error(sample: str, step: str) -> InputError:
    """Return the error for an array without values that has reached a step that cannot use it."""
    return InputError(
        f"The array of {sample} is empty when it reaches {step}. The reader or step that makes it should "
        f"raise biofw.AcquisitionError for such a sample, unless {step} declares variable_length=True."
    )


class StepRunner:
    """One step, ready to be called many times. With `seeded`, each call seeds the global generators first."""

    def __init__(self, step: Step, channel: Channel, seeded: bool = True) -> None:
        self.step, self.seeded = step, seeded
        self.seconds = 0.0
        """The time that its calls have taken so far."""
        holes = channel.kind == "range"
        self._refuses_holes = holes and not step.traits.accepts_holes
        self._passes_holes = holes and step.traits.accepts_holes and step.kind == "preprocessor"

    @cached_property
    def _function(self) -> SampleFunction:
        return sample_function(self.step.component, self.step.traits)

    def one(self, value: Value, context: Context, sample: str) -> Value:
        """Return what the step makes of one sample's value. `sample` names the sample in messages."""
        if isinstance(value, Failed):
            return value
        self._check_input(value, sample)
        try:
            # A copy, because other systems share the value, and a plugin may work in place.
            output = self._call(self._function, context, value.copy(), context)
        except AcquisitionError as error:
            return Failed(f"{self.step.name}: {error}")
        except (Exception, SystemExit) as error:
            raise plugin_error(self.step.name, error, f"on {sample}") from error
        return self._checked(output, sample)

    def many(
        self, values: Sequence[Value], contexts: Sequence[Context], samples: Sequence[str]
    ) -> list[Value]:
        """Do the same for several samples. A batch step gets those of one shape together."""
        outputs = list(values)
        by_shape: dict[tuple[int, ...], dict[int, Array]] = {}
        for index, value in enumerate(values):
            if not isinstance(value, Failed):
                self._check_input(value, samples[index])
                by_shape.setdefault(value.shape[self.step.traits.variable_length :], {})[index] = value
        for alike in by_shape.values():
            first = next(iter(alike))
            batch = self._batch([*alike.values()], contexts[first], samples[first])
            for position, index in enumerate(alike):
                if batch is None:
                    outputs[index] = self.one(values[index], contexts[index], samples[index])
                else:
                    outputs[index] = self._checked(batch[position], samples[index])
        return outputs

    def _batch(self, arrays: list[Array], context: Context, first: str) -> Any:
        """Return the batch's results, or None if its samples must go one at a time."""
        if not self.step.traits.batch:
            return None
        try:
            given = stack(arrays, self.step.traits.variable_length)
            batch = self._call(self.step.component.extract_batch, context, given)
            count = len(batch)
        except AcquisitionError:  # alone, each sample shows whether it is the one
            return None
        except (Exception, SystemExit) as error:
            doing = f"on the batch of {len(arrays)} from {first}"
            raise plugin_error(self.step.name, error, doing) from error
        if count != len(arrays):
            raise PluginError(
                f"The plugin {self.step.name} returned {count} results for {len(arrays)} samples."
            )
        return batch

    def _call(self, function: Any, context: Context, *arguments: object) -> Any:
        if self.seeded:
            seed_generators(context.seed, self.step.name)
        started = time.perf_counter()
        try:
            return function(*arguments)
        finally:
            self.seconds += time.perf_counter() - started

    def _check_input(self, value: Array, sample: str) -> None:
        if self._refuses_holes and not all_finite(value):
            raise holes_error(sample, self.step.name)
        if not value.size and not self.step.traits.variable_length:
            raise empty_error(sample, self.step.name)

    def _checked(self, output: Any, sample: str) -> Array:
        # Copied too: a plugin may fill one buffer again and again.
        array = np.array(as_numbers(output, self.step.name, f"for {sample}"), order="C", ndmin=1)
        if not self._passes_holes and not all_finite(array):
            raise not_finite_error(self.step.name, f"for {sample}")
        return array
