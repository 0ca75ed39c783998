"""Applies a fuser to scores that were computed elsewhere. No fit scores the subjects that it saw."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any, NamedTuple, cast

import numpy as np

from biofw.arrays import Array, Bools, Floats, Ints, evenly
from biofw.components.independence import BATCH
from biofw.components.seeding import seed_generators
from biofw.components.traits import Fitted, Step
from biofw.engine.score.scorers import FusionScorer
from biofw.errors import InputError, plugin_errors
from biofw.trials.score_rows import ScoreRows

PARTS = 5
"""Without a development set, the subjects are dealt into this many parts."""
MOST_TRAINING_TRIALS = 500_000
"""Of each class, evenly spaced in order of score. The ten fits on other subjects get a tenth each."""


class Branches(NamedTuple):
    """The scores of several systems for the same rows."""

    scores: Floats
    """(branches, rows). Higher is more alike."""
    rows: ScoreRows


@dataclass(frozen=True)
class _Training:
    """The `ScoreTraining` that the fuser's `fit` gets."""

    scores: Floats
    genuine: Bools

    def impostors(self) -> Floats:
        return self.scores[:, ~self.genuine]

    def held_out(self) -> tuple[Floats, Bools]:
        return self.scores.copy(), self.genuine.copy()


@dataclass(frozen=True)
class _Branch:
    """One system's scores, in the place of a scorer. As a matrix, they fill rows of this width."""

    scores: Floats
    width: int

    @property
    def usable(self) -> tuple[Bools, Bools]:
        return np.ones(max(len(self.scores) // self.width, 1), bool), np.ones(self.width, bool)

    def matrix(self, probes: Ints, gallery: Ints) -> Floats:
        return self.scores.take(probes[:, np.newaxis] * self.width + gallery, mode="wrap")

    def pairs(self, rows: Ints, _: Ints) -> Floats:
        return self.scores[rows]


def fuse_scores(fuser: Step, tested: Branches, development: Branches | None) -> tuple[Floats, Floats | None]:
    """Return the fused score of each row, and of each of the development set's, on which it is fitted."""
    if fuser.traits.cohort_sides:
        raise InputError(
            f"{fuser.name} needs each sample's scores against a cohort of other subjects, which a score file "
            "does not hold. Use it in `biofw evaluate`."
        )
    if fuser.traits.learns and development is None:
        return _on_other_subjects(fuser, tested), None
    fitted = Fitted(fuser, fuser.component)
    if fuser.traits.learns and development is not None:
        fitted = _fit(fuser, development, _by_score(development), MOST_TRAINING_TRIALS)
    return _apply(fitted, tested), None if development is None else _apply(fitted, development)


def _on_other_subjects(fuser: Step, tested: Branches) -> Floats:
    """Each two parts' trials are scored by a fit on the trials among the remaining parts."""
    rows, rising = tested.rows, _by_score(tested)
    trials, index = rows.trials, rows.trials.index
    first, second = index.probe_subject[trials.probe], index.template_subject[trials.template]
    turn = np.zeros(len(first), np.int64)
    turn[rising] = np.arange(len(rising))
    first, second = (turn // PARTS, turn // PARTS) if index.anonymous else map(index.person, (first, second))
    parts = min(PARTS, len(np.union1d(first, second)) // 2)
    if parts < 3 or fuser.traits.gallery_dependent:
        why = "needs six subjects or more to hold some out" if parts < 3 else "scores whole searches"
        raise InputError(f"{fuser.name} learns from scores, and {why}. Give it other trials with --dev.")
    first, second = first % parts, second % parts
    own_parts = 1 << first | 1 << second
    # A trial within one part takes the others in turn, so that both classes meet the same fits.
    second = np.where(first == second, (first + 1 + turn % (parts - 1)) % parts, second)
    held = np.full(tested.scores.shape[1], 0b11, np.int8)
    held[rows.rows] = 1 << first | 1 << second
    if rows.attacks is not None and rows.attacks.subject is not None and not rows.attacks.detector:
        claimed = index.person(rows.attacks.subject)
        held[rows.attack_rows] = 1 << claimed % parts | 1 << (claimed + 1) % parts
    fused = np.empty(len(held))
    for left_out in (1 << one | 1 << other for one, other in combinations(range(parts), 2)):
        if len(own := np.flatnonzero(held == left_out)):
            others = rising[own_parts[rising] & left_out == 0]
            fitted = _fit(fuser, tested, others, MOST_TRAINING_TRIALS // 10)
            fused[own] = _scorer(fitted, tested.scores[:, own], BATCH).pairs(*[np.arange(len(own))] * 2)
    return fused


def _by_score(branches: Branches) -> Ints:
    """The trials that failed nowhere, by class and then by score, so that the order of rows cannot matter."""
    trials, scores = branches.rows.trials, branches.scores[:, branches.rows.rows]
    if np.isinf(branches.scores).any():
        raise InputError("Some scores are infinite, and so cannot be fused. Use NaN for a failure.")
    rising = np.lexsort((*_ties(branches.rows), *scores, trials.genuine))
    return np.asarray(rising[np.flatnonzero(~np.isnan(scores[:, rising]).any(axis=0))])


def _ties(rows: ScoreRows) -> Iterator[Array]:
    """Yield all else that tells one trial from another of the same scores."""
    trials = rows.trials
    if trials.index.anonymous:
        yield trials.index.probe_group[trials.probe]
    else:
        yield from (trials.template, trials.probe)
    if trials.fold is not None:
        yield trials.fold
    for values in () if rows.quality is None else rows.quality.values:
        yield _among(trials.genuine, values)
    if rows.attacks is not None and rows.attacks.detector:
        yield _among(~trials.genuine, rows.attacks.species.codes)


def _among(chosen: Bools, values: Array) -> Array:
    spread = np.zeros(len(chosen), values.dtype)
    spread[chosen] = values
    return spread


def _fit(fuser: Step, branches: Branches, rising: Ints, most: int) -> Fitted:
    genuine = branches.rows.trials.genuine
    classes = rising[~genuine[rising]], rising[genuine[rising]]
    chosen = np.concatenate([it[evenly(len(it), most)] for it in classes])
    rows = np.arange(branches.scores.shape[1])[branches.rows.rows][chosen]
    seed_generators(fuser.name)
    with plugin_errors(fuser.name, "while it was fitted"):
        return Fitted(fuser, fuser.component.fit(_Training(branches.scores[:, rows], genuine[chosen])))


def _apply(fuser: Fitted, branches: Branches) -> Floats:
    scores, rows = branches
    if not fuser.traits.gallery_dependent:
        return _scorer(fuser, scores, BATCH).pairs(*[np.arange(scores.shape[1])] * 2)
    trials, probes, templates = rows.trials, len(rows.trials.index.probes), len(rows.trials.index.templates)
    if not trials.ranks or len(trials.probe) != probes * templates:
        raise InputError(f"{fuser.step.name} needs the score of every probe against every template.")
    order = np.arange(scores.shape[1])[rows.rows][np.lexsort((trials.template, trials.probe))]
    fused = np.full(scores.shape[1], np.nan)
    fused[order] = (
        _scorer(fuser, scores[:, order], templates).matrix(*map(np.arange, (probes, templates))).ravel()
    )
    return fused


def _scorer(fuser: Fitted, scores: Floats, width: int) -> FusionScorer:
    parts = cast(Sequence[Any], [_Branch(branch, width) for branch in scores])
    scorer = FusionScorer(fuser, parts)
    scorer.check_independence(in_pairs=True)
    return scorer
