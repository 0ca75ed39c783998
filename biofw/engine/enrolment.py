"""The stage that turns the samples of each template into what the matcher compares."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from biofw.arrays import Ints
from biofw.components.seeding import seed_generators
from biofw.components.traits import Fitted
from biofw.engine.features import Chunk, Features
from biofw.engine.settings import Settings
from biofw.errors import AcquisitionError, plugin_errors
from biofw.protocols.pooling import Pooling
from biofw.protocols.protocol import Templates

_BLOCK_SAMPLES = 4096


@dataclass(frozen=True)
class ComparedSide:
    """The probes, or the gallery, as a matcher gets them. A template that has no sample left has failed."""

    features: Features
    templates: Templates
    """Without the samples that were not acquired. One that was pooled or enrolled goes by its first row."""
    names: Sequence[str]
    """The name of each row, for messages."""
    ragged: bool
    """Whether the matcher takes features of variable length."""
    models: Mapping[int, Any] | None = None
    """What the matcher's `enrol` made of each template, by the template's row."""
    failures: Mapping[int, str] | None = None
    """The reason for each template that `enrol` refused, by the template's row."""

    def blocks(self, indices: Ints) -> Iterator[Templates]:
        """Yield some templates in order, in blocks whose features are small enough to copy."""
        samples = np.cumsum(self.templates.bounds[indices + 1] - self.templates.bounds[indices])
        block = (samples - 1) // self.features.block_samples(_BLOCK_SAMPLES)
        return map(self.templates.select, np.split(indices, np.flatnonzero(np.diff(block)) + 1))

    def take(self, rows: Ints) -> Any:
        """Return what the matcher gets for these rows: their features, or a list of their models."""
        if self.models is not None:
            return [self.models[row] for row in rows.tolist()]
        return self.features.take(rows, self.ragged)


def pool(side: ComparedSide, pooling: Pooling, settings: Settings) -> ComparedSide:
    """Return the side with each template as the mean of its samples' features."""
    templates, features = side.templates, side.features
    keeps_length = not (pooling.unit_samples or pooling.unit_templates)
    if templates.sizes.max(initial=0) <= 1 and features.dtype.kind == "f" and keeps_length:
        return side
    from biofw.engine.pooling import mean_features

    def mean(block: Templates) -> Chunk:
        means = mean_features(np.asarray(features.take(block.rows)), block, pooling)
        return Chunk.of(block.first_rows, means, settings.workers.keep)

    key = "mean", templates.rows.tobytes(), templates.bounds.tobytes()
    if key not in features.derived:
        blocks = [block for block in side.blocks(np.flatnonzero(templates.sizes)) if len(block)]
        chunks = list(settings.workers.map_here(mean, blocks, "Pooling", releases_gil=True))
        features.derived[key] = Features(len(side.names), chunks, False, features.seconds)
    return replace(side, features=features.derived[key], templates=_first_samples(templates))


def enrol(side: ComparedSide, matcher: Fitted, settings: Settings) -> ComparedSide:
    """Return the side with each template as the model that the matcher's `enrol` makes of its samples."""
    templates, traits = side.templates, matcher.traits
    # Folds and degraded runs share their models, unless the matcher was fitted anew.
    made: dict[bytes, Any] = side.features.derived.setdefault(matcher if matcher.learnt else matcher.step, {})
    members = [rows for rows in np.split(templates.rows, templates.bounds[1:-1]) if len(rows)]

    def make(rows: Ints) -> Any:
        name = side.names[rows[0]]
        if not traits.releases_gil:
            seed_generators(settings.seed, name)
        with plugin_errors(matcher.step.name, f"to enrol {name}"):
            try:
                return matcher.component.enrol(side.features.take(rows, side.ragged))
            except AcquisitionError as error:
                return error

    new = [rows for rows in members if rows.tobytes() not in made]
    models = settings.workers.map_here(make, new, "Enrolling", releases_gil=traits.releases_gil)
    made |= zip((rows.tobytes() for rows in new), models, strict=True)
    found = {int(rows[0]): made[rows.tobytes()] for rows in members}
    refused = {row: model for row, model in found.items() if isinstance(model, AcquisitionError)}
    failures = {row: f"{matcher.step.name}: {error}" for row, error in refused.items()}
    enrolled = _first_samples(templates)
    enrolled = enrolled.keeping(~np.isin(enrolled.rows, [*failures]))
    return replace(side, templates=enrolled, models=found, failures=failures)


def _first_samples(templates: Templates) -> Templates:
    first = np.zeros(len(templates.rows), bool)
    first[templates.bounds[:-1][templates.sizes > 0]] = True
    return templates.keeping(first)
