from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np
from msgspec import Meta

import biofw
from biofw_plugins.projectors.linear import NEGLIGIBLE, LinearProjection, pooled, principal_axes


@dataclass(frozen=True)
class Lda:
    """Fisher's linear discriminant analysis.

    Features of any shape become (components,), along the directions in which subjects differ most beside
    their own variation. Belhumeur, Hespanha and Kriegman, "Eigenfaces vs. Fisherfaces", 1997. They avoid a
    singular within-subject scatter by cutting to n - c principal components; here a ridge does that job.

    components: the most to keep; c training subjects give at most c - 1. None keeps all.
    ridge: added to the within-subject variance in every direction, as a multiple of its mean.
    """

    components: Annotated[int, Meta(ge=1)] | None = None
    ridge: Annotated[float, Meta(gt=0)] = 0.1

    releases_gil: ClassVar[bool] = True
    cache: ClassVar[bool] = True

    def fit(self, training: biofw.Training) -> LinearProjection:
        samples, subjects = pooled(training)
        _, subjects, counts = np.unique(subjects, return_inverse=True, return_counts=True)
        if len(counts) < 2:
            raise biofw.InputError("LDA needs at least two training subjects.")
        if counts.max() < 2:
            raise biofw.InputError(
                "LDA learns how a subject's samples vary, but each training subject has only one sample."
            )
        mean = samples.mean(axis=0)
        samples -= mean
        axes, variances = principal_axes(samples)
        points = samples @ axes
        centres = np.zeros((len(counts), points.shape[1]))
        np.add.at(centres, subjects, points / counts[subjects, None])
        whitening = self._whitening(points - centres[subjects], variances.sum())
        directions, _ = principal_axes(np.sqrt(counts)[:, None] * centres @ whitening, self.components)
        return LinearProjection(mean, axes @ (whitening @ directions))

    def _whitening(self, residuals: biofw.Array, total_variance: float) -> biofw.Array:
        variances, axes = np.linalg.eigh(residuals.T @ residuals / len(residuals))
        if variances.sum() <= NEGLIGIBLE * total_variance:
            raise biofw.InputError(
                "LDA learns how a subject's samples vary, but each training subject's samples are identical."
            )
        return np.asarray(axes / np.sqrt(variances.clip(0) + self.ridge * variances.mean()))
