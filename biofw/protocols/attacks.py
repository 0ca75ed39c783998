"""Takes a search's attacks out of its probes, and pairs each with the subject that it claims to be."""

from dataclasses import replace

import numpy as np

from biofw.arrays import Ints, spans
from biofw.data.names import Names
from biofw.protocols.protocol import Fold, Pairs, Templates


def with_attacks(fold: Fold, attacks: Templates, species: Names, subject: Ints) -> Fold:
    """Return a fold in which each of `attacks` meets the templates of its own subject, and no others.

    `species` and `subject` have a value for each sample. The gallery is in subjects' order.
    """
    enrolled, claimed = subject[fold.gallery.first_rows], subject[attacks.first_rows]
    starts = np.searchsorted(enrolled, claimed)
    counts = np.searchsorted(enrolled, claimed, "right") - starts
    if not counts.any():
        return fold
    attacks, starts, counts = attacks.select(np.flatnonzero(counts)), starts[counts > 0], counts[counts > 0]
    pairs = Pairs(np.repeat(np.arange(len(attacks)), counts), spans(starts, counts)[0])
    of_pairs = species[attacks.first_rows[pairs.probes]]
    return replace(fold, attacks=replace(fold, probes=attacks, pairs=pairs, species=of_pairs))
