from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np
from msgspec import Meta

import biofw
from biofw_plugins.projectors.linear import LinearProjection, pooled, principal_axes


@dataclass(frozen=True)
class Pca:
    """Principal component analysis.

    Features of any shape become (components,). One projection serves both sides. Turk and Pentland,
    "Eigenfaces for recognition", 1991.

    components: the most to keep; n training samples give at most n - 1. None keeps all.
    drop: how many leading components to leave out first. On pixels, the first three mostly carry lighting.
    """

    components: Annotated[int, Meta(ge=1)] | None = 100
    drop: Annotated[int, Meta(ge=0)] = 0

    whiten: ClassVar[bool] = False

    releases_gil: ClassVar[bool] = True
    cache: ClassVar[bool] = True

    def fit(self, training: biofw.Training) -> LinearProjection:
        samples, _ = pooled(training)
        mean = samples.mean(axis=0)
        samples -= mean
        axes, variances = principal_axes(samples, self.components and self.drop + self.components)
        if self.drop >= len(variances):
            raise biofw.InputError(
                f"drop={self.drop} leaves nothing: the training samples give {len(variances)} component(s)."
            )
        if self.whiten:
            axes = axes / np.sqrt(variances)
        return LinearProjection(mean, axes[:, self.drop :])


@dataclass(frozen=True)
class WhitenedPca(Pca):
    """PCA with unit variance along each component.

    Features of any shape become (components,). It suits `normalized_correlation`.

    components: the most to keep; n training samples give at most n - 1. None keeps all.
    drop: how many leading components to leave out first.
    """

    whiten: ClassVar[bool] = True
