"""Scores one system on a set of folds, into a tally. Memory does not grow with probes x gallery.

An exact ROC needs the genuine scores before any impostor is counted, hence two passes. Both cut the matrix
into the same tiles, whose shapes depend on the problem alone, so one trial has one score.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from biofw.arrays import Bools, Floats, Ints
from biofw.components.kinds import releases_gil
from biofw.engine.score.layout import Matrix, Strip, bands, cells, dealt, mated_tiles
from biofw.engine.score.rounds import Rounds
from biofw.engine.score.scorers import BranchScorer, FusionScorer, Scorer, score_pairs, scorers_in
from biofw.engine.score.tiles import Counted, CountImpostors, FindGenuine, Standing
from biofw.engine.workers import Workers
from biofw.tally.bins import Bins
from biofw.tally.lists import tally_list
from biofw.tally.model import WORST_ERRORS, Searches, Tally, Trials

MAX_SCORES_KEPT = 1_000_000
"""A system with no more trials than this keeps every score, unasked."""

_PAIRS_IN_A_TASK = 1024
_PILOT_SCORES = 1 << 19
_REUSED_SCORES = 1 << 25

_Known = dict[tuple[int, range], dict[range, Floats]]
"""The scores of the first pass, by fold and band, and then by tile."""


@dataclass(frozen=True)
class Outcome:
    tally: Tally
    scores: Trials | None


@dataclass(frozen=True)
class Scoring:
    rounds: Rounds
    scorers: Sequence[Scorer]
    """One for each fold."""
    workers: Workers
    label: str
    pinned: Sequence[float] = ()
    keep_scores: bool | None = False
    """None keeps them if they are few."""

    def run(self) -> Outcome:
        _rehearse(self.scorers[0])
        return self._listed_pairs() if self.rounds.kind == "pairs" else self._whole_matrices()

    def _failed(self, side: int) -> Bools:
        return ~np.concatenate([scorer.usable[side] for scorer in self.scorers])

    @property
    def _releases_gil(self) -> bool:
        nodes = scorers_in(self.scorers[0])
        return all(
            releases_gil(node.matcher if isinstance(node, BranchScorer) else node.fuser) for node in nodes
        )

    def _keeps(self, trials: int) -> bool:
        return trials <= MAX_SCORES_KEPT if self.keep_scores is None else self.keep_scores

    def _listed_pairs(self) -> Outcome:
        rounds, cast = self.rounds, self.rounds.cast
        orders = [
            (
                number,
                fold.pairs.probes[start:][:_PAIRS_IN_A_TASK],
                fold.pairs.gallery[start:][:_PAIRS_IN_A_TASK],
            )
            for number, fold in enumerate(rounds.folds)
            if fold.pairs is not None
            for start in range(0, len(fold.pairs.probes), _PAIRS_IN_A_TASK)
        ]
        task = partial(_score_pairs, self.scorers)
        scores = list(self.workers.map(task, orders, self.label, releases_gil=self._releases_gil))
        fold = np.concatenate([np.full(len(probes), number) for number, probes, _ in orders])
        probe = rounds.probe_starts[fold] + np.concatenate([probes for _, probes, _ in orders])
        template = rounds.template_starts[fold] + np.concatenate([gallery for _, _, gallery in orders])
        trials = Trials(probe, template, np.concatenate(scores))
        tally = tally_list(
            cast,
            trials,
            cast.probe_subject[probe] == cast.template_subject[template],
            fold=fold,
            pinned=self.pinned,
            failed_probes=self._failed(0),
            failed_templates=self._failed(1),
        )
        return Outcome(tally, trials if self._keeps(len(fold)) else None)

    @cached_property
    def _matrices(self) -> list[Matrix]:
        return [Matrix.of(self.rounds, fold, scorer) for fold, scorer in enumerate(self.scorers)]

    @cached_property
    def _bands(self) -> list[Strip]:
        return [band for fold, matrix in enumerate(self._matrices) for band in bands(fold, matrix)]

    def _whole_matrices(self) -> Outcome:
        cast = self.rounds.cast
        genuine, bins, known = self._find_genuine()
        mate_score = np.full(len(cast.probes), np.nan)
        np.fmax.at(mate_score, genuine.probe, genuine.score)
        counted = self._count_impostors(bins, mate_score, known)
        standing, scores = counted.standing, _joined(counted.trials) if counted.trials else None
        rank = np.where(np.isnan(mate_score), 0, standing.beaten_by + 1)
        searches = Searches(self.rounds.mated, mate_score, rank, standing.top_score, standing.top_template)
        failed = self._failed(0), self._failed(1)
        tally = Tally(
            cast,
            genuine,
            counted.impostors,
            _false_matches(standing),
            *failed,
            group_impostors=counted.groups,
        )
        return Outcome(replace(tally, searches=searches) if self.rounds.kind == "search" else tally, scores)

    def _find_genuine(self) -> tuple[Trials, Bins, _Known]:
        mated = [mated_tiles(band, self._matrices[band.fold]) for band in self._bands]
        strips = dealt(mated, self.workers.width)
        task = FindGenuine(
            self._matrices, _PILOT_SCORES / max(cells(mated), 1), cells(mated) <= _REUSED_SCORES
        )
        parts: list[Trials] = []
        pilot: list[Floats] = [np.empty(0, np.float32)]
        known: _Known = defaultdict(dict)
        outputs = self.workers.map(task, strips, f"{self.label}: mates", releases_gil=self._releases_gil)
        for strip, found in zip(strips, outputs, strict=True):
            parts += found.genuine
            pilot += found.pilot
            known[strip.fold, strip.rows] |= found.tiles
        genuine = _joined(parts)
        return genuine, Bins.choose(genuine.score, np.concatenate(pilot), self.pinned), known

    def _count_impostors(self, bins: Bins, mate_score: Floats, known: _Known) -> Counted:
        cast, strips = self.rounds.cast, []
        for strip in dealt(self._bands, self.workers.width):
            scored = {
                tile: scores for tile, scores in known[strip.fold, strip.rows].items() if tile in strip.tiles
            }
            strips.append(replace(strip, known=scored, mate_score=mate_score[self._probes(strip)]))
        keep = self._keeps(cells(strips))
        task = CountImpostors(self._matrices, bins, len(cast.subjects), len(cast.groups), keep)
        total = task.nothing_counted(len(cast.probes))
        no_plugin_runs = all(len(strip.known) == len(strip.tiles) for strip in strips)
        outputs = self.workers.map(
            task, strips, self.label, releases_gil=no_plugin_runs or self._releases_gil
        )
        for strip, counted in zip(strips, outputs, strict=True):
            total.add(self._probes(strip), counted)
        return total

    def _probes(self, strip: Strip) -> slice:
        first = self.rounds.probe_starts[strip.fold]
        return slice(first + strip.rows.start, first + strip.rows.stop)


def _rehearse(scorer: Scorer) -> None:
    """Compiles kernels before workers start, and checks what fusers declare."""
    for node in scorers_in(scorer):
        probes, gallery = (np.flatnonzero(usable) for usable in node.usable)
        if not (len(probes) and len(gallery)):
            continue
        if isinstance(node, FusionScorer):
            node.check_independence(probes[:: -(-len(probes) // 4)], gallery[:8])
        else:
            node.matrix(probes[:1], gallery[:1])


def _joined(parts: Sequence[Trials]) -> Trials:
    """By probe and then by template, as the tiles come."""
    probe = np.concatenate([np.empty(0, np.int32), *(part.probe for part in parts)])
    template = np.concatenate([np.empty(0, np.int32), *(part.template for part in parts)])
    score = np.concatenate([np.empty(0, np.float32), *(part.score for part in parts)])
    return Trials(probe, template, score).select(np.argsort(probe, kind="stable"))


def _false_matches(standing: Standing) -> Trials:
    worst = np.argsort(-standing.top_score, kind="stable")[:WORST_ERRORS]
    worst = worst[~np.isnan(standing.top_score[worst])]
    return Trials(worst, standing.top_template[worst], standing.top_score[worst])


def _score_pairs(scorers: Sequence[Scorer], order: tuple[int, Ints, Ints]) -> Floats:
    fold, probes, gallery = order
    return score_pairs(scorers[fold], probes, gallery)
