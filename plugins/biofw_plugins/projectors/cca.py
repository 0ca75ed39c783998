from dataclasses import dataclass
from typing import Annotated, ClassVar

import msgspec
import numpy as np

import biofw
from biofw import Array
from biofw_plugins.projectors import linear

Ridge = Annotated[float, msgspec.Meta(ge=1e-9, le=1e9)]

_ZERO = 1e-12  # an eigenvalue below this share of the trace is rounding


@dataclass(frozen=True)
class Cca:
    """Ridge canonical correlation analysis between the two sides.

    Learns, from training samples seen by both sides, the directions along which the gallery side (such as a
    range image) and the probe side (a photograph) correlate best. Features of any shape, which may differ
    between the sides, become (components,), strongest first. Scores do not depend on the order of the samples
    or of the features, nor on either side's gain and offset.

    components: the most to keep. By default, all that correlate at all.
    ridge: added to each side's covariance, as a multiple of its mean non-zero eigenvalue. Without one, any
        two views of fewer samples than features correlate perfectly.

    Huang, Ardabilian, Wang and Chen, "Asymmetric 3D/2D face recognition based on LBP facial representation
    and canonical correlation analysis", 2009.
    """

    components: Annotated[int, msgspec.Meta(ge=1)] | None = None
    ridge: Ridge = 1.0

    releases_gil: ClassVar[bool] = True
    cache: ClassVar[bool] = True

    def fit(self, training: biofw.Training) -> "CcaProjection":
        projection = fit_cca(training.gallery, training.probe, self.ridge, self.components)
        if not len(projection.correlations):
            raise biofw.InputError(
                f"CCA found no correlation in {len(training.gallery)} training sample(s). "
                "It needs samples that differ from each other, on both sides."
            )
        return projection


@dataclass(frozen=True)
class CcaProjection:
    """Each side's mean (features,) and directions (features, components), and the falling correlations."""

    gallery_mean: Array
    gallery_directions: Array
    probe_mean: Array
    probe_directions: Array
    correlations: Array

    def project_gallery(self, features: Array) -> Array:
        return np.asarray((linear.rows(features) - self.gallery_mean) @ self.gallery_directions)

    def project_probe(self, features: Array) -> Array:
        return np.asarray((linear.rows(features) - self.probe_mean) @ self.probe_directions)


def fit_cca(gallery: Array, probe: Array, ridge: float = 1.0, components: int | None = None) -> CcaProjection:
    """Ridge CCA of two views (samples, ...) of the same samples. It has no components if a view is constant.

    The smaller view is whitened, and the other regressed on it, so only the smaller is decomposed.
    """
    views = _View(gallery), _View(probe)
    small, large = sorted(views, key=lambda view: len(view.gram))
    whitening, whitened = small.whiten(ridge)
    regression, explained = large.regress(whitened, ridge)
    squares, turn = np.linalg.eigh(explained)
    order = np.flatnonzero(squares > _ZERO * np.trace(explained))[::-1][:components]
    correlations = np.sqrt(squares[order])
    turn = turn[:, order] * np.sqrt(len(gallery))  # for variates of about unit variance
    maps = {small: small.map(whitening @ turn), large: large.map(regression @ (turn / correlations))}
    return CcaProjection(*maps[views[0]], *maps[views[1]], correlations)


class _View:
    """One side's centred samples, each distinct one held once and weighted by how often it came.

    Coefficients weigh those rows if they are fewer than the features, and else the features themselves.
    """

    def __init__(self, samples: Array) -> None:
        flat = linear.rows(samples)
        seen: dict[bytes, int] = {}
        firsts = [seen.setdefault(row.tobytes(), index) for index, row in enumerate(flat)]
        distinct, self.row_of, counts = np.unique(firsts, return_inverse=True, return_counts=True)
        self.dtype = np.promote_types(flat.dtype, np.float32) if flat.dtype.kind == "f" else np.float32
        self.scales = np.sqrt(counts)[:, None]
        self.rows = flat[distinct].astype(np.float64, copy=False)
        self.mean = (counts / len(flat)) @ self.rows
        self.rows -= self.mean
        self.rows *= self.scales
        self.dual = len(self.rows) <= flat.shape[1]
        self.gram = self.rows @ self.rows.T if self.dual else self.rows.T @ self.rows
        self.trace = np.trace(self.gram)

    def whiten(self, ridge: float) -> tuple[Array, Array]:
        """Coefficients that whiten the ridged covariance, and the samples (samples, rank) through them."""
        values, vectors = np.linalg.eigh(self.gram)
        kept = values > _ZERO * self.trace
        values, vectors = values[kept], vectors[:, kept]
        vectors /= np.sqrt(values + ridge * self.trace / max(len(values), 1))
        if self.dual:
            return vectors / np.sqrt(values), (vectors * np.sqrt(values) / self.scales)[self.row_of]
        return vectors, (self.rows @ vectors / self.scales)[self.row_of]

    def regress(self, targets: Array, ridge: float) -> tuple[Array, Array]:
        """Coefficients of the ridge regression of `targets`, and the targets' products with the fit."""
        summed = np.zeros((len(self.rows), targets.shape[1]))
        np.add.at(summed, self.row_of, targets)
        summed /= self.scales
        right = summed if self.dual else self.rows.T @ summed
        penalty = ridge * self.trace / self._rank() if self.trace else 1.0
        coefficients = np.linalg.solve(self.gram + penalty * np.eye(len(self.gram)), right)
        return coefficients, right.T @ (self.gram @ coefficients if self.dual else coefficients)

    def map(self, coefficients: Array) -> tuple[Array, Array]:
        """The mean, and the directions among the features that `coefficients` stand for."""
        directions = self.rows.T @ coefficients if self.dual else coefficients
        return self.mean.astype(self.dtype), directions.astype(self.dtype)

    def _rank(self) -> int:
        # Centring makes one row depend on the rest. If no other does, Cholesky shows it at little cost.
        rest = self.gram[1:, 1:] if self.dual else self.gram
        try:
            np.linalg.cholesky(rest - _ZERO * self.trace * np.eye(len(rest)))
        except np.linalg.LinAlgError:
            return int((np.linalg.eigvalsh(self.gram) > _ZERO * self.trace).sum())
        return len(rest)
