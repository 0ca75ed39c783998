"""Finds which samples gave the scores of a system's worst errors, since a template may hold several."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from biofw.arrays import Floats, Ints
from biofw.engine.score.fold_set import FoldSet
from biofw.engine.score.scorers import BranchScorer, FoldScorers, branch_scorers
from biofw.metrics.estimates import Compared
from biofw.protocols.protocol import Templates
from biofw.systems.system_tree import System, branches
from biofw.trials.tally import Tally

_TRIALS_AT_ONCE = 4
"""Fewer would waste a quick matcher's time on calls, and more a slow one's on scores that are not needed."""


def compared_samples(
    system: System, tally: Tally, fold_set: FoldSet, scorers: Sequence[FoldScorers]
) -> dict[tuple[int, int], list[Compared]]:
    """Return what each branch compared in each of the worst trials, by the trial's probe and template."""
    worst, index = (tally.false_matches, tally.misses), tally.index
    probes, templates = np.concatenate([(it.probe, it.template) for it in worst], axis=1)
    folds = np.digitize(probes, fold_set.probe_starts) - 1
    found: dict[tuple[int, int], list[Compared]] = defaultdict(list)
    for fold in dict.fromkeys(map(int, folds)):
        trials = np.stack([probes[folds == fold], templates[folds == fold]], axis=1)
        within = trials - (fold_set.probe_starts[fold], fold_set.template_starts[fold])
        fitted = branch_scorers(scorers[fold].bona_fide)
        for branch, scorer in zip(branches(system), fitted, strict=True):
            for (probe, template), names in zip(trials.tolist(), _best_samples(scorer, within), strict=True):
                compared = Compared(
                    probe=names[0] or index.probes[probe],
                    probe_channel=branch.probe.channel,
                    template=names[1] or index.templates[template],
                    template_channel=branch.gallery.channel,
                )
                if compared not in found[probe, template]:
                    found[probe, template].append(compared)
    return dict(found)


def _best_samples(scorer: BranchScorer, trials: Ints) -> Iterator[Sequence[str]]:
    """Yield the names of each trial's best two samples. A side that counts only as a whole has no name."""
    sides = scorer.probes, scorer.gallery
    chooses = [scorer.rule == "best_score" and side.models is None for side in sides]
    for first in range(0, len(trials), _TRIALS_AT_ONCE):
        few = trials[first : first + _TRIALS_AT_ONCE]
        probes, gallery = (side.templates.select(few[:, at]) for at, side in enumerate(sides))
        scores = np.zeros((len(probes.rows), len(gallery.rows)))
        if any(chooses) and scores.size > len(few) ** 2:
            scores = np.fmax(sample_scores(scorer, probes.rows, gallery.rows), -np.inf)  # a failure is last
        for (top, bottom), (left, right) in zip(
            pairwise(probes.bounds), pairwise(gallery.bounds), strict=True
        ):
            row, column = divmod(scores[top:bottom, left:right].argmax(), right - left)
            names = sides[0].names[probes.rows[top + row]], sides[1].names[gallery.rows[left + column]]
            yield [name if chosen else "" for name, chosen in zip(names, chooses, strict=True)]


def sample_scores(scorer: BranchScorer, probes: Ints, gallery: Ints) -> Floats:
    """Return the score of each of some samples against each of some others, given by their rows."""
    left = replace(scorer.probes, templates=Templates.single(probes))
    right = replace(scorer.gallery, templates=Templates.single(gallery))
    return replace(scorer, probes=left, gallery=right).matrix(np.arange(len(probes)), np.arange(len(gallery)))
