"""Seeded data to try components on."""

from dataclasses import dataclass

import numpy as np

from biofw.arrays import Array, Bools, Floats, Ints

IMAGES, IMAGE_SIZE = 6, 64
SUBJECTS, SAMPLES_EACH = 8, 4
REGIONS, BINS = 16, 20

LANDMARKS = {"left_eye_x": "43", "left_eye_y": "25", "right_eye_x": "20", "right_eye_y": "24"}


def images(holes: bool) -> list[Array]:
    """Return textures with detail at every scale. Their grey levels leave room for a gain or an offset."""
    noise = np.random.default_rng(0).normal(size=(IMAGES, IMAGE_SIZE, IMAGE_SIZE))
    frequency = np.fft.fftfreq(IMAGE_SIZE)
    textures = np.fft.ifft2(np.fft.fft2(noise) / (0.02 + np.hypot(frequency, frequency[:, None]))).real
    stack = np.rint(20 + 100 * (textures - textures.min()) / np.ptp(textures)).astype(np.float32)
    if holes:
        stack[-1, 30:34, 20:25] = np.nan
    return list(stack)


def features() -> tuple[Array, Ints]:
    """Return sparse histograms, and their subjects. A subject's samples agree in most of their bins."""
    random = np.random.default_rng(0)
    subjects = np.repeat(np.arange(SUBJECTS), SAMPLES_EACH)
    shape = (SUBJECTS + len(subjects), REGIONS, BINS)
    typical, own = np.split(random.random(shape) * (random.random(shape) < 0.6), [SUBJECTS])
    return np.where(random.random(own.shape) < 0.2, own, typical[subjects]).astype(np.float32), subjects


def scores(branches: int, genuine: Bools, seed: int) -> Floats:
    """Return (branches, *genuine.shape): positive, higher where genuine, and each on its own scale."""
    standard = np.random.default_rng(seed).normal(size=(branches, *genuine.shape)) + 3 * genuine
    return np.stack([(0.4 + 0.06 * branch) * (1 + index) for index, branch in enumerate(standard)])


@dataclass(frozen=True)
class TrainingScores:
    """A `ScoreTraining` of made-up scores."""

    scores: Floats
    genuine: Bools

    def impostors(self) -> Floats:
        return self.scores[:, ~self.genuine]

    def held_out(self) -> tuple[Floats, Bools]:
        return self.scores, self.genuine
