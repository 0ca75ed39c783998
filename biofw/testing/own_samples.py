"""Takes a few of a protocol's samples through the steps before a component, to check it on those."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from biofw.arrays import Ints, evenly, stack
from biofw.components.interfaces import Context, Training
from biofw.components.traits import Step
from biofw.engine.extract.shards import Shard
from biofw.engine.extract.step_runner import Failed, StepRunner, varies_in_length
from biofw.engine.fit.projection import Projecting, fit_step
from biofw.errors import AcquisitionError, InputError
from biofw.protocols.protocol import Protocol
from biofw.protocols.role_counts import marks_by_role
from biofw.systems.system_tree import Chain
from biofw.testing.targets import SAMPLES_EACH, SUBJECTS


@dataclass(frozen=True)
class Route:
    """The way from a channel to a component."""

    channel: str
    before: tuple[Step, ...]
    step: Step

    def __str__(self) -> str:
        return " | ".join(step.name for step in self.before)


def samples_for(route: Route, protocol: Protocol) -> dict[str, Any]:
    """Return the `samples` that reach a route's component, with their `context` or their `subjects`."""
    channels, samples = protocol.samples.channels, protocol.samples
    channel = next(iter(channels)) if route.channel == "image" and len(channels) == 1 else route.channel
    if channel not in channels:
        raise InputError(f"The line reads {channel!r}, and {protocol.name} has only: {', '.join(channels)}.")
    steps = (*route.before, route.step)
    chain = Chain(channel, tuple(step for step in steps if step.kind in ("preprocessor", "extractor")))
    is_of_features = route.step.kind in ("projector", "matcher")
    shard = Shard.of(samples, channel, _rows(protocol, channel), 0)
    reached = dict(_through(chain, len(chain.steps) - (not is_of_features), shard))
    if not reached:
        raise InputError(f"None of the samples of {protocol.name} that were tried could be acquired.")
    if not is_of_features:
        values, contexts = zip(*reached.values(), strict=True)
        return {"samples": values, "context": contexts, "are_read": True}
    subjects = samples.subject_numbers[shard.rows[[*reached]]]
    features = [value for value, _ in reached.values()]
    for step in steps[len(chain.steps) : -1]:
        features = _projected(step, features, subjects)
    _refuse_other_shapes(features, route.step)
    # The harness takes every second sample for a probe.
    paired = [at for subject in np.unique(subjects) for at in _even(np.flatnonzero(subjects == subject))]
    return {"samples": [features[at] for at in paired], "subjects": subjects[paired]}


def _rows(protocol: Protocol, channel: str) -> Ints:
    """A few bona fide samples of each of a few subjects, of those who have several if any do."""
    roles, subject = (
        marks_by_role(protocol.all_folds, len(protocol.samples)),
        protocol.samples.subject_numbers,
    )
    rows = np.flatnonzero(np.any([*roles.values()], axis=0) & protocol.samples.channels[channel].present())
    counts = np.bincount(subject[rows])
    chosen = np.flatnonzero(counts >= min(counts.max(initial=1), 2))
    own = (rows[subject[rows] == one] for one in chosen[evenly(len(chosen), SUBJECTS)])
    return np.concatenate([rows[:0], *(its[evenly(len(its), SAMPLES_EACH)] for its in own)])


def _through(chain: Chain, count: int, shard: Shard) -> Iterator[tuple[int, tuple[Any, Context]]]:
    """Yield each sample that gets through a chain's first steps, by its place in the shard."""
    runners = [StepRunner.in_chain(chain, at, shard.store.channel) for at in range(len(chain.steps))]
    for index in range(len(shard.rows)):
        try:
            sample = shard.store.fetch(index).decode()
        except AcquisitionError:
            continue
        value: Any = sample.first_value(chain.reads_colour)
        context = shard.context(index, sample.facts)
        for runner in runners[:count]:
            value = runner.one(value, context, context.name)
        if not isinstance(value, Failed):
            yield index, (runners[count].given(value, context.name) if runners[count:] else value, context)


def _projected(step: Step, features: list[Any], subjects: Ints) -> list[Any]:
    _refuse_other_shapes(features, step)
    stacked: Any = stack(features, step.traits.variable_length)
    fitted = fit_step(step, Training(stacked, stacked, np.unique(subjects, return_inverse=True)[1]), 0)
    return list(Projecting(step, fitted, "probe").unchecked(stacked, "the samples"))


def _refuse_other_shapes(features: Sequence[Any], step: Step) -> None:
    shapes = sorted({one.shape for one in features})
    if varies_in_length(shapes) not in (False, step.traits.variable_length):
        raise InputError(
            f"The samples reach {step.name} in shapes from {shapes[0]} to {shapes[-1]}. Put the steps "
            "before it in the line, or declare variable_length=True."
        )


def _even(places: Ints) -> Ints:
    return places[: len(places) // 2 * 2]
