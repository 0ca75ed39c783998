"""Scores one system on a set of folds, into a tally. Memory does not grow with probes x gallery.

An exact ROC needs the genuine scores before any impostor is counted, hence two passes. Both cut the matrix
into the same tiles, whose shapes depend on the problem alone, so one trial has one score.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from biofw.arrays import Bools, Floats, evenly, stretches
from biofw.components.independence import BATCH, COARSE_ROUNDING, same
from biofw.engine.score.fold_set import FoldSet
from biofw.engine.score.scorers import (
    FoldScorers,
    Scorer,
    branch_scorers,
    dependence_error,
    score_block,
    score_pairs,
    scorers_in,
)
from biofw.engine.score.shared_branches import KeptScorer, Shelf, with_kept_scores
from biofw.engine.score.tiles import (
    CountImpostors,
    FindGenuine,
    ImpostorsCounted,
    Matrix,
    Strip,
    bands,
    cells,
    dealt,
    mated_tiles,
    score_strip,
    with_block,
)
from biofw.engine.settings import Settings
from biofw.protocols.protocol import Fold
from biofw.trials.bins import Bins
from biofw.trials.tally import MAX_SCORES_KEPT, Tally, Trials

if TYPE_CHECKING:
    from biofw.trials.mate_ranks import Mates

_PAIRS_IN_A_TASK = 1024, 1 << 21
_BIG_TASKS = 8
_PILOT_SCORES = 1 << 19
_REUSED_SCORES = 1 << 25

_Known = dict[tuple[int, range], dict[range, Floats]]
"""The scores of the first pass, by fold and band, and then by tile."""


Scored = tuple[Tally, Trials | None]
"""A tally, and every trial with its score if they are kept."""


@dataclass(frozen=True)
class Scoring:
    """The stage that matches, fuses and tallies: one system, on the evaluation or the development set."""

    fold_set: FoldSet
    fold_scorers: Sequence[FoldScorers]
    settings: Settings
    label: str
    pinned: Sequence[float] = ()
    """The thresholds at which rates will be asked for."""
    keep_scores: bool | None = False
    """None keeps them if they are few."""
    shelves: Sequence[Shelf | None] = ()
    """For each branch that other systems have too, where its scores are kept."""

    def run(self) -> Scored:
        """Check that no plugin flatters itself, score every trial, and return the tally."""
        nodes, in_pairs = list(scorers_in(self._scorers[0])), self.fold_set.kind == "pairs"
        # This also compiles the kernels.
        judged = [all(map(np.any, it.usable)) and it.check_independence(in_pairs) for it in reversed(nodes)]
        tally, scores = self._listed_pairs() if in_pairs else self._whole_matrices()
        if all(judged):
            self._check_alone(_joined([tally.genuine, tally.false_matches]), nodes)
        # An attack meets no whole gallery, so it cannot get a score that depends on one.
        if (attacks := self.fold_set.attacks) and not any(it.plugin.traits.gallery_dependent for it in nodes):
            folds = zip(self.fold_scorers, self.fold_set.folds, strict=True)
            listed = [(scorers.attacks, fold.attacks) for scorers, fold in folds]
            tally = replace(tally, attacks=attacks.scored(self._score_listed(listed)))
        if scores is not None and self.settings.lists_trials:
            tally = tally.with_scored(scores)
        return tally, scores if scores is not None and self._keeps(len(scores.score)) else None

    def _check_alone(self, trials: Trials, nodes: Sequence[Scorer]) -> None:
        """Score a few trials again, each alone: a plugin may use its batch only where that is large."""
        trials = trials.select(trials.probe < self.fold_set.probe_starts[1])
        few = trials.select(np.argsort(trials.score)[evenly(len(trials.score), BATCH)])
        pairs = zip(few.probe[:, np.newaxis], few.template[:, np.newaxis], strict=True)
        alone = np.array([score_block(nodes[0], *pair).item() for pair in pairs])
        if not same([few.score], [alone], of_range=COARSE_ROUNDING):
            names = " or ".join(dict.fromkeys(node.plugin.step.name for node in nodes))
            raise dependence_error(f"The plugin {names}", "batch")

    @cached_property
    def _scorers(self) -> list[Scorer]:
        return [one.bona_fide for one in self.fold_scorers]

    @cached_property
    def _counted(self) -> list[Scorer]:
        """The scorers whose scores are tallied. The branches that are shared score everything first."""
        if all(shelf is None for shelf in self.shelves):
            return self._scorers
        by_branch = zip(*map(branch_scorers, self._scorers), strict=True)
        for shelf, scorers in zip(self.shelves, by_branch, strict=True):
            if shelf is not None and not shelf:
                alone = replace(self, fold_scorers=[*map(FoldScorers, scorers)], shelves=())
                shelf += [*map(self.settings.workers.keep, alone._every_score())]
        return [
            with_kept_scores(scorer, fold, (shelf[at] if shelf else None for shelf in self.shelves))
            for at, (scorer, fold) in enumerate(zip(self._scorers, self.fold_set.folds, strict=True))
        ]

    def _every_score(self) -> list[Floats]:
        """Return each fold's matrix of scores, or the scores of its listed pairs."""
        folds = self.fold_set.folds
        if self.fold_set.kind == "pairs":
            ends = np.cumsum([len(fold.pairs.probes) for fold in folds if fold.pairs])
            return np.split(self._score_listed([*zip(self._scorers, folds, strict=True)]), ends[:-1])
        found: list[Floats] = [
            np.full((len(fold.probes), len(fold.gallery)), np.nan, np.float32) for fold in folds
        ]
        strips = dealt(self._bands, self.settings.workers.width)
        for strip, tiles in zip(strips, self._map(partial(score_strip, self._matrices), strips), strict=True):
            for columns, tile in zip(strip.tiles, tiles, strict=True):
                found[strip.fold] = with_block(found[strip.fold], tile, strip.rows.start, columns.start)
        return found

    @property
    def _pinned(self) -> list[float]:
        return [*self.pinned, *self.settings.thresholds]

    def _failed(self, side: int) -> Bools:
        return ~np.concatenate([scorer.usable[side] for scorer in self._scorers])

    def _map(self, task: Callable[[Strip], Any], strips: Sequence[Strip], stage: str = "") -> Iterator[Any]:
        free = all(len(it.known) == len(it.tiles) for it in strips) or _releases_gil(self._counted[0])
        return self.settings.workers.map(task, strips, self.label + stage, releases_gil=free)

    def _keeps(self, trials: int) -> bool:
        return trials <= MAX_SCORES_KEPT if self.keep_scores is None else self.keep_scores

    def _listed_pairs(self) -> Scored:
        trials = self.fold_set.trial_set
        scores = self._score_listed(list(zip(self._counted, self.fold_set.folds, strict=True)))
        tally = trials.tally(scores, self._pinned, (self._failed(0), self._failed(1)))
        return tally, Trials(trials.probe, trials.template, scores)

    def _score_listed(self, folds: Sequence[tuple[Scorer | None, Fold | None]]) -> Floats:
        """Return the score of each listed pair of these folds, one fold after another."""
        listed = [(scorer, fold.pairs) for scorer, fold in folds if scorer and fold and fold.pairs]
        size, most = _PAIRS_IN_A_TASK
        # Such matchers get each sample once in a task, so large tasks copy least.
        if all(it.plugin.traits.compares_listed for it in branch_scorers(self._scorers[0])):
            size = int(np.clip(sum(len(pairs.probes) for _, pairs in listed) // _BIG_TASKS, size, most))
        items = [
            (number, pairs.probes[some], pairs.gallery[some])
            for number, (_, pairs) in enumerate(listed)
            for some in stretches(len(pairs.probes), size)
        ]
        task = partial(_score_pairs, [scorer for scorer, _ in listed])
        free = _releases_gil(listed[0][0])
        return np.concatenate([*self.settings.workers.map(task, items, self.label, releases_gil=free)])

    @cached_property
    def _matrices(self) -> list[Matrix]:
        return [Matrix.of(self.fold_set, fold, scorer) for fold, scorer in enumerate(self._counted)]

    @cached_property
    def _bands(self) -> list[Strip]:
        return [band for fold, matrix in enumerate(self._matrices) for band in bands(fold, matrix)]

    def _whole_matrices(self) -> Scored:
        index = self.fold_set.index
        genuine, bins, known = self._find_genuine()
        mated, mates = self.fold_set.mated, None
        if sources := self.fold_set.sources:
            genuine = genuine.select(sources.kept(index, genuine))
            mated = np.bincount(genuine.probe, minlength=len(mated)) > 0
        if self.settings.ranks_mates and self.fold_set.kind == "search":
            from biofw.trials.mate_ranks import Mates  # numba is slow to import

            mates = Mates.of(genuine, len(mated))
        mate_score = np.full(len(index.probes), np.nan)
        np.fmax.at(mate_score, genuine.probe, genuine.score)
        counted = self._count_impostors(bins, mate_score, known, mates)
        searches = counted.ranks.searches(mated, mate_score)
        failed, worst = (self._failed(0), self._failed(1)), counted.ranks.false_matches()
        tally = Tally(index, genuine, counted.impostors, worst, *failed, group_impostors=counted.groups)
        scores = _joined(counted.trials) if counted.trials else None
        if scores and sources:
            scores = scores.select(sources.kept(index, scores))
        tally = replace(tally, rivals=counted.rivals if mates else None)
        return replace(tally, searches=searches) if self.fold_set.kind == "search" else tally, scores

    def _find_genuine(self) -> tuple[Trials, Bins, _Known]:
        mated = [mated_tiles(band, self._matrices[band.fold]) for band in self._bands]
        strips = dealt(mated, self.settings.workers.width)
        count = cells(mated)
        task = FindGenuine(self._matrices, _PILOT_SCORES / max(count, 1), count <= _REUSED_SCORES)
        parts: list[Trials] = []
        pilot: list[Floats] = [np.empty(0, np.float32)]
        known: _Known = defaultdict(dict)
        for strip, found in zip(strips, self._map(task, strips, ": mates"), strict=True):
            parts += found.genuine
            pilot += found.pilot
            known[strip.fold, strip.rows] |= found.tiles
        genuine = _joined(parts)
        return genuine, Bins.choose(genuine.score, np.concatenate(pilot), self._pinned), known

    def _count_impostors(
        self, bins: Bins, mate_score: Floats, known: _Known, mates: "Mates | None"
    ) -> ImpostorsCounted:
        index, strips = self.fold_set.index, []
        for strip in dealt(self._bands, self.settings.workers.width, len(index.groups)):
            scored = {tile: it for tile, it in known[strip.fold, strip.rows].items() if tile in strip.tiles}
            own = mates and mates.select(self._probes(strip))
            strips.append(replace(strip, known=scored, mate_score=mate_score[self._probes(strip)], mates=own))
        keep = self.settings.lists_trials or self._keeps(cells(strips))
        task = CountImpostors(
            self._matrices, bins, len(index.subjects), len(index.groups), cells(strips), keep
        )
        total = task.nothing_counted(len(index.probes), of_all=True)
        total.rivals = np.zeros(len(mates.order) if mates else 0, np.int64)
        for strip, counted in zip(strips, self._map(task, strips), strict=True):
            total.add(self._probes(strip), counted)
            if strip.mates:
                total.rivals[strip.mates.order] += counted.rivals
        return total

    def _probes(self, strip: Strip) -> slice:
        first = self.fold_set.probe_starts[strip.fold]
        return slice(first + strip.rows.start, first + strip.rows.stop)


def _releases_gil(scorer: Scorer) -> bool:
    return all(isinstance(node, KeptScorer) or node.plugin.traits.releases_gil for node in scorers_in(scorer))


def _joined(parts: Sequence[Trials]) -> Trials:
    """By probe and then by template, as the tiles come."""
    probe = np.concatenate([np.empty(0, np.int32), *(part.probe for part in parts)])
    template = np.concatenate([np.empty(0, np.int32), *(part.template for part in parts)])
    score = np.concatenate([np.empty(0, np.float32), *(part.score for part in parts)])
    return Trials(probe, template, score).select(np.argsort(probe, kind="stable"))


def _score_pairs(scorers: Sequence[Scorer], item: tuple[Any, ...]) -> Floats:
    fold, probes, gallery = item
    return score_pairs(scorers[fold], probes, gallery)
