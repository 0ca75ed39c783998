"""Leaves out the genuine trials whose two samples are from one source, such as one camera."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from biofw.arrays import Bools, Ints
from biofw.data.text import Names, loose
from biofw.protocols.protocol import Fold
from biofw.trials.tally import TrialIndex, Trials


@dataclass(frozen=True)
class Sources:
    """The source of each probe and template of an index: that of its first sample, or -1 if it has none."""

    probe: Ints
    template: Ints

    @classmethod
    def of(cls, column: Sequence[str], folds: Sequence[Fold]) -> "Sources":
        """Read a column of the samples' metadata for some folds, laid end to end."""
        cells = Names.of(column)
        cells = cells.respelt([*map(loose, cells.values)])
        codes = np.where(cells.equal_to(""), -1, cells.codes)
        sides = [fold.probes.first_rows for fold in folds], [fold.gallery.first_rows for fold in folds]
        return cls(*(codes[np.concatenate(rows)] for rows in sides))

    def kept(self, index: TrialIndex, trials: Trials) -> Bools:
        """Mark the trials that count."""
        source = self.probe[trials.probe]
        impostor = index.probe_subject[trials.probe] != index.template_subject[trials.template]
        return np.asarray(impostor | (source != self.template[trials.template]) | (source < 0))
