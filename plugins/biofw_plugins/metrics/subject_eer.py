from dataclasses import dataclass
from typing import ClassVar

import numpy as np

import biofw


@dataclass(frozen=True)
class SubjectEer:
    """The mean of the subjects' own equal error rates.

    A subject's EER is that of the trials that claim them, so each subject has a threshold of their own, which
    is chosen with hindsight. It is the usual figure for keystrokes and signatures, and is lower than the EER
    of one shared threshold. Of all pairs, an impostor trial counts for both of its subjects. A subject who
    lacks genuine or impostor trials is left out. Killourhy and Maxion, "Comparing anomaly-detection
    algorithms for keystroke dynamics", 2009.
    """

    better: ClassVar = "lower"
    label: ClassVar = "EER per subject"
    unit: ClassVar = "%"

    def measure_trials(self, trials: biofw.ScoredTrials) -> biofw.Array:
        rows, claimed = np.arange(len(trials.score)), trials.gallery_subject
        if trials.unordered:
            twice = np.flatnonzero(trials.probe_subject != claimed)
            rows, claimed = np.append(rows, twice), np.append(claimed, trials.probe_subject[twice])
        genuine = trials.genuine[rows]
        has_both = np.isin(claimed, claimed[genuine]) & np.isin(claimed, claimed[~genuine])
        order = np.flatnonzero(has_both)[np.argsort(claimed[has_both], kind="stable")]
        values, subjects = np.full(len(trials.score), np.nan), []
        for own in np.split(rows[order], np.flatnonzero(np.diff(claimed[order])) + 1):
            mates, others = own[trials.genuine[own]], own[~trials.genuine[own]]
            if len(own):
                values[mates[0]] = biofw.eer(trials.score[mates], trials.score[others])
                subjects.append((values[mates[0]], others))
        if subjects:
            _share_with_impostors(values, trials, subjects)
        return values


def _share_with_impostors(
    values: biofw.Array, trials: biofw.ScoredTrials, subjects: list[tuple[float, biofw.Array]]
) -> None:
    """Give the impostor trials values of the same mean, which are higher where a trial is falsely matched.

    A person who is good at passing for others raises every subject's EER, and so must widen the interval.
    """
    mean, impostors = np.mean([eer for eer, _ in subjects]), np.count_nonzero(~trials.genuine)
    values[~trials.genuine] = mean
    for eer, others in subjects:
        scores = trials.score[others]
        matched = scores > np.quantile(scores, 1 - eer, method="nearest")
        values[others] += (eer - mean + matched - matched.mean()) * impostors / (len(subjects) * len(others))
