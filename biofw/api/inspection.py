"""Shows what each step of a system makes of one sample."""

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from biofw.api.arguments import as_list
from biofw.arrays import Array
from biofw.components.interfaces import Context
from biofw.components.registry import Registry
from biofw.components.seeding import derive_seed, generators_restored
from biofw.components.traits import Step
from biofw.data.reading import Readers
from biofw.data.samples import Arrays, Files
from biofw.engine.extract.step_runner import Failed, StepRunner
from biofw.errors import AcquisitionError, InputError
from biofw.files import PathLike
from biofw.protocols.channels import default_channel
from biofw.report.step_panels import Drawer, draw_series, draw_steps
from biofw.systems.builder import Builder
from biofw.systems.syntax import read_line
from biofw.systems.system_tree import Chain

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def inspect(
    system: str,
    image: PathLike | Array,
    *,
    plugins: PathLike | Iterable[PathLike] = (),
    channel: str | None = None,
    white: float | None = None,
    metadata: Mapping[str, object] = {},
    out: PathLike | None = None,
) -> "Figure":
    """Draw the sample, and the output of each preprocessor and extractor. The line needs no matcher.

    The sample is of the channel that probes use, unless `channel` names another. `metadata` is its context,
    and `white` is as in `evaluate`. Returns the matplotlib figure, which is also saved if `out` names a file.
    """
    registry = Registry.load(as_list(plugins))
    chains = Builder(registry).chains(read_line(system).tree)
    channel = channel or chains[0].channel
    if not (chains := [chain for chain in chains if chain.channel == channel]):
        raise InputError(f"The system {system} does not read the channel {channel!r}.")
    options = default_channel(channel, white)
    if isinstance(image, np.ndarray):
        name, fetched = "the sample", Arrays([image], options).fetch(0)
    else:
        name, fetched = Path(image).name, Files([os.fspath(image)], options, Readers.of(registry)).fetch(0)
    try:
        sample = fetched.decode()
    except AcquisitionError as error:
        raise InputError(f"{name} is a failure to acquire. {error}") from None
    known = {**sample.facts, **{key: str(value) for key, value in metadata.items()}}
    context = Context(name, channel, known, derive_seed(0, name))
    outputs: dict[Chain, Array] = {}
    for chain in chains:
        outputs[chain.start(0)] = sample.first_value(chain.reads_colour)
        for index in range(len(chain.steps)):
            with generators_restored():
                runner = StepRunner.in_chain(chain, index, options)
                value = runner.one(outputs[chain.start(index)], context, name)
            if isinstance(value, Failed):
                raise InputError(f"{name} is a failure to acquire. {value.reason}")
            outputs[chain.start(index + 1)] = value
    panels, previous = [], Chain(channel)
    for chain, array in outputs.items():
        title = str(chain.steps[-1]) if chain.steps else name
        if chain.steps and chain.steps[:-1] != previous.steps:  # another branch
            title = f"after {chain.steps[-2].name if chain.steps[1:] else name}: {title}"
        panels.append((title, array))
        previous = chain
    in_colour = [
        chain.reads_colour and all(step.kind == "preprocessor" for step in chain.steps) for chain in outputs
    ]
    reader = registry.build(fetched.reader, (), {}, "reader") if fetched.reader else None
    figure = draw_steps(panels, in_colour, dict(_drawers(outputs, reader)))
    if out is not None:
        try:
            figure.savefig(out)
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot write {out}: {error}") from None
    return figure


def _drawers(chains: Iterable[Chain], reader: Step | None) -> Iterator[tuple[int, Drawer]]:
    """What made an output may draw it. A preprocessor's is drawn as its input was, unless it is a picture."""
    for place, chain in enumerate(chains):
        makers = [step for step in (reader, *chain.steps) if step]
        telling = (step for step in reversed(makers) if step.traits.draw or step.kind != "preprocessor")
        if (maker := next(telling, None)) and maker.traits.draw:
            yield place, maker.traits.draw
        elif reader and reader.traits.modality:
            yield place, draw_series
