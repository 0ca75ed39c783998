"""Small tallies for the tests of tallies and metrics."""

import numpy as np

from biofw.trials.tally import TrialIndex, Trials
from biofw.trials.trial_set import anonymous_index
from tests.outcomes import tally_list


def tally_scores(genuine, impostor, **options):
    """Of scores that name nobody."""
    scores = np.concatenate([genuine, impostor]).astype(float)
    mated = np.arange(len(scores)) < len(genuine)
    index, probe, template = anonymous_index(mated)
    return tally_list(index, Trials(probe, template, scores), mated, **options)


def index_of(probe_subject, template_subject, group=None, probes=None):
    probe_subject, template_subject = np.asarray(probe_subject), np.asarray(template_subject)
    subjects = max(probe_subject.max(), template_subject.max()) + 1
    return TrialIndex(
        subjects=[f"s{index:04}" for index in range(subjects)],
        probes=probes or [f"p{index}" for index in range(len(probe_subject))],
        probe_subject=probe_subject,
        probe_group=np.zeros(len(probe_subject), int) if group is None else np.asarray(group),
        templates=[f"t{index}" for index in range(len(template_subject))],
        template_subject=template_subject,
        groups=() if group is None else [f"g{index}" for index in range(max(group) + 1)],
    )


def tally_matrix(scores, probe_subject, template_subject=None, group=None, probes=None, **options):
    """Of a search: probes x templates. By default template i is of subject i."""
    scores = np.asarray(scores)
    gallery = np.arange(scores.shape[1]) if template_subject is None else template_subject
    index = index_of(probe_subject, gallery, group, probes)
    probe, template = np.indices(scores.shape).reshape(2, -1)
    genuine = index.probe_subject[probe] == index.template_subject[template]
    return tally_list(index, Trials(probe, template, scores.ravel()), genuine, ranks=True, **options)


def search(seed=0, subjects=30, each=5, separation=2.0):
    """(scores, probe_subject) of a closed-set search in which some subjects are harder than others."""
    random = np.random.default_rng(seed)
    subject = np.repeat(np.arange(subjects), each)
    scores = random.normal(size=(len(subject), subjects))
    scores[np.arange(len(subject)), subject] += separation + random.normal(0, 0.7, subjects)[subject]
    return scores, subject
