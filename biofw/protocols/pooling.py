"""How much each sample counts in a template's mean feature."""

from dataclasses import dataclass

import numpy as np

from biofw.arrays import Floats, Ints
from biofw.data.tables import Table
from biofw.data.text import as_floats, combined
from biofw.protocols.schema import Grouping


@dataclass(frozen=True, eq=False)
class Pooling:
    """The rule "mean_feature" in full. By default, it is the plain mean."""

    unit_samples: bool = False
    """Whether each sample's features are brought to unit length first."""
    unit_templates: bool = False
    media: Ints | None = None
    """For each sample, a number that is equal within a medium, such as the frames of one video."""
    weights: Floats | None = None

    @classmethod
    def of(cls, table: Table, keys: Grouping) -> "Pooling":
        """Return what `[templates]` declares, for a table of samples."""
        media = weights = None
        if keys.medium is not None:  # a sample without a medium is one of its own
            named = table.names(keys.medium)
            media = np.where(named.equal_to(""), len(named.values) + np.arange(len(table)), named.codes)
        if keys.weight is not None:
            weights = as_floats(cells := table.text(keys.weight))
            wrong = np.flatnonzero(~np.isfinite(weights) | (weights < 0))
            table.refuse(f"the weight in {keys.weight!r} must be a number from 0 up", wrong, cells)
        return cls(
            keys.unit_length in ("samples", "both"), keys.unit_length in ("templates", "both"), media, weights
        )

    def shares(self, rows: Ints, bounds: Ints) -> Floats:
        """Return how much each of `rows` counts in its template. `bounds` are as in `Templates`.

        A medium's samples share the count of one. Weights that are all 0 in a template count as equal.
        """
        sizes, shares = np.diff(bounds), np.ones(len(rows))
        if self.media is not None:
            within = combined(self.media[rows], np.repeat(np.arange(len(sizes)), sizes), len(sizes))
            _, medium, counts = np.unique(within, return_inverse=True, return_counts=True)
            shares /= counts[medium]
        if self.weights is not None:
            weights = self.weights[rows]
            shares *= np.where(np.repeat(np.maximum.reduceat(weights, bounds[:-1]), sizes) > 0, weights, 1)
        return shares


def describe_pooling(keys: Grouping) -> str:
    """Say how a template's mean feature differs from the plain mean, as the end of a sentence."""
    lengths = {"samples": "of samples at unit length", "templates": "at unit length"}
    parts = [words for key, words in lengths.items() if keys.unit_length in (key, "both")]
    parts += [f"each {keys.medium} counting once"] * (keys.medium is not None)
    parts += [f"weighted by {keys.weight}"] * (keys.weight is not None)
    return f" ({', '.join(parts)})" if parts else ""
