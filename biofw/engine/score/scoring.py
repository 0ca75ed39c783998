"""Scores one system on a set of folds, into a tally. Memory does not grow with probes x gallery.

An exact ROC needs the genuine scores before any impostor is counted, hence two passes. Both cut the matrix
into the same tiles, whose shapes depend on the problem alone, so one trial has one score.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from biofw.arrays import Bools, Floats, Ints, evenly
from biofw.components.independence import BATCH, COARSE_ROUNDING, same
from biofw.engine.score.fold_set import FoldSet
from biofw.engine.score.layout import Matrix, Strip, bands, cells, dealt, mated_tiles
from biofw.engine.score.scorers import (
    FoldScorers,
    Scorer,
    dependence_error,
    score_block,
    score_pairs,
    scorers_in,
)
from biofw.engine.score.tiles import CountImpostors, FindGenuine, ImpostorsCounted, RankState
from biofw.engine.settings import Settings
from biofw.protocols.protocol import Fold
from biofw.trials.bins import Bins
from biofw.trials.tally import WORST_ERRORS, Searches, Tally, Trials

MAX_SCORES_KEPT = 1_000_000
"""A system with no more trials than this keeps every score, unasked."""

_PAIRS_IN_A_TASK = 1024
_PILOT_SCORES = 1 << 19
_REUSED_SCORES = 1 << 25

_Known = dict[tuple[int, range], dict[range, Floats]]
"""The scores of the first pass, by fold and band, and then by tile."""


@dataclass(frozen=True)
class Scored:
    """What scoring a set of folds gives."""

    tally: Tally
    scores: Trials | None
    """Every trial with its score, if they are kept."""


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

    def run(self) -> Scored:
        """Check that no plugin flatters itself, score every trial, and return the tally."""
        nodes, in_pairs = list(scorers_in(self._scorers[0])), self.fold_set.kind == "pairs"
        # This also compiles the kernels.
        judged = [all(map(np.any, it.usable)) and it.check_independence(in_pairs) for it in reversed(nodes)]
        scored = self._listed_pairs() if in_pairs else self._whole_matrices()
        tally, scores = scored.tally, scored.scores
        if all(judged):
            self._check_alone(_joined([tally.genuine, tally.false_matches]), nodes)
        # An attack meets no whole gallery, so it cannot get a score that depends on one.
        if (attacks := self.fold_set.attacks) and not any(it.plugin.traits.gallery_dependent for it in nodes):
            folds = zip(self.fold_scorers, self.fold_set.folds, strict=True)
            listed = [(scorers.attacks, fold.attacks) for scorers, fold in folds]
            tally = replace(tally, attacks=attacks.scored(self._score_listed(listed)))
        if scores is not None and self.settings.lists_trials:
            tally = tally.with_scored(scores)
        return Scored(tally, scores if scores is not None and self._keeps(len(scores.score)) else None)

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

    def _failed(self, side: int) -> Bools:
        return ~np.concatenate([scorer.usable[side] for scorer in self._scorers])

    @property
    def _releases_gil(self) -> bool:
        return all(node.plugin.traits.releases_gil for node in scorers_in(self._scorers[0]))

    def _keeps(self, trials: int) -> bool:
        return trials <= MAX_SCORES_KEPT if self.keep_scores is None else self.keep_scores

    def _listed_pairs(self) -> Scored:
        trials = self.fold_set.trial_set
        scores = self._score_listed(list(zip(self._scorers, self.fold_set.folds, strict=True)))
        tally = trials.tally(scores, self.pinned, (self._failed(0), self._failed(1)))
        return Scored(tally, Trials(trials.probe, trials.template, scores))

    def _score_listed(self, folds: Sequence[tuple[Scorer | None, Fold | None]]) -> Floats:
        """Return the score of each listed pair of these folds, one fold after another."""
        listed = [(scorer, fold.pairs) for scorer, fold in folds if scorer and fold and fold.pairs]
        items = [
            (
                number,
                pairs.probes[start : start + _PAIRS_IN_A_TASK],
                pairs.gallery[start : start + _PAIRS_IN_A_TASK],
            )
            for number, (_, pairs) in enumerate(listed)
            for start in range(0, len(pairs.probes), _PAIRS_IN_A_TASK)
        ]
        task = partial(_score_pairs, [scorer for scorer, _ in listed])
        return np.concatenate(
            [*self.settings.workers.map(task, items, self.label, releases_gil=self._releases_gil)]
        )

    @cached_property
    def _matrices(self) -> list[Matrix]:
        return [Matrix.of(self.fold_set, fold, scorer) for fold, scorer in enumerate(self._scorers)]

    @cached_property
    def _bands(self) -> list[Strip]:
        return [band for fold, matrix in enumerate(self._matrices) for band in bands(fold, matrix)]

    def _whole_matrices(self) -> Scored:
        index = self.fold_set.index
        genuine, bins, known = self._find_genuine()
        mate_score = np.full(len(index.probes), np.nan)
        np.fmax.at(mate_score, genuine.probe, genuine.score)
        counted = self._count_impostors(bins, mate_score, known)
        ranks, scores = counted.ranks, _joined(counted.trials) if counted.trials else None
        rank = np.where(np.isnan(mate_score), 0, ranks.beaten_by + 1)
        searches = Searches(self.fold_set.mated, mate_score, rank, ranks.top_score, ranks.top_template)
        failed = self._failed(0), self._failed(1)
        tally = Tally(
            index, genuine, counted.impostors, _false_matches(ranks), *failed, group_impostors=counted.groups
        )
        return Scored(replace(tally, searches=searches) if self.fold_set.kind == "search" else tally, scores)

    def _find_genuine(self) -> tuple[Trials, Bins, _Known]:
        mated = [mated_tiles(band, self._matrices[band.fold]) for band in self._bands]
        strips = dealt(mated, self.settings.workers.width)
        task = FindGenuine(
            self._matrices, _PILOT_SCORES / max(cells(mated), 1), cells(mated) <= _REUSED_SCORES
        )
        parts: list[Trials] = []
        pilot: list[Floats] = [np.empty(0, np.float32)]
        known: _Known = defaultdict(dict)
        outputs = self.settings.workers.map(
            task, strips, f"{self.label}: mates", releases_gil=self._releases_gil
        )
        for strip, found in zip(strips, outputs, strict=True):
            parts += found.genuine
            pilot += found.pilot
            known[strip.fold, strip.rows] |= found.tiles
        genuine = _joined(parts)
        return genuine, Bins.choose(genuine.score, np.concatenate(pilot), self.pinned), known

    def _count_impostors(self, bins: Bins, mate_score: Floats, known: _Known) -> ImpostorsCounted:
        index, strips = self.fold_set.index, []
        for strip in dealt(self._bands, self.settings.workers.width):
            scored = {
                tile: scores for tile, scores in known[strip.fold, strip.rows].items() if tile in strip.tiles
            }
            strips.append(replace(strip, known=scored, mate_score=mate_score[self._probes(strip)]))
        keep = self.settings.lists_trials or self._keeps(cells(strips))
        task = CountImpostors(self._matrices, bins, len(index.subjects), len(index.groups), keep)
        total = task.nothing_counted(len(index.probes))
        no_plugin_runs = all(len(strip.known) == len(strip.tiles) for strip in strips)
        outputs = self.settings.workers.map(
            task, strips, self.label, releases_gil=no_plugin_runs or self._releases_gil
        )
        for strip, counted in zip(strips, outputs, strict=True):
            total.add(self._probes(strip), counted)
        return total

    def _probes(self, strip: Strip) -> slice:
        first = self.fold_set.probe_starts[strip.fold]
        return slice(first + strip.rows.start, first + strip.rows.stop)


def _joined(parts: Sequence[Trials]) -> Trials:
    """By probe and then by template, as the tiles come."""
    probe = np.concatenate([np.empty(0, np.int32), *(part.probe for part in parts)])
    template = np.concatenate([np.empty(0, np.int32), *(part.template for part in parts)])
    score = np.concatenate([np.empty(0, np.float32), *(part.score for part in parts)])
    return Trials(probe, template, score).select(np.argsort(probe, kind="stable"))


def _false_matches(ranks: RankState) -> Trials:
    worst = np.argsort(-ranks.top_score, kind="stable")[:WORST_ERRORS]
    worst = worst[~np.isnan(ranks.top_score[worst])]
    return Trials(worst, ranks.top_template[worst], ranks.top_score[worst])


def _score_pairs(scorers: Sequence[Scorer], item: tuple[int, Ints, Ints]) -> Floats:
    fold, probes, gallery = item
    return score_pairs(scorers[fold], probes, gallery)
