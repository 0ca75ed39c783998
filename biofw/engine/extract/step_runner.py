"""Calls preprocessors and extractors, each shared one once, and holds them to their interface."""

import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from biofw.arrays import Array, from_tensor, stack
from biofw.calls import Call
from biofw.components.boundaries import Channel, Picture
from biofw.components.calling import all_finite, as_numbers, not_finite_error
from biofw.components.interfaces import Context
from biofw.components.seeding import seed_generators
from biofw.components.traits import Step
from biofw.data.samples import Samples
from biofw.engine.features import Features, Shape
from biofw.errors import AcquisitionError, InputError, PluginError, plugin_error
from biofw.systems.system_tree import Chain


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

    checks_values = True

    def __init__(self, step: Step, channel: Channel, seeded: bool = True) -> None:
        self.step, self.seeded = step, seeded
        self.seconds = 0.0
        """The time that its calls have taken so far."""
        holes = channel.kind == "range"
        self._refuses_holes = holes and not step.traits.accepts_holes
        self._passes_holes = holes and step.traits.accepts_holes and step.kind == "preprocessor"
        self._greys, self._colours = False, bool(step.traits.rgb) and step.traits.rgb != "either"
        self.batch_size: int | None = None
        """The most samples that a batch step gets at once."""

    @classmethod
    def in_chain(cls, chain: Chain, index: int, channel: Channel, seeded: bool = True) -> "StepRunner":
        """Return the runner of one of a chain's steps, which gets grey where colour ends before it."""
        runner = cls(chain.steps[index], channel, seeded)
        after_colour = (
            index > 0 and chain.steps[index - 1].kind == "preprocessor" and chain.gets_colour(index - 1)
        )
        runner._greys = after_colour and not chain.gets_colour(index)
        return runner

    def _function(self, image: Array, context: Context) -> Any:
        plugin, traits = self.step.component, self.step.traits
        if method := getattr(plugin, "preprocess", None) or getattr(plugin, "extract", None):
            return method(image, context=context) if traits.takes else method(image)
        return plugin.extract_batch(stack([image], traits.variable_length))[0]

    def copy(self, given: Any) -> Any:
        """Return a copy for the plugin, which may work in place, since other systems share the original."""
        return given.copy()

    def one(self, value: Value, context: Context, sample: str) -> Value:
        """Return what the step makes of one sample's value. `sample` names the sample in messages."""
        if isinstance(value, Failed):
            return value
        value = self.given(value, sample)
        try:
            with Call(self.step.name, f"on {sample}"):
                output = self._call(self._function, context, self.copy(value), context)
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
                value = self.given(value, samples[index])
                by_shape.setdefault(value.shape[self.step.traits.variable_length :], {})[index] = value
        size = self.batch_size or len(values)
        groups = [[*alike.items()] for alike in by_shape.values()]
        for alike in (dict(group[at : at + size]) for group in groups for at in range(0, len(group), size)):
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
        doing = f"on the batch of {len(arrays)} from {first}"
        try:
            given = self.copy(stack(arrays, self.step.traits.variable_length))
            with Call(self.step.name, doing):
                batch = self._call(self.step.component.extract_batch, context, given)
            count = len(batch := from_tensor(batch))
        except AcquisitionError:  # alone, each sample shows whether it is the one
            return None
        except (Exception, SystemExit) as error:
            raise plugin_error(self.step.name, error, doing) from error
        if count != len(arrays):
            raise PluginError(f"The plugin {self.step.name} gave {count} results for {len(arrays)} samples.")
        return batch

    def _call(self, function: Any, context: Context, *arguments: object) -> Any:
        if self.seeded:
            seed_generators(context.seed, self.step.name)
        started = time.perf_counter()
        try:
            return function(*arguments)
        finally:
            self.seconds += time.perf_counter() - started

    def given(self, value: Array, sample: str) -> Array:
        """Return a sample's value as the step gets it, or raise `InputError` if the step cannot take it."""
        if self._refuses_holes and not all_finite(value):
            raise holes_error(sample, self.step.name)
        if not value.size and not self.step.traits.variable_length:
            raise empty_error(sample, self.step.name)
        if self._greys and value.shape[2:] == (3,):
            return Picture(value).grey()
        if self._colours and value.ndim == 2:
            return np.stack([value] * 3, axis=2)
        return value

    def _checked(self, output: Any, sample: str) -> Array:
        # Copied too: a plugin may fill one buffer again and again.
        array = np.array(as_numbers(output, self.step.name, f"for {sample}"), order="C", ndmin=1)
        if self.checks_values and not self._passes_holes and not all_finite(array):
            raise not_finite_error(self.step.name, f"for {sample}")
        return array


