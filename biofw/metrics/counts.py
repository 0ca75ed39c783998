"""How many subjects and trials stand behind the figures, and how many of them failed."""

from dataclasses import replace

import numpy as np

from biofw.metrics.estimates import Counts
from biofw.metrics.variance import Statistic, Statistics, by_cluster, count_subjects, proportion
from biofw.metrics.verification import BinnedSide
from biofw.trials.tally import Tally


def has_failures(tally: Tally) -> bool:
    """Tell whether any trial has no score."""
    return bool(tally.impostors.failed or len(tally.genuine.rising) < len(tally.genuine.score))


def failed_share(tally: Tally) -> float:
    """Return the share of all trials that have no score."""
    scores, impostors = tally.genuine.score, tally.impostors
    return (impostors.failed + int(np.isnan(scores).sum())) / max(impostors.total + len(scores), 1)


def count_trials(tally: Tally, group: int | None = None) -> Counts:
    """Count who takes part, and the trials with and without a score, in all or in one group."""
    index, scores, impostors = tally.index, tally.genuine.score, tally.impostors_of(group)
    probes, taking_part = len(index.probes), [index.probe_subject, index.template_subject]
    if group is not None:
        chosen = index.probe_group == group
        scores, probes = scores[chosen[tally.genuine.probe]], int(chosen.sum())
        taking_part = [index.members(group)]
    failed_genuine = int(np.count_nonzero(np.isnan(scores)))
    return Counts(
        subjects=None if index.anonymous else count_subjects(*taking_part),
        probes=probes if index.names("probes") else None,
        templates=len(index.templates) if index.names("templates") else None,
        genuine=len(scores) - failed_genuine,
        impostor=impostors.total - impostors.failed,
        failed_genuine=failed_genuine,
        failed_impostor=impostors.failed,
    )


def failure_rates(tally: Tally) -> Statistics:
    """Return the shares of templates, probes and trials that failed.

    Where probes are not named, each trial is taken for one acquisition.
    """
    index = tally.index
    figures: Statistics = {}
    if index.names("templates") and len(index.templates):
        # The templates stand in for the probes, so that their own repeats count.
        enrolment = replace(index, probes=index.templates, probe_subject=index.template_subject)
        figures["fte"] = proportion(enrolment, tally.failed_templates, index.template_subject)
    if index.names("probes") and len(index.probes):
        figures["fta"] = proportion(index, tally.failed_probes, index.probe_subject)
    if has_failures(tally):
        figures["failed_trials" if index.names("probes") else "fta"] = _failed_trials(tally)
    return figures


def _failed_trials(tally: Tally) -> Statistic:
    index, others = tally.index, BinnedSide(tally, None, generalised=True)
    cluster, failed = index.cluster(index.probe_subject)[tally.genuine.probe], np.isnan(tally.genuine.score)
    people = others.population
    everyone = replace(people, sizes=people.sizes + by_cluster(cluster), total=people.total + len(failed))
    sums = others.lowest(tally.impostors.failed) + by_cluster(cluster[failed])
    return everyone.rate(tally.impostors.failed + int(np.count_nonzero(failed)), sums)
