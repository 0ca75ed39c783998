"""A fitted system, bound to some probes and a gallery. It scores any block of them, or any pairs.

Probes and templates go by their indices in their fold. A score is a similarity, and NaN where it failed.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from biofw.arrays import Bools, Floats, Ints, evenly
from biofw.components.calling import (
    all_finite,
    as_scores,
    compare,
    compare_pairs,
    is_masked,
    not_finite_error,
)
from biofw.components.independence import BATCH, COARSE_ROUNDING, other_trials_used, same
from biofw.components.interfaces import Cohort
from biofw.components.seeding import seed_generators
from biofw.components.traits import Fitted
from biofw.data.text import renumbered
from biofw.engine.enrolment import ComparedSide
from biofw.errors import PluginError, plugin_errors
from biofw.protocols.protocol import Templates
from biofw.protocols.schema import TemplateRule

_BLOCKS_LISTED = 2
"""A matcher that compares listed pairs may get so many blocks of features at once."""


@dataclass(frozen=True)
class BranchScorer:
    """Scores with one matcher."""

    plugin: Fitted
    probes: ComparedSide
    gallery: ComparedSide
    rule: TemplateRule
    seed: int

    @cached_property
    def usable(self) -> tuple[Bools, Bools]:
        """Marks the probes, and the templates, that have not failed."""
        return self.probes.templates.sizes > 0, self.gallery.templates.sizes > 0

    def matrix(self, probes: Ints, gallery: Ints) -> Floats:
        """Return the score of each of these usable probes against each of these usable templates."""
        blocks = [*self.gallery.blocks(gallery)]
        rows = [[self._block(few, others) for others in blocks] for few in self.probes.blocks(probes)]
        return rows[0][0] if len(rows) == len(rows[0]) == 1 else np.block(rows)

    def pairs(self, probes: Ints, gallery: Ints) -> Floats:
        """Return the score of each usable probe against the template at the same place in `gallery`."""
        own_probes, at_probes = renumbered(probes, np.int32)
        own_gallery, at_gallery = renumbered(gallery, np.int32)
        left, right = self.probes.templates.select(own_probes), self.gallery.templates.select(own_gallery)
        if len(left.rows) > len(left) or len(right.rows) > len(right):  # a pair is a block of samples
            order = np.argsort(at_gallery, kind="stable")  # each template meets all its probes in one call
            groups = np.split(order, np.cumsum(np.bincount(at_gallery))[:-1])
            scores = np.concatenate([self.matrix(probes[some], gallery[some[:1]])[:, 0] for some in groups])
            scores[order] = scores.copy()
            return scores
        if not self.plugin.traits.compares_listed:
            cuts = np.cumsum([len(few) for few in self.probes.blocks(probes)])[:-1]
            blocks = zip(
                np.split(left.rows[at_probes], cuts), np.split(right.rows[at_gallery], cuts), strict=True
            )
            return np.concatenate([self._similarities(*rows, paired=True) for rows in blocks])
        for side, own, places in (self.probes, left, at_probes), (self.gallery, right, at_gallery):
            if _BLOCKS_LISTED * side.features.block_samples(len(own)) < len(own):  # too many to copy at once
                halves = np.flatnonzero(places < len(own) // 2), np.flatnonzero(places >= len(own) // 2)
                scores = np.concatenate([self.pairs(probes[half], gallery[half]) for half in halves])
                scores[np.concatenate(halves)] = scores.copy()
                return scores
        return self._similarities(left.rows, right.rows, paired=True, listed=(at_probes, at_gallery))

    def check_independence(self, in_pairs: bool) -> bool:
        """Raise `PluginError` if a score depends on other trials. Return False for a random matcher."""
        probes, gallery = (side.templates.rows for side in (self.probes, self.gallery))
        probes, gallery = probes[evenly(len(probes), BATCH)], gallery[evenly(len(gallery), BATCH)]

        def score(rows: Ints, columns: Ints, paired: bool = False, seed: int = 0) -> Floats:
            shape = (len(rows),) if paired else (len(rows), len(columns))
            output = self._call(probes[rows], gallery[columns], paired, seed)
            return as_scores(output, self.plugin.step.name, shape)

        rows, columns = np.arange(len(probes)), np.arange(len(gallery))
        with np.errstate(all="ignore"):
            whole = score(rows, columns)
            if not same([whole], [score(rows, columns, seed=1)], of_range=COARSE_ROUNDING):
                return False
            used = other_trials_used(score, len(rows), len(columns), COARSE_ROUNDING)
            if in_pairs and not used:
                listed = score(rows.repeat(len(columns)), np.tile(columns, len(rows)), paired=True)
                used = [] if same([whole.ravel()], [listed], of_range=COARSE_ROUNDING) else ["pairs"]
        if used:
            raise dependence_error(f"The matcher {self.plugin.step.name}", " and the ".join(used))
        return True

    def _block(self, probes: Templates, gallery: Templates) -> Floats:
        scores = self._similarities(probes.rows, gallery.rows, paired=False)
        return _reduce(_reduce(scores, gallery, self.rule, 1), probes, self.rule, 0)

    def _call(
        self, probe_rows: Ints, gallery_rows: Ints, paired: bool, seed: int = 0, listed: Sequence[Ints] = ()
    ) -> Any:
        matcher, traits = self.plugin.component, self.plugin.traits
        left, right = self.probes.take(probe_rows), self.gallery.take(gallery_rows)
        first = f"{self.probes.names[probe_rows[0]]} against {self.gallery.names[gallery_rows[0]]}"
        if not traits.releases_gil:
            seed_generators(self.seed + seed, first)
        with plugin_errors(self.plugin.step.name, f"on the block from {first}"):
            return (
                compare_pairs(matcher, traits, left, right, listed)
                if paired
                else compare(matcher, left, right)
            )

    def _similarities(self, probes: Ints, gallery: Ints, paired: bool, listed: Sequence[Ints] = ()) -> Floats:
        """Call the matcher on these rows of the two sides, and check what it returns."""
        output = self._call(probes, gallery, paired, listed=listed)
        shape = (len(listed[0] if listed else probes),) if paired else (len(probes), len(gallery))
        scores = as_scores(output, self.plugin.step.name, shape)
        given = np.where(output.mask, 0, scores) if is_masked(output) else scores
        if not all_finite(given):
            place = np.unravel_index(np.isfinite(given).argmin(), scores.shape)
            row, column = (side[place] for side in listed) if listed else (place[0], place[-1])
            probe, template = self.probes.names[probes[row]], self.gallery.names[gallery[column]]
            advice = "(to fail one comparison, raise biofw.AcquisitionError)"
            raise not_finite_error(self.plugin.step.name, f"for {probe} against {template} {advice}")
        return -scores if self.plugin.traits.direction == "distance" else scores


@dataclass(frozen=True)
class FusionScorer:
    """Scores with a fuser, from the scores of its parts. A trial fails if it fails in any of them."""

    plugin: Fitted
    parts: Sequence["Scorer"]
    cohort: Cohort | None = None
    """Each of its statistics as (statistics, branches, templates)."""

    @cached_property
    def usable(self) -> tuple[Bools, Bools]:
        """Marks the probes, and the templates, that have failed in no part, nor against the cohort."""
        probes, gallery = usable_in_all(self.parts)
        if self.cohort:
            for usable, statistics in (probes, self.cohort.probe), (gallery, self.cohort.gallery):
                usable &= statistics is None or ~np.isnan(statistics).all(axis=(0, 1))
        return probes, gallery

    def matrix(self, probes: Ints, gallery: Ints) -> Floats:
        """Return the score of each of these usable probes against each of these usable templates."""
        scores = np.stack([part.matrix(probes, gallery) for part in self.parts])
        return self._fuse(scores, probes[:, np.newaxis], gallery[np.newaxis])

    def pairs(self, probes: Ints, gallery: Ints) -> Floats:
        """Return the score of each usable probe against the template at the same place in `gallery`."""
        scores = np.stack([part.pairs(probes, gallery) for part in self.parts])
        return self._fuse(scores[..., np.newaxis], probes[:, np.newaxis], gallery[:, np.newaxis])[:, 0]

    def check_independence(self, in_pairs: bool) -> bool:
        """Raise `PluginError` if a score depends on more than is declared. Return whether it stands alone."""
        probes, gallery = (rows[evenly(len(rows), BATCH)] for rows in map(np.flatnonzero, self.usable))
        scores = np.stack([part.matrix(probes, gallery) for part in self.parts])

        def fuse(rows: Ints, columns: Ints, seed: int = 0) -> Floats:
            if self.plugin.traits.gallery_dependent and len(columns) < len(gallery):
                return fuse(rows, np.arange(len(gallery)))[:, columns]
            some = scores[:, rows][:, :, columns]
            return self._fuse(some, probes[rows, np.newaxis], gallery[np.newaxis, columns], trial_seed=seed)

        rows, columns = np.arange(len(probes)), np.arange(len(gallery))
        if not same([fuse(rows, columns)], [fuse(rows, columns, seed=1)], of_range=COARSE_ROUNDING):
            return False
        if other_trials_used(fuse, len(probes), len(gallery), COARSE_ROUNDING):
            raise PluginError(
                f"The fuser {self.plugin.step.name} gives a trial another score beside other trials. It may "
                "use a probe's other scores if it declares gallery_dependent=True, and other probes' never."
            )
        return not self.plugin.traits.gallery_dependent

    def _fuse(self, scores: Floats, probes: Ints, gallery: Ints, trial_seed: int | None = None) -> Floats:
        """A `trial_seed` makes it a trial run, whose scores need not be finite."""
        name, extra = self.plugin.step.name, []
        if cohort := self.cohort:
            of_gallery = None if cohort.gallery is None else cohort.gallery[:, :, gallery]
            of_probes = None if cohort.probe is None else cohort.probe[:, :, probes]
            extra.append(replace(cohort, gallery=of_gallery, probe=of_probes))
        if has_failures := (failed := np.isnan(scores)).any():
            # A fuser never sees a failure: the probe's worst score in that branch stands in.
            scores = np.where(failed, np.nan_to_num(np.fmin.reduce(scores, axis=2, keepdims=True)), scores)
        if not self.plugin.traits.releases_gil:
            seed_generators(name, probes.flat[0], gallery.flat[0], trial_seed)
        with plugin_errors(name):
            output = self.plugin.component.fuse(scores, *extra)
        fused = as_scores(output, name, scores.shape[1:])
        if has_failures:
            fused = np.where(failed.any(axis=0), np.nan, fused)
        if trial_seed is None and not all_finite(fused[~failed.any(axis=0)] if has_failures else fused):
            raise not_finite_error(name, "for finite scores")
        return fused


Scorer = BranchScorer | FusionScorer


class FoldScorers(NamedTuple):
    """One fitted system, bound to a fold's trials, and to its attacks if it has any."""

    bona_fide: Scorer
    attacks: Scorer | None = None