def varies_in_length(shapes: Collection[Shape]) -> bool | None:
    """Tell whether features of these shapes are ragged and not dense. Return None if they are neither."""
    filled = {shape for shape in shapes if all(shape)}
    if len({shape[1:] for shape in filled}) > 1:
        return None
    return len(filled) != len(shapes) or len(filled) > 1


def check_shapes(features: Features, chain: Chain, consumer: Step, samples: Samples) -> None:
    """Raise an error if `consumer`, the projector or matcher after a chain, cannot take its features."""
    ragged = varies_in_length(features.shapes)
    if ragged is False or (ragged and consumer.traits.variable_length):
        return
    for shape, row in features.shapes.items():
        if ragged and not all(shape):
            raise empty_error(samples.describe(row), consumer.name)
    advice = f" For varying lengths, what follows must declare variable_length=True, unlike {consumer.name}."
    raise shape_error(chain, samples, features.shapes, advice if ragged else "")


def shape_error(chain: Chain, samples: Samples, shapes: Mapping[Shape, int], advice: str = "") -> Exception:
    """Return the error for features that differ in shape. `shapes` gives a row that has each."""
    two = list(shapes.items())[:2]
    seen = " but ".join(f"{shape} for {samples.describe(row)}" for shape, row in two)
    if len({samples.channels[chain.channel].fetch(row).decode().array.shape for _, row in two}) == 1:
        last = chain.steps[-1].name
        return PluginError(f"The plugin {last} returned features of varying shape: {seen}.{advice}")
    through = f", and so does what {chain.steps[-1].name} makes of them" if chain.steps else ""
    if not samples.channels[chain.channel].modality:
        advice = f" If they are pictures, begin the system with resize(height, width).{advice}"
    else:
        advice += " -s baselines runs the systems that suit them."
    return InputError(f"The samples differ in shape{through}: {seen}.{advice}")


class StepTree:
    """The runners of some chains. Of the steps that declare `cache`, only those in `drawing` are seeded."""

    def __init__(
        self,
        chains: Sequence[Chain],
        channel: Channel,
        drawing: Collection[Step],
        batch_size: int | None = None,
    ) -> None:
        self.one_by_one: list[list[StepRunner]] = []
        """For each chain, the steps before its first on batches or a device. Chains share those they can."""
        self.in_batches: list[list[StepRunner]] = []
        """For each chain, that step and all that follow."""
        shared: dict[tuple[Chain, Step], StepRunner] = {}
        for chain in chains:
            steps = chain.steps
            runners = [
                StepRunner.in_chain(chain, at, channel, step in drawing or not step.traits.cache)
                for at, step in enumerate(steps)
            ]
            for runner in runners:
                runner.batch_size = batch_size
            first = next(
                (at for at, it in enumerate(steps) if it.traits.batch or it.traits.on_device), len(steps)
            )
            places = ((chain.start(at), steps[at]) for at in range(first))
            self.one_by_one.append(list(map(shared.setdefault, places, runners)))
            self.in_batches.append(runners[first:])

    def runners(self, chain: int) -> list[StepRunner]:
        """Return all the runners of a chain, which is given by its number."""
        return [*self.one_by_one[chain], *self.in_batches[chain]]

    def uses_context(self, chain: int) -> bool:
        """Tell whether a chain's output may depend on a sample's name, metadata or seed."""
        return any(runner.seeded or runner.step.traits.takes for runner in self.runners(chain))

    def run(
        self, chain: int, value: Value, done: dict[StepRunner, Value], context: Context, sample: str
    ) -> Value:
        """Take a sample through a chain's `one_by_one` steps. `done` keeps their outputs for others."""
        for runner in self.one_by_one[chain]:
            if runner not in done:
                done[runner] = runner.one(value, context, sample)
            value = done[runner]
        return value
