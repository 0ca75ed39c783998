from collections.abc import Callable
from dataclasses import dataclass
from itertools import cycle
from typing import Annotated, ClassVar

import numpy as np
from msgspec import Meta

import biofw
from biofw_plugins.projectors.cca import CcaProjection, Ridge, fit_cca

Patch = tuple[slice, slice, slice]
"""Cuts one patch from a stack of images."""


@dataclass(frozen=True)
class PatchCca:
    """CCA on each of many overlapping patches.

    Registered images of one size on both sides become (patches, components). Each patch has its own `cca`.
    Its components are weighted by their correlations and scaled to unit length, so `normalized_correlation`
    gives the mean of the patches' cosines. A patch has far fewer pixels than a face, so few training
    subjects suffice, and a shadow spoils only the patches under it.

    patch: a patch's side, in pixels.
    stride: the step between patches, which are centred on the image.
    components: the most to keep for each patch.
    ridge: as in `cca`.
    shift: each subject's training samples are moved, on both sides alike, by each offset of up to this many
        pixels in turn. One range image then shows every patch in several forms, as more subjects would.
    """

    patch: Annotated[int, Meta(ge=2)] = 8
    stride: Annotated[int, Meta(ge=1)] = 4
    components: Annotated[int, Meta(ge=1)] = 16
    ridge: Ridge = 0.3
    shift: Annotated[int, Meta(ge=0, le=4)] = 1

    releases_gil: ClassVar[bool] = True
    cache: ClassVar[bool] = True

    def fit(self, training: biofw.Training) -> "PatchProjection":
        shape = training.gallery.shape[1:]
        if len(shape) != 2 or shape != training.probe.shape[1:] or min(shape) < self.patch:
            raise biofw.InputError(
                f"Both sides must give images of one size, at least {self.patch} pixels a side, but they "
                f"give shapes {shape} and {training.probe.shape[1:]}."
            )
        if len(np.unique(training.subjects)) < 2:
            raise biofw.InputError("Patch-wise CCA needs at least two training subjects.")
        gallery, probe = _shifted(training, self.shift)
        down, across = map(self._spans, shape)
        fitted = [
            (patch, fit_cca(gallery[patch], probe[patch], self.ridge, self.components))
            for patch in ((slice(None), rows, columns) for rows in down for columns in across)
        ]
        useful = [(patch, cca) for patch, cca in fitted if len(cca.correlations)]
        if not useful:
            raise biofw.InputError("No patch varies among the training samples on both sides.")
        return PatchProjection(useful)

    def _spans(self, size: int) -> list[slice]:
        first = (size - self.patch) % self.stride // 2
        return [
            slice(start, start + self.patch) for start in range(first, size - self.patch + 1, self.stride)
        ]


def _shifted(training: biofw.Training, most: int) -> tuple[biofw.Array, biofw.Array]:
    """Both sides, with the offsets dealt among each subject's samples, which repeat if they are too few."""
    offsets = list(np.ndindex(2 * most + 1, 2 * most + 1))
    sides = training.gallery, training.probe
    # Dealt in an order that their content sets, so that the order in which they came does not matter.
    order = np.lexsort([side.sum(axis=(1, 2), dtype=np.float64) for side in sides])
    dealt: list[tuple[int, tuple[int, ...]]] = []
    for subject in np.unique(training.subjects):
        samples = order[training.subjects[order] == subject]
        dealt += zip(np.resize(samples, max(len(samples), len(offsets))), cycle(offsets))

    def cut(images: biofw.Array) -> biofw.Array:
        _, height, width = images.shape
        padded = np.pad(images, ((0, 0), (most, most), (most, most)), mode="edge")
        return np.stack([padded[sample, y : y + height, x : x + width] for sample, (y, x) in dealt])

    return cut(training.gallery), cut(training.probe)


@dataclass(frozen=True, eq=False)
class PatchProjection:
    patches: list[tuple[Patch, CcaProjection]]

    def project_gallery(self, features: biofw.Array) -> biofw.Array:
        return self._project(features, CcaProjection.project_gallery)

    def project_probe(self, features: biofw.Array) -> biofw.Array:
        return self._project(features, CcaProjection.project_probe)

    def _project(
        self, images: biofw.Array, side: Callable[[CcaProjection, biofw.Array], biofw.Array]
    ) -> biofw.Array:
        most = max(len(cca.correlations) for _, cca in self.patches)
        projected = np.zeros((len(images), len(self.patches), most), np.float32)
        for index, (patch, cca) in enumerate(self.patches):
            weighted = side(cca, images[patch]) * cca.correlations
            lengths = np.linalg.norm(weighted, axis=1, keepdims=True)
            projected[:, index, : weighted.shape[1]] = weighted / np.where(lengths > 0, lengths, 1)
        return projected
