"""Keeps the scores of a branch that several systems have, so that a fusion compares nothing anew."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from biofw.arrays import Floats, Ints, as_run
from biofw.components.traits import Step
from biofw.data.text import combined
from biofw.engine.features import Spooled
from biofw.engine.plan import Job
from biofw.engine.score.fold_set import FoldSet
from biofw.engine.score.scorers import BranchScorer, Scorer
from biofw.protocols.protocol import Fold
from biofw.systems.system_tree import Branch, branches

MAX_SHARED_SCORES = 1 << 27
"""So many scores are kept at a time. Further branches are compared again for each system."""

Shelf = list[Floats | Spooled]
"""A branch's scores in each fold: a matrix, or one for each listed pair. It is empty until they are made."""
_Key = tuple[Branch, tuple[Step, ...]]


class SharedBranches:
    """Knows which branches are still to be scored again, and holds their scores until then."""

    def __init__(self, jobs: Sequence[Job]) -> None:
        self._uses = Counter(key for job in jobs for key in _keys(job))
        self._kept: dict[tuple[_Key, int], tuple[int, Shelf]] = {}

    def shelves(self, job: Job, fold_set: FoldSet) -> list[Shelf | None]:
        """Return where each of a job's branches keeps its scores on a set of folds, if it keeps them."""
        size, keys = sum(map(_trials, fold_set.folds)), [(key, id(fold_set)) for key in _keys(job)]
        for key in keys:
            # Looking a pair up takes longer than such a matcher does.
            is_cheap = fold_set.kind == "pairs" and key[0][0].matcher.traits.compares_listed
            fits = size + sum(held for held, _ in self._kept.values()) <= MAX_SHARED_SCORES
            if self._uses[key[0]] > 1 and fits and not is_cheap:
                self._kept.setdefault(key, (size, []))
        return [self._kept[key][1] if key in self._kept else None for key in keys]

    def finish(self, job: Job) -> None:
        """Forget the scores that no later job needs."""
        self._uses.subtract(_keys(job))
        self._kept = {key: kept for key, kept in self._kept.items() if self._uses[key[0]] > 0}


@dataclass(frozen=True)
class KeptScorer(BranchScorer):
    """Looks up the scores that a branch has given on a fold."""

    scores: Floats | Spooled = field(kw_only=True)
    listed: tuple[Ints, Ints] | None = field(kw_only=True)
    """For a pair list: a code for each pair, in rising order, and each one's place in the list."""

    def matrix(self, probes: Ints, gallery: Ints) -> Floats:
        """Return the score of each of these usable probes against each of these usable templates."""
        return np.asarray(self.scores[as_run(probes)][:, as_run(gallery)]).copy()

    def pairs(self, probes: Ints, gallery: Ints) -> Floats:
        """Return the score of each of these pairs: listed ones, or cells of the matrix."""
        if self.listed is None:
            return np.asarray(self.scores[:][probes, gallery])
        codes, places = self.listed
        return self.scores[places[codes.searchsorted(combined(probes, gallery, len(self.gallery.templates)))]]


def with_kept_scores(scorer: Scorer, fold: Fold, scores: Iterator[Floats | Spooled | None]) -> Scorer:
    """Return a scorer whose branches look up the `scores` that are given for them, in their order."""
    if not isinstance(scorer, BranchScorer):
        return replace(scorer, parts=[with_kept_scores(part, fold, scores) for part in scorer.parts])
    if (kept := next(scores)) is None:
        return scorer
    listed = None
    if fold.pairs:
        codes = combined(fold.pairs.probes, fold.pairs.gallery, len(fold.gallery))
        listed = codes[places := np.argsort(codes)], places
    sides = scorer.probes, scorer.gallery
    return KeptScorer(scorer.plugin, *sides, scorer.rule, scorer.seed, scores=kept, listed=listed)


def _keys(job: Job) -> list[_Key]:
    return [(branch, job.degradation) for branch in branches(job.system)]


def _trials(fold: Fold) -> int:
    return len(fold.pairs.probes) if fold.pairs else len(fold.probes) * len(fold.gallery)
