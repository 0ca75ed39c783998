"""Leaves out the genuine trials whose two samples are from one source, such as one camera."""

from dataclasses import dataclass

import numpy as np

from biofw.arrays import Bools, Ints
from biofw.data.text import Names, loose, shared_codes
from biofw.trials.tally import TrialIndex, Trials


@dataclass(frozen=True)
class Sources:
    """The source of each probe and template of an index, as a number, or -1 where it is not known."""

    probe: Ints
    template: Ints

    @classmethod
    def of(cls, probes: Names, templates: Names) -> "Sources":
        """Number the sources that two columns name, however they spell them."""
        names, codes = shared_codes(
            *(side.respelt([*map(loose, side.values)]) for side in (probes, templates))
        )
        return cls(*(np.where(it == 0, -1, it) if names[:1] == [""] else it for it in codes))

    def are_one(self, probe: Ints, template: Ints) -> Bools:
        """Mark the pairs of these probes and templates that are known to have one source."""
        return np.asarray((self.probe[probe] == self.template[template]) & (self.probe[probe] >= 0))

    def kept(self, index: TrialIndex, trials: Trials) -> Bools:
        """Mark the trials that count."""
        impostor = index.probe_subject[trials.probe] != index.template_subject[trials.template]
        return np.asarray(impostor | ~self.are_one(trials.probe, trials.template))
