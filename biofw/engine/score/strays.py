"""Finds the samples that are more like another subject's than like any of their own: likely wrong labels.

A wrong sample in a template of several seldom makes a trial fail, so the errors alone would not show it.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial

import numpy as np

from biofw.arrays import Floats, Ints, evenly, stretches
from biofw.data.samples import Samples
from biofw.engine.executors.workers import Workers
from biofw.engine.score.compared_samples import sample_scores
from biofw.engine.score.scorers import BranchScorer, FoldScorers, branch_scorers
from biofw.errors import PluginError
from biofw.metrics.estimates import Stray
from biofw.protocols.protocol import Templates
from biofw.systems.system_tree import Branch, System, branches

MOST_STRAYS = 10
"""Of the gallery, and of the probes, so many samples are searched for: those least like their own subject."""
MOST_SYSTEMS = 8
"""Only the first systems of a run search: more would take longer, and find the same samples."""
MOST_FOLDS, MOST_SUBJECTS, MOST_SEARCHED = 20, 1000, 4096
_MOST_MATES, _MOST_AT_ONCE, _SEARCHED_AT_ONCE = 16, 32, 256


def strays(system: System, samples: Samples, scorers: Sequence[FoldScorers], workers: Workers) -> list[Stray]:
    """Return the strays of the folds, by falling margin. A fusion is judged by its first branch."""
    found: list[Stray] = []
    for fold in scorers[:MOST_FOLDS]:
        scorer = branch_scorers(fold.bona_fide)[0]
        if scorer.rule != "mean_feature" and scorer.gallery.models is None:  # else no sample stands alone
            with suppress(PluginError):  # a matcher need not take a gallery sample for a probe
                found += _of_fold(branches(system)[0], samples, scorer, workers)
    worst = {stray["sample"]: stray for stray in sorted(found, key=lambda stray: stray["margin"])}
    return sorted(worst.values(), key=lambda stray: -stray["margin"])[: 2 * MOST_STRAYS]


def _of_fold(branch: Branch, samples: Samples, scorer: BranchScorer, workers: Workers) -> Iterator[Stray]:
    on_threads = scorer.plugin.traits.releases_gil
    spread = partial(workers.map_here, label="Checking labels", releases_gil=on_threads)
    at_once = _SEARCHED_AT_ONCE if on_threads else MOST_SEARCHED
    subject, probes, gallery = (
        samples.subject_numbers,
        scorer.probes.templates.rows,
        scorer.gallery.templates.rows,
    )
    probed, enrolled = (np.bincount(subject[it], minlength=len(samples)) > 0 for it in (probes, gallery))
    examined = np.flatnonzero(probed & enrolled)[:MOST_SUBJECTS]
    # Where both sides have the same features, gallery samples can also be compared with each other.
    also = (
        gallery[~np.isin(gallery, probes, kind="table")]
        if scorer.probes.features is scorer.gallery.features
        else gallery[:0]
    )
    own = np.full((2, len(samples)), np.nan)
    lefts, rights = (_by_subject(it, subject, examined) for it in (probes, gallery))
    # Several subjects at once spare calls, at the cost of a small share of the fold's comparisons.
    step = int(np.clip(len(examined) // _MOST_AT_ONCE, 1, _MOST_AT_ONCE))

    def among_own(some: slice) -> tuple[Ints, Floats, Ints, Floats]:
        left, right = np.concatenate(lefts[some]), np.concatenate(rights[some])
        mates = [it[evenly(len(it), _MOST_MATES)] for it in rights[some] if len(also) and len(it) > 1]
        rows = np.concatenate([left, *mates])
        apart = (rows[:, np.newaxis] == right) | (subject[rows, np.newaxis] != subject[right])
        scores = np.where(apart, np.nan, sample_scores(scorer, rows, right))
        return left, np.fmax.reduce(scores, 1)[: len(left)], right, np.fmax.reduce(scores, 0)

    for left, of_left, right, of_right in spread(among_own, [*stretches(len(examined), step)]):
        own[0, left], own[1, right] = of_left, of_right
    channels = branch.probe.channel, branch.gallery.channel
    for side, others in enumerate([gallery, np.append(probes, also)]):
        known = np.flatnonzero(~np.isnan(own[side]))
        few = known[np.argsort(own[side, known], kind="stable")[:MOST_STRAYS]]
        others = others[evenly(len(others), MOST_SEARCHED)]
        if len(few):
            parts = [others[some] for some in stretches(len(others), at_once)]
            scores = np.hstack([*spread(partial(_searched, scorer, few, side), parts)])
            scores = np.where(subject[few, np.newaxis] == subject[others], np.nan, scores)
            for row, nearest, margin in _margins(scores, own[side, few]):
                yield Stray(
                    sample=samples.names[few[row]],
                    subject=samples.subjects[few[row]],
                    channel=channels[side],
                    nearest=samples.names[others[nearest]],
                    nearest_subject=samples.subjects[others[nearest]],
                    nearest_channel=channels[1 - side],
                    margin=margin,
                )


def _searched(scorer: BranchScorer, few: Ints, are_enrolled: int, others: Ints) -> Floats:
    return sample_scores(scorer, others, few).T if are_enrolled else sample_scores(scorer, few, others)


def _by_subject(rows: Ints, subject: Ints, wanted: Ints) -> list[Ints]:
    rows = rows[np.isin(subject[rows], wanted, kind="table")]
    groups = Templates.grouped(rows, subject[rows])
    return np.split(groups.rows, groups.bounds[1:-1]) if len(rows) else []


def _margins(impostors: Floats, own: Floats) -> Iterator[tuple[int, int, float]]:
    """Yield each row whose best impostor beats its `own` score, with that column, and by how much."""
    scored = impostors[~np.isnan(impostors)].astype(np.float64)
    with np.errstate(all="ignore"):
        margins = (np.fmax.reduce(impostors, 1) - own) / (scored.std() if len(scored) else np.nan)
    for row in np.flatnonzero(np.isfinite(margins) & (margins > 0.005)).tolist():
        yield row, int(np.nanargmax(impostors[row])), round(float(margins[row]), 2)
