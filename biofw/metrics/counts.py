"""How many subjects and trials stand behind the figures, and how many of them failed."""

from dataclasses import replace

import numpy as np

from biofw.metrics.sides import Binned
from biofw.metrics.spread import Figure, Figures, by_cluster, count_subjects, proportion
from biofw.metrics.types import Counts
from biofw.tally.impostors import cluster_of
from biofw.tally.model import Tally


def has_failures(tally: Tally) -> bool:
    return bool(tally.impostors.failed or np.isnan(tally.genuine.score).any())


def failed_share(tally: Tally) -> float:
    """Of all trials."""
    scores, impostors = tally.genuine.score, tally.impostors
    return (impostors.failed + int(np.isnan(scores).sum())) / max(impostors.total + len(scores), 1)


def count_trials(tally: Tally, group: int | None = None) -> Counts:
    """`genuine` and `impostor` are the trials that have a score."""
    cast, scores, impostors = tally.cast, tally.genuine.score, tally.impostors_of(group)
    probes, taking_part = len(cast.probes), [cast.probe_subject, cast.template_subject]
    if group is not None:
        chosen = cast.probe_group == group
        scores, probes, taking_part = (
            scores[chosen[tally.genuine.probe]],
            int(chosen.sum()),
            [cast.members(group)],
        )
    failed_genuine = int(np.count_nonzero(np.isnan(scores)))
    return Counts(
        subjects=None if cast.anonymous else count_subjects(*taking_part),
        probes=probes if cast.names("probes") else None,
        templates=len(cast.templates) if cast.names("templates") else None,
        genuine=len(scores) - failed_genuine,
        impostor=impostors.total - impostors.failed,
        failed_genuine=failed_genuine,
        failed_impostor=impostors.failed,
    )


def failure_rates(tally: Tally) -> Figures:
    """Of templates, of probes, and of trials; without named probes, each trial is one acquisition."""
    cast = tally.cast
    figures: Figures = {}
    if cast.names("templates") and len(cast.templates):
        enrolment = replace(cast, probes=cast.templates, probe_subject=cast.template_subject)  # own repeats
        figures["fte"] = proportion(enrolment, tally.failed_templates, cast.template_subject)
    if cast.names("probes") and len(cast.probes):
        figures["fta"] = proportion(cast, tally.failed_probes, cast.probe_subject)
    if has_failures(tally):
        figures["failed_trials" if cast.names("probes") else "fta"] = _failed_trials(tally)
    return figures


def _failed_trials(tally: Tally) -> Figure:
    cast, others = tally.cast, Binned(tally, None, generalised=True)
    cluster, failed = cluster_of(cast.probe_subject)[tally.genuine.probe], np.isnan(tally.genuine.score)
    people = others.population
    everyone = replace(people, sizes=people.sizes + by_cluster(cluster), total=people.total + len(failed))
    sums = others.lowest(tally.impostors.failed) + by_cluster(cluster[failed])
    return everyone.rate(tally.impostors.failed + int(np.count_nonzero(failed)), sums)
