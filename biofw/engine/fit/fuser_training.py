"""The scores that fusers learn from: of the gallery, of held-out training subjects, and against a cohort."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from biofw.arrays import Bools, Floats, Ints, evenly
from biofw.components.calling import as_numbers, not_finite_error
from biofw.components.interfaces import Cohort
from biofw.components.traits import Fitted, Step
from biofw.data.samples import Samples
from biofw.engine.score.scorers import Scorer, score_block, usable_in_all
from biofw.errors import InputError, PluginError, plugin_errors
from biofw.protocols.protocol import Templates
from biofw.systems.system_tree import Fusion, System, learns

MAX_PROBES = 1024
MAX_TEMPLATES = 1024
MAX_COHORT = 512
HELD_OUT_PARTS = 3

_COHORT_BLOCK = 2048

Steps = tuple[Step, ...]


class SystemFitter(Protocol):
    """What a fuser's training needs of `fitting.Fitter`, which fits the fusion's parts."""

    samples: Samples
    seed: int
    enrolled: Templates | None

    def on(self, train: Ints, enrolled: Templates) -> "SystemFitter": ...
    def training_rows(self, step: Step) -> Ints: ...
    def enrollable(self, system: System, rows: Ints) -> Bools: ...
    def scorer(self, system: System, probes: Templates, gallery: Templates, first: Steps = ()) -> Scorer: ...


@dataclass(frozen=True)
class FuserTraining:
    """The `ScoreTraining` that a fuser's `fit` gets."""

    fitter: SystemFitter
    fusion: Fusion

    def impostors(self) -> Floats:
        scores: Floats = np.empty((0, 0))
        if (enrolled := self.fitter.enrolled) is not None:
            gallery = enrolled.select(evenly(len(enrolled), MAX_TEMPLATES))
            scores, genuine = self._trials(self.fitter, gallery.rows, gallery)
            scores = scores[:, ~genuine]
        if not scores.size:  # a list of pairs, or a gallery that lacks the probes' channel
            scores, genuine = self._held_out()
            scores = scores[:, ~genuine]
        if not scores.size:
            raise InputError("it needs scores between two or more enrolled or training subjects.")
        return scores

    def held_out(self) -> tuple[Floats, Bools]:
        scores, genuine = self._held_out()
        if genuine.all() or not genuine.any():
            raise InputError("it needs several training subjects with two or more samples each.")
        return scores, genuine

    def _held_out(self) -> tuple[Floats, Bools]:
        """Each part of the training subjects in turn, scored by branches that were fitted on the others."""
        fitter = self.fitter
        rows = fitter.training_rows(self.fusion.fuser)
        subjects = np.unique(fitter.samples.subject_numbers[rows], return_inverse=True)[1]
        count = int(subjects.max()) + 1
        parts = min(HELD_OUT_PARTS, count // 2) if any(map(learns, self.fusion.parts)) else 1
        if parts < 2 and any(map(learns, self.fusion.parts)):
            raise InputError("it needs at least four training subjects, to hold some out.")
        part_of = np.random.default_rng(fitter.seed).permutation(count)[subjects] % parts
        trials = []
        for part in range(parts):
            held = rows[part_of == part]
            gallery = self._enrol(held)
            probes = held[np.isin(subjects[part_of == part], subjects[np.isin(rows, gallery.rows)])]
            trials.append(self._trials(fitter.on(rows[part_of != part], gallery), probes, gallery))
        scores, genuine = zip(*trials, strict=True)
        return np.concatenate(scores, axis=1), np.concatenate(genuine)

    def _enrol(self, rows: Ints) -> Templates:
        """Each subject's first samples: as many as the real gallery has, but leaving one to probe with."""
        fitter = self.fitter
        subjects = Templates.grouped(rows, fitter.samples.subject_numbers[rows])
        several = np.argsort(subjects.sizes == 1, kind="stable")[: MAX_TEMPLATES // 4]
        subjects = subjects.select(np.sort(several))
        usual = 1 if fitter.enrolled is None else int(np.median(fitter.enrolled.sizes))
        enrollable = fitter.enrollable(self.fusion, subjects.rows)
        chosen = [
            subjects.rows[start:stop][enrollable[start:stop]][: max(1, min(usual, stop - start - 1))]
            for start, stop in zip(subjects.bounds[:-1], subjects.bounds[1:], strict=True)
        ]
        if not len(kept := np.concatenate(chosen)):
            raise InputError("too few of the training samples were acquired to hold some subjects out.")
        return Templates.grouped(kept, fitter.samples.subject_numbers[kept])

    def _trials(self, fitter: SystemFitter, rows: Ints, gallery: Templates) -> tuple[Floats, Bools]:
        """(branches, trials) of the rows against the gallery, but none of a sample against itself."""
        probes = Templates.single(rows[evenly(len(rows), MAX_PROBES)])
        scorers = [fitter.scorer(part, probes, gallery) for part in self.fusion.parts]
        scores = _stacked(scorers, np.arange(len(probes)), np.arange(len(gallery)))
        subject = fitter.samples.subject_numbers
        genuine = subject[probes.rows, np.newaxis] == subject[gallery.first_rows]
        itself = genuine & np.isin(probes.rows, gallery.rows)[:, np.newaxis]
        kept = ~itself & ~np.isnan(scores).any(axis=0)
        return scores[:, kept], genuine[kept]


def cohort_statistics(
    fitter: SystemFitter, fusion: Fusion, fuser: Fitted, probes: Templates, gallery: Templates, first: Steps
) -> Cohort | None:
    """Return a fuser's statistics of each template and probe against a cohort, if it asks for any."""
    if not (sides := fuser.traits.cohort_sides):
        return None
    rows = fitter.training_rows(fusion.fuser)
    cohort = Templates.single(rows[evenly(len(rows), MAX_COHORT)])
    subject = fitter.samples.subject_numbers
    only = np.unique(subject[cohort.rows])
    if "gallery" in sides and len(only) == 1 and only in subject[gallery.rows]:
        raise InputError(f"{fusion.fuser.name} needs a cohort: training samples of other subjects.")
    of_gallery = of_probes = None
    if "gallery" in sides:
        enrolling = [fitter.scorer(part, cohort, gallery) for part in fusion.parts]
        members, usable = usable_in_all(enrolling)

        def against_gallery(templates: Ints) -> Floats:
            scores = _stacked(enrolling, np.flatnonzero(members), templates).swapaxes(1, 2)
            own = subject[gallery.first_rows[templates], np.newaxis] == subject[cohort.rows[members]]
            return np.where(own, np.nan, scores)

        of_gallery = _statistics(fuser, "gallery", against_gallery, usable)
    if "probe" in sides:
        probing = [fitter.scorer(part, probes, cohort, first) for part in fusion.parts]
        usable, enrolled = usable_in_all(probing)
        cohort_rows = np.flatnonzero(enrolled)
        of_probes = _statistics(fuser, "probe", lambda some: _stacked(probing, some, cohort_rows), usable)
    return Cohort(of_gallery, of_probes)


def _statistics(fuser: Fitted, side: str, scores_of: Callable[[Ints], Floats], usable: Bools) -> Floats:
    """(statistics, branches, templates), with NaN for the templates that failed or have no cohort score."""
    name, indices, statistics = fuser.step.name, np.flatnonzero(usable), np.empty((0, 0, len(usable)))
    for start in range(0, len(indices), _COHORT_BLOCK):
        scores = scores_of(block := indices[start : start + _COHORT_BLOCK])
        if (scored := ~np.isnan(scores).all(axis=-1).any(axis=0)).any():
            reduced = cohort_reduced(name, getattr(fuser.component, f"{side}_statistics"), scores[:, scored])
            if not statistics.size:
                statistics = np.full((*reduced.shape[:2], len(usable)), np.nan)
            statistics[:, :, block[scored]] = reduced
    if len(indices) and not statistics.size:
        raise InputError(f"{name} needs a cohort: single training samples of other subjects that score.")
    return statistics


def cohort_reduced(plugin: str, reduce: Callable[[Floats], Any], scores: Floats) -> Floats:
    """Return the (statistics, branches, templates) that a fuser's method makes of scores against a cohort."""
    with plugin_errors(plugin, "on the cohort"):
        reduced = as_numbers(reduce(scores), plugin, "for a cohort")
    if reduced.shape[1:] != scores.shape[:2]:
        raise PluginError(f"The plugin {plugin} must return (statistics, branches, templates) for a cohort.")
    if np.isnan(reduced).all(axis=(0, 1)).any():
        raise not_finite_error(plugin, "for a cohort, in which it must leave NaN out")
    return reduced


def _stacked(scorers: Sequence[Scorer], probes: Ints, gallery: Ints) -> Floats:
    return np.stack([score_block(scorer, probes, gallery) for scorer in scorers])
