"""Turns what an author gives to `check` into the harnesses to try a component in."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from biofw.arrays import Array, Ragged, Stack, stack
from biofw.components.boundaries import Channel
from biofw.components.interfaces import Context
from biofw.components.kinds import kind_of
from biofw.components.traits import traits_of
from biofw.data.conform import conform
from biofw.engine.extract.shapes import varies_in_length
from biofw.errors import InputError
from biofw.testing import made_up
from biofw.testing.feature_harnesses import MatcherHarness, ProjectorHarness
from biofw.testing.fuser_harness import FuserHarness
from biofw.testing.harness import Harness
from biofw.testing.step_harness import StepHarness

FEWEST_FEATURES = 4


def harnesses_for(
    component: object,
    samples: Iterable[ArrayLike] | None = None,
    subjects: Sequence[object] | None = None,
    context: Context | Sequence[Context] | None = None,
) -> Sequence[Harness]:
    """Return the harnesses to try. The first in which the component runs at all is the one to use."""
    kind = kind_of(type(component))
    arrays = None if samples is None else [np.asarray(sample) for sample in samples]
    if kind in ("preprocessor", "extractor"):
        return [_step_harness(component, arrays, context)]
    if kind == "fuser":
        if arrays is not None:
            raise InputError("A fuser is checked on made-up scores, and takes no samples.")
        return [FuserHarness(component, branches) for branches in (2, 1, 3, 4)]
    harness = MatcherHarness if kind == "matcher" else ProjectorHarness
    ragged = traits_of(component, kind).variable_length
    if arrays is not None:
        return [harness(component, *_labelled(arrays, subjects, ragged))]
    features, labels = made_up.features()
    if ragged:
        shortened = [one[: len(one) - row % 3] for row, one in enumerate(features)]
        return [harness(component, Ragged.of(shortened), labels)]
    flat = harness(component, features.reshape(len(features), -1), labels)
    flat.limit = "it takes only flat vectors, and most extractors give (regions, bins). Flatten its input."
    return [harness(component, features, labels), flat]


def _step_harness(
    component: object, images: list[Array] | None, context: Context | Sequence[Context] | None
) -> StepHarness:
    if images is None:
        images = made_up.images(holes=traits_of(component, kind_of(type(component))).accepts_holes)
    if context is None:
        context = [Context(f"{row}.png", metadata=made_up.LANDMARKS, seed=row) for row in range(len(images))]
    contexts = [context] * len(images) if isinstance(context, Context) else context
    if not images or len(contexts) != len(images):
        raise InputError(f"Got {len(images)} samples and {len(contexts)} contexts; give one for each.")
    as_read = [conform(image, Channel()).array if image.dtype == np.uint8 else image for image in images]
    return StepHarness(component, as_read, contexts)


def _labelled(features: list[Array], subjects: Sequence[object] | None, ragged: bool) -> tuple[Stack, Array]:
    varies = varies_in_length({one.shape for one in features})
    if len(features) < FEWEST_FEATURES or varies not in (False, ragged):
        raise InputError(f"Give at least {FEWEST_FEATURES} samples, all of one shape.")
    if subjects is None or len(subjects) != len(features):
        raise InputError("Give subjects=, with the subject of each sample.")
    return stack(features, ragged), np.unique(np.array(list(subjects)), return_inverse=True)[1]
