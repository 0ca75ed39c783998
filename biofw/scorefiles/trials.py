"""Turns the rows of a score file into a tally."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl
import xxhash

from biofw.arrays import Bools, Floats, Ints
from biofw.errors import InputError, counted, some
from biofw.scorefiles.groups import group_trials, row_groups
from biofw.scorefiles.identities import (
    Side,
    linked_subjects,
    make_cast,
    misspelt_subject,
    self_comparisons,
    shared_codes,
    why_no_ranks,
)
from biofw.scorefiles.labels import check_against_subjects, read_labels
from biofw.scorefiles.table import Names, ScoreTable
from biofw.scorefiles.vocabulary import Roles
from biofw.tally.lists import anonymous_trials, tally_list
from biofw.tally.model import Cast, Tally, Trials
from biofw.tally.store import listing_of

TruePairs = set[tuple[str, str]]

_SYSTEM_COLUMNS = frozenset({"system", "algorithm", "method", "matcher", "model_name"})


@dataclass(frozen=True)
class TrialList:
    """All that a file says but for its scores."""

    genuine: Bools
    groups: Names | None = None
    """The group of each row, if the file names nobody."""
    named: tuple[Cast, Ints, Ints] | None = None
    """The cast, and each trial's probe and template; None if the file names nobody."""
    ranks: bool = False
    fold: Ints | None = None
    notes: list[str] = field(default_factory=list)
    left_out: Ints | None = None
    """The rows that are no trials."""
    listing: Ints | None = None

    def tally(self, scores: Floats, pinned: Sequence[float] = ()) -> Tally:
        if self.named is None:
            cast, trials = self._anonymous(scores)
        else:
            cast, trials = self.named[0], Trials(*self.named[1:], scores)
        genuine, fold = self.genuine, self.fold
        if self.left_out is not None:
            rows = np.delete(np.arange(len(scores)), self.left_out)
            trials, genuine, fold = trials.select(rows), genuine[rows], None if fold is None else fold[rows]
        tally = tally_list(cast, trials, genuine, fold=fold, pinned=pinned, ranks=self.ranks)
        return replace(tally, listing=self.listing)

    def _anonymous(self, scores: Floats) -> tuple[Cast, Trials]:
        """Only its row identifies a trial, so the cast is tagged: lists in other orders are other trials."""
        groups, codes = self.groups or ((), None)
        cast, trials = anonymous_trials(scores, self.genuine, codes, list(groups))
        tag = xxhash.xxh3_64(np.packbits(self.genuine).tobytes())
        return replace(cast, templates=[tag.hexdigest()] * len(cast.templates)), trials


def list_trials(table: ScoreTable, roles: Roles, by: str | None, true_pairs: TruePairs | None) -> TrialList:
    for column in _SYSTEM_COLUMNS.intersection(table.columns):
        if len(names := table.names(column, may_be_empty=True).values) > 1:
            raise InputError(
                f"{table.name} holds the scores of several systems ({some(names.to_list())}) in the column "
                f"{column!r}. Give each system a file of its own."
            )
    genuine, people = _identify(table, roles, true_pairs)
    if people is None:
        return TrialList(genuine, None if by is None else row_groups(table, roles, by), fold=_folds(table))
    cast, probe, template = make_cast(*people)
    known = {"probes": roles.probe, "templates": roles.template_subject or (roles.probe and roles.template)}
    named = replace(cast, unnamed=[side for side, column in known.items() if not column]), probe, template
    reason = why_no_ranks(*named) if roles.probe else "the file does not name its probes"
    if by is not None:
        named = group_trials(table, roles, by, *named)
        if len(named[0].probes) > len(cast.probes):
            reason = reason or f"{by} differs among the trials of one probe"
    if reason is None:
        trials = TrialList(genuine, named=named, ranks=True)
    else:
        trials = TrialList(genuine, named=named, fold=_folds(table), notes=[f"There are no ranks: {reason}."])
    if roles.probe and roles.template:
        own = self_comparisons(*people[1:], genuine, lambda: table.scores(roles.scores[0]))
        if len(own):
            note = f"Left out: {counted(len(own), 'comparison')} of a sample with itself."
            trials = replace(trials, left_out=own, notes=[note, *trials.notes])
            probe, template = np.delete(probe, own), np.delete(template, own)
    return replace(trials, listing=listing_of(probe, template))


def _identify(
    table: ScoreTable, roles: Roles, true_pairs: TruePairs | None
) -> tuple[Bools, tuple[pl.Series, Side, Side] | None]:
    """Which trials are genuine; and the subjects and both sides, as far as the table names them."""
    probes, templates, probe_subjects, template_subjects = (
        None if column is None else table.names(column)
        for column in (roles.probe, roles.template, roles.probe_subject, roles.template_subject)
    )
    if probe_subjects and template_subjects:
        if misspelt := misspelt_subject(probe_subjects, template_subjects):
            row, name, enrolled = misspelt
            raise table.error(
                row,
                f"the probe's subject {name[:60]!r} is not enrolled, but {enrolled[:60]!r} is. Spell one "
                "subject the same way on both sides, or give two subjects clearly different names.",
            )
        subjects, first, second = shared_codes(probe_subjects, template_subjects)
        genuine = first == second
        if roles.label:
            check_against_subjects(table, roles.label, genuine)
        sides = Side(probes or probe_subjects, first), Side(templates or template_subjects, second)
        if (
            true_pairs
            and (wrong := _listed(table, sides[0].names, sides[1].names, true_pairs) != genuine).any()
        ):
            row = int(np.argmax(wrong))
            raise table.error(
                row,
                f"the subjects are {'the same' if genuine[row] else 'different'}, but --true-pairs says "
                "otherwise. Correct the one that is wrong, or leave out --true-pairs.",
            )
        return genuine, (subjects, *sides)
    if roles.label and not (true_pairs and probes and templates):
        genuine = read_labels(table, roles.label)
    else:
        genuine = _listed(table, probes, templates, true_pairs)
    if probes and templates:
        subjects, first, second = linked_subjects(probes, templates, genuine)
        return genuine, (subjects, Side(probes, first), Side(templates, second))
    if probe_subjects:  # each trial counts towards the one subject that it names
        subjects, first = probe_subjects
        return genuine, (subjects, Side(probes or probe_subjects, first), Side(probe_subjects, first))
    return genuine, None


def _listed(
    table: ScoreTable, probes: Names | None, templates: Names | None, pairs: TruePairs | None
) -> Bools:
    if not (probes and templates and pairs):
        raise InputError(
            f"Nothing in {table.name} tells genuine trials from impostors: its columns are "
            f"{', '.join(table.columns)}. Name a column of labels with --label, add probe_subject and "
            "reference_subject columns, or list each probe's true template with --true-pairs."
        )
    probe_code, template_code = (
        {name: code for code, name in enumerate(it.values)} for it in (probes, templates)
    )
    if missing := [pair for pair in pairs if pair[0] not in probe_code or pair[1] not in template_code]:
        raise InputError(f"{table.name} has no score for the true pair {' '.join(min(missing))!r}.")
    width = len(templates.values)
    wanted = [probe_code[probe] * width + template_code[template] for probe, template in pairs]
    return np.isin(probes.codes * width + templates.codes, wanted)


def _folds(table: ScoreTable) -> Ints | None:
    return table.names("fold").codes if "fold" in table.columns else None
