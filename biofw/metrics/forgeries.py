"""The figures of genuine trials against one species of attack, which is how forgeries are reported."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from biofw.arrays import Ints
from biofw.components.traits import Step
from biofw.metrics.plugin_metrics import measure_metrics, thresholds_of
from biofw.metrics.variance import Statistics
from biofw.metrics.verification import Verification
from biofw.trials.tally import Tally, TrialIndex, Trials
from biofw.trials.trial_set import TrialSet, anonymous_index


def against_attacks(tally: Tally, metrics: Mapping[str, Step]) -> dict[str, Statistics]:
    """Return for each species the EER and the plugins' metrics, with its attacks for impostors."""
    of_scores = {key: metric for key, metric in metrics.items() if not metric.traits.per_probe}
    return {
        species: {"eer": Verification.of(own).eer(), **measure_metrics(of_scores, own).plain}
        for species, own in _tallies(tally, of_scores)
    }


def _tallies(tally: Tally, metrics: Mapping[str, Step]) -> Iterator[tuple[str, Tally]]:
    """Both sides of an attack trial are the claimed subject, since the forger is not known."""
    if (attacks := tally.attacks) is None or attacks.detector:
        return
    index, mates = tally.index, tally.genuine
    for number, species in enumerate(attacks.names):
        rows = np.flatnonzero(attacks.species == number)
        rejected = np.where(np.isnan(attacks.score[rows]), -np.inf, attacks.score[rows])  # if it failed
        scores = np.append(mates.score, rejected)
        genuine = np.arange(len(scores)) < len(mates.score)
        if attacks.subject is None or index.anonymous:
            trials = TrialSet(*anonymous_index(genuine), genuine)
        else:
            own, subject = _with_claims(index, mates, attacks.subject[rows])
            trials = TrialSet(own, np.arange(len(scores)), subject, genuine)
        listed = Trials(trials.probe, trials.template, scores)
        yield species, trials.tally(scores, thresholds_of(metrics)).with_scored(listed, genuine)


def _with_claims(index: TrialIndex, mates: Trials, claimed: Ints) -> tuple[TrialIndex, Ints]:
    """An index with a probe for each trial and a template for each subject, and each trial's subject."""
    subject = np.append(index.template_subject[mates.template], claimed)
    names = [*map(str, range(max(len(index.subjects), subject.max() + 1)))]
    probes = [*map(str, range(len(subject)))]
    own = TrialIndex(names, probes, subject, np.zeros_like(subject), names, np.arange(len(names)))
    return replace(own, subject_person=index.subject_person), subject