def dependence_error(plugin: str, others: str) -> PluginError:
    """Return the error for a plugin whose score of one trial depends on the `others` in its batch."""
    return PluginError(
        f"{plugin} gives a trial another score in a batch than alone: it depends on the rest of the "
        f"{others}, which would flatter its rates. To scale scores, use a fuser such as z_norm, or one that "
        "declares gallery_dependent=True."
    )


def scorers_in(scorer: Scorer) -> Iterator[Scorer]:
    """Yield a scorer, and all that it is made of."""
    yield scorer
    for part in scorer.parts if isinstance(scorer, FusionScorer) else ():
        yield from scorers_in(part)


def branch_scorers(scorer: Scorer) -> list[BranchScorer]:
    """Return the scorer of each of a system's branches, in their order."""
    return [node for node in scorers_in(scorer) if isinstance(node, BranchScorer)]


def usable_in_all(scorers: Sequence[Scorer]) -> tuple[Bools, Bools]:
    """Mark the probes, and the templates, that every one of these scorers can use."""
    probes, gallery = zip(*(scorer.usable for scorer in scorers), strict=True)
    return np.logical_and.reduce(probes), np.logical_and.reduce(gallery)


def score_block(scorer: Scorer, probes: Ints, gallery: Ints) -> Floats:
    """Return the (probes, gallery) scores of any probes and templates, with NaN where either has failed."""
    rows, columns = scorer.usable[0][probes], scorer.usable[1][gallery]
    if not (rows.any() and columns.any()):
        return np.full((len(probes), len(gallery)), np.nan, np.float32)
    scores = scorer.matrix(probes[rows], gallery[columns])
    if rows.all() and columns.all():
        return scores
    block = np.full((len(probes), len(gallery)), np.nan, scores.dtype)
    block[np.ix_(rows, columns)] = scores
    return block


def score_pairs(scorer: Scorer, probes: Ints, gallery: Ints) -> Floats:
    """Return the score of any pairs of a probe and a template, with NaN where either has failed."""
    left, right = scorer.usable
    if (left.all() and right.all()) or (usable := left[probes] & right[gallery]).all():
        return scorer.pairs(probes, gallery)
    scores = np.full(len(probes), np.nan)
    if usable.any():
        scores[usable] = scorer.pairs(probes[usable], gallery[usable])
    return scores


def _reduce(scores: Floats, templates: Templates, rule: TemplateRule, axis: int) -> Floats:
    """Go from samples to templates along one axis. A template scores by its comparisons that did not fail."""
    if len(templates.rows) == len(templates):
        return scores
    starts = templates.bounds[:-1]
    if rule == "best_score":
        return np.fmax.reduceat(scores, starts, axis)
    scored = ~np.isnan(scores)
    sums = np.add.reduceat(np.where(scored, scores, 0), starts, axis)
    with np.errstate(invalid="ignore"):
        sums /= np.add.reduceat(scored, starts, axis, dtype=np.int32)
    return sums
