"""Counts the impostors that come before each of a probe's mates, without sorting the probe's scores."""

from dataclasses import dataclass

import numpy as np

from biofw.arrays import Array, Floats, Ints
from biofw.components.boundaries import ScoredTrials
from biofw.jit import kernel
from biofw.trials.tally import Trials


@dataclass(frozen=True)
class Mates:
    """The genuine scores of some probes. Those of probe i are `scores[offsets[i] : offsets[i + 1]]`."""

    scores: Floats
    """Rising for each probe, and failures last."""
    offsets: Ints
    order: Ints
    """Where each score stands among the genuine trials that it came from."""

    @classmethod
    def of(cls, genuine: Trials, probes: int) -> "Mates":
        """Sort the genuine trials of so many probes."""
        order = np.lexsort((genuine.score, genuine.probe))
        return cls(genuine.score[order], np.searchsorted(genuine.probe[order], np.arange(probes + 1)), order)

    def select(self, probes: slice) -> "Mates":
        """Return the mates of a run of the probes."""
        offsets = self.offsets[probes.start : probes.stop + 1]
        own = slice(offsets[0], offsets[-1])
        return Mates(self.scores[own], offsets - offsets[0], self.order[own])

    def rivals_in_block(self, scores: Floats, probe_subject: Ints, template_subject: Ints) -> Ints:
        """For each mate, count the impostors in its probe's row of a block that score at least as high."""
        rivals, dtype = np.zeros(len(self.scores), np.int64), np.result_type(scores, self.scores, "f4")
        subjects = probe_subject.astype(np.int32), template_subject.astype(np.int32)
        block = np.require(scores, dtype, ["C", "W", "E"])
        _count_block(block, *subjects, self.scores.astype(dtype), self.offsets, rivals)
        return rivals


def listed_rivals(trials: ScoredTrials, genuine: Trials, probes: int) -> Ints:
    """For each of the `genuine` trials among these, count its probe's impostors that score as high."""
    mates, order = Mates.of(genuine, probes), np.argsort(trials.probe, kind="stable")
    starts = np.append(0, np.bincount(trials.probe, minlength=probes).cumsum())
    impostors, counts = np.where(trials.genuine, np.nan, trials.score)[order], np.zeros_like(mates.order)
    _count_lists(impostors, starts, mates.scores.astype(np.float64), mates.offsets, counts)
    rivals = np.empty_like(counts)
    rivals[mates.order] = counts
    return rivals


@kernel()
def _count_block(
    scores: Array, probe_subject: Array, template_subject: Array, mates: Array, offsets: Array, rivals: Array
) -> None:
    impostors = np.empty(scores.shape[1], scores.dtype)
    for row in range(len(scores)):
        own, line, subject = slice(offsets[row], offsets[row + 1]), scores[row], probe_subject[row]
        for column in range(len(impostors)):
            impostors[column] = np.nan if template_subject[column] == subject else line[column]
        _count_row(impostors, mates[own], rivals[own])


@kernel()
def _count_lists(impostors: Array, starts: Array, mates: Array, offsets: Array, rivals: Array) -> None:
    for probe in range(len(starts) - 1):
        own = slice(offsets[probe], offsets[probe + 1])
        _count_row(impostors[starts[probe] : starts[probe + 1]], mates[own], rivals[own])


@kernel()
def _count_row(impostors: Array, mates: Array, rivals: Array) -> None:
    """Counting is vectorised and dropping is not, so the beaten are dropped only once most can go."""
    for mate in range(len(mates)):
        score, reaching = mates[mate], np.int32(0)
        for index in range(len(impostors)):
            reaching = np.int32(reaching + (impostors[index] >= score))
        rivals[mate] = reaching
        if not reaching:
            break
        if 4 * reaching < len(impostors) and len(mates) - mate > 16:
            kept = np.uint32(0)
            for index in range(len(impostors)):
                impostors[kept] = value = impostors[index]
                kept += np.uint32(value >= score)
            impostors = impostors[:reaching]
