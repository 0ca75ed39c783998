"""Makes the harnesses to try a component in, of what its author gives to `check` or else of seeded data."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from biofw.arrays import Array, Ints, Ragged, Stack, stack
from biofw.components.boundaries import Channel
from biofw.components.interfaces import Context
from biofw.components.kinds import kind_of
from biofw.components.traits import traits_of
from biofw.data.conform import conform
from biofw.engine.extract.step_runner import varies_in_length
from biofw.errors import InputError
from biofw.testing.feature_harnesses import FuserHarness, MatcherHarness, ProjectorHarness
from biofw.testing.harness import Harness
from biofw.testing.step_harness import StepHarness

FEWEST_FEATURES = 4
IMAGES, IMAGE_SIZE = 6, 64
SUBJECTS, SAMPLES_EACH = 8, 4
REGIONS, BINS = 16, 20

LANDMARKS = {"left_eye_x": "43", "left_eye_y": "25", "right_eye_x": "20", "right_eye_y": "24"}


def harnesses_for(
    component: object,
    samples: Iterable[ArrayLike] | None = None,
    subjects: Sequence[object] | None = None,
    context: Context | Sequence[Context] | None = None,
    are_read: bool = False,
) -> Sequence[Harness]:
    """Return the harnesses to try. The first in which the component runs at all is the one to use.

    Unless the samples `are_read` already, a step gets those of 8 bits as it would get pictures.
    """
    kind = kind_of(type(component))
    arrays = None if samples is None else [np.asarray(sample) for sample in samples]
    if kind in ("preprocessor", "extractor"):
        return [_step_harness(component, arrays, context, are_read)]
    if kind == "fuser":
        if arrays is not None:
            raise InputError("A fuser is checked on made-up scores, and takes no samples.")
        return [FuserHarness(component, branches) for branches in (2, 1, 3, 4)]
    harness = MatcherHarness if kind == "matcher" else ProjectorHarness
    ragged = traits_of(component, kind).variable_length
    if arrays is not None:
        return [harness(component, *_labelled(arrays, subjects, ragged))]
    features, labels = made_up_features()
    if ragged:
        shortened = [one[: len(one) - row % 3] for row, one in enumerate(features)]
        return [harness(component, Ragged.of(shortened), labels)]
    flat = harness(component, features.reshape(len(features), -1), labels)
    flat.limit = "it takes only flat vectors, and most extractors give (regions, bins). Flatten its input."
    return [harness(component, features, labels), flat]


def _step_harness(
    component: object, images: list[Array] | None, context: Context | Sequence[Context] | None, are_read: bool
) -> StepHarness:
    traits = traits_of(component, kind_of(type(component)))
    colour = traits.rgb is True
    if images is None:
        images = made_up_images(holes=traits.accepts_holes and not colour)
        images = [np.dstack([image, image.T, image[::-1]]) if colour else image for image in images]
    if context is None:
        context = [Context(f"{row}.png", metadata=LANDMARKS, seed=row) for row in range(len(images))]
    contexts = [context] * len(images) if isinstance(context, Context) else context
    if not images or len(contexts) != len(images):
        raise InputError(f"Got {len(images)} samples and {len(contexts)} contexts; give one for each.")
    as_read = [
        conform(image, Channel()).first_value(colour) if image.dtype == np.uint8 and not are_read else image
        for image in images
    ]
    return StepHarness(component, as_read, contexts, "samples" if are_read else "images")


def _labelled(features: list[Array], subjects: Sequence[object] | None, ragged: bool) -> tuple[Stack, Array]:
    varies = varies_in_length({one.shape for one in features})
    if len(features) < FEWEST_FEATURES or varies not in (False, ragged):
        raise InputError(f"Give at least {FEWEST_FEATURES} samples, all of one shape.")
    if subjects is None or len(subjects) != len(features):
        raise InputError("Give subjects=, with the subject of each sample.")
    return stack(features, ragged), np.unique(np.array(list(subjects)), return_inverse=True)[1]


def made_up_images(holes: bool) -> list[Array]:
    """Return textures with detail at every scale. Their grey levels leave room for a gain or an offset."""
    noise = np.random.default_rng(0).normal(size=(IMAGES, IMAGE_SIZE, IMAGE_SIZE))
    frequency = np.fft.fftfreq(IMAGE_SIZE)
    textures = np.fft.ifft2(np.fft.fft2(noise) / (0.02 + np.hypot(frequency, frequency[:, None]))).real
    stack = np.rint(20 + 100 * (textures - textures.min()) / np.ptp(textures)).astype(np.float32)
    if holes:
        stack[-1, 30:34, 20:25] = np.nan
    return list(stack)


def made_up_features() -> tuple[Array, Ints]:
    """Return sparse histograms, and their subjects. A subject's samples agree in most of their bins."""
    random = np.random.default_rng(0)
    subjects = np.repeat(np.arange(SUBJECTS), SAMPLES_EACH)
    shape = (SUBJECTS + len(subjects), REGIONS, BINS)
    typical, own = np.split(random.random(shape) * (random.random(shape) < 0.6), [SUBJECTS])
    return np.where(random.random(own.shape) < 0.2, own, typical[subjects]).astype(np.float32), subjects
