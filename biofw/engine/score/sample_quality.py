"""Gives a tally the quality of its genuine trials, from columns of the samples."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from biofw.arrays import Floats
from biofw.data.samples import Samples
from biofw.data.text import as_floats
from biofw.errors import InputError, unknown
from biofw.protocols.protocol import Fold, Templates
from biofw.trials.tally import Quality, Tally


def sample_quality(samples: Samples, columns: Sequence[str]) -> Floats:
    """Return (columns, samples), with NaN for an empty cell. Raise `InputError` for any other text."""
    values = np.empty((len(columns), len(samples)))
    for column, numbers in zip(columns, values, strict=True):
        if column not in samples.metadata:
            raise unknown("column for --quality", column, samples.metadata)
        numbers[:] = as_floats(cells := samples.metadata[column])
        for row in np.flatnonzero(np.isnan(numbers)).tolist():
            if cells[row].strip().casefold() not in ("", "nan"):
                raise InputError(
                    f"The {column} of {samples.describe(row)} is {cells[row][:60]!r}, not a number."
                )
    return values


def with_quality(tally: Tally, samples: Samples, folds: Sequence[Fold], columns: Sequence[str]) -> Tally:
    """Give each genuine trial the lower quality of its two sides. A template has its best sample's."""
    if not columns:
        return tally
    values = sample_quality(samples, columns)

    def best(sides: list[Templates]) -> Floats:
        return np.hstack([np.fmax.reduceat(values[:, it.rows], it.bounds[:-1], axis=1) for it in sides])

    probes, templates = best([fold.probes for fold in folds]), best([fold.gallery for fold in folds])
    lower = np.minimum(probes[:, tally.genuine.probe], templates[:, tally.genuine.template])
    return replace(tally, quality=Quality(list(columns), lower))
