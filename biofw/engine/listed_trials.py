"""Refuses a metric of trials, which holds every score, where they would not fit in memory."""

from collections.abc import Mapping

from biofw.components.traits import Step
from biofw.engine.executors.resources import Memory, size
from biofw.errors import InputError

BYTES_A_LISTED_TRIAL = 200
"""What a metric of trials takes at its peak, as measured with subject_eer on all pairs."""
BYTES_IN_PARTS = 80
"""The same for a score file and a pointwise metric, with room to spare: cllr on nameless scores takes 44."""


def bytes_a_trial(metrics: Mapping[str, Step]) -> int:
    """Return what the metrics of trials among these take for each of a score file's, or 0 without any."""
    asking = (it.traits for it in metrics.values() if it.traits.per_trial)
    return max((BYTES_IN_PARTS if it.pointwise else BYTES_A_LISTED_TRIAL for it in asking), default=0)


def check_trials_fit(trials: int, of: str, bytes_each: float, memory: Memory) -> None:
    """Raise `InputError` if so many trials `of` a protocol or a file would not fit."""
    if (needed := trials * bytes_each) > memory.free():
        raise InputError(
            f"A metric of trials holds every score, and the {trials:,} of {of} would take {size(needed)}, "
            f"but {memory}. Leave it out, or have fewer trials."
        )
