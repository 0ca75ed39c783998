"""Holds the shapes of features to what the next plugin can take."""

from collections.abc import Collection, Mapping

from biofw.components.steps import Step
from biofw.data.samples import Samples
from biofw.engine.extract.step_runner import empty_error
from biofw.engine.features import Features, Shape
from biofw.errors import InputError, PluginError
from biofw.systems.system_tree import Chain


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
    return InputError(
        f"The samples differ in shape{through}: {seen}. If they are pictures, begin the system with "
        f"resize(height, width).{advice}"
    )
