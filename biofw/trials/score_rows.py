"""Turns the rows of a table of scores into a trial set, in the groups that `--by` asks for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress, count
from typing import NamedTuple

import numpy as np
import xxhash

from biofw.arrays import Bools, Floats, Ints
from biofw.data.columns import SIDES, Columns, class_of, is_species, subject_columns
from biofw.data.readings import FILE_NAME, as_option, several_readings
from biofw.data.sheets import with_decimal_points
from biofw.data.tables import Table
from biofw.data.text import Names, combined, normalise, shared_codes, used_codes
from biofw.errors import InputError, counted, some, unknown
from biofw.trials.classes import Subjects, attack_species, genuine_by_subjects, is_attack, labelled_genuine
from biofw.trials.groups import group_values, subject_values
from biofw.trials.participants import (
    Participants,
    in_groups,
    linked_subjects,
    make_index,
    self_comparisons,
    why_no_ranks,
)
from biofw.trials.people import claimed_subjects, with_people
from biofw.trials.tally import Quality, Tally, TrialIndex, Trials
from biofw.trials.tally_arrays import listing_of
from biofw.trials.trial_set import AttackTrials, TrialSet, anonymous_index

_SYSTEM_COLUMNS = frozenset({"system", "algorithm", "method", "matcher", "model_name"})
_TRUE_PAIRS = "--true-pairs"
_BONA_FIDE = "(bona fide)"
PROBE_PREFIX = "probe_"
TEMPLATE_PREFIXES = ("bio_ref_", "gallery_", "reference_")


class TruePairs(NamedTuple):
    """The genuine trials of a file that has no labels."""

    pairs: set[tuple[str, str]]
    """Each probe, with a true template."""
    in_order_of_scores: bool = False
    """They come without a header, so their two names are in the order of a score file's that has none."""


@dataclass(frozen=True)
class ScoreRows:
    """What a table of scores says but for its scores, which may stand in several columns."""

    trials: TrialSet
    rows: Ints | slice
    """The rows of those trials."""
    attacks: AttackTrials | None = None
    attack_rows: Ints | None = None
    quality: Quality | None = None

    def tally(self, scores: Floats, pinned: Sequence[float] = (), lists_trials: bool = False) -> Tally:
        """Fold a score for each row into a tally, which gets its `scored` trials if `lists_trials`."""
        attacks = self.attacks.scored(scores[self.attack_rows]) if self.attacks else None
        trials, scores = self.trials, scores[self.rows]
        tally = replace(trials.tally(scores, pinned), attacks=attacks, quality=self.quality)
        listed = Trials(trials.probe, trials.template, scores)
        return tally.with_scored(listed, trials.genuine) if lists_trials else tally

    def open_searches(self, scores: Floats, most: int) -> Trials | None:
        """Return every trial, if they are so few and some probe has no mate. Smaller galleries need them."""
        trials = self.trials
        if not trials.ranks or len(trials.probe) > most:
            return None
        is_open = len(np.unique(trials.probe[trials.genuine])) < len(trials.index.probes)
        return Trials(trials.probe, trials.template, scores[self.rows]) if is_open else None


def read_score_rows(
    table: Table, columns: Columns, by: str | None, true_pairs: TruePairs | None
) -> ScoreRows:
    """Work out the trials of a table of scores: their classes, who takes part, and their groups."""
    for column in _SYSTEM_COLUMNS.intersection(table.columns):
        if len(names := table.names(column).values) > 1:
            raise InputError(
                f"{table.origin} holds the scores of several systems ({some(names)}) in the column "
                f"{column!r}. Give each system a file of its own."
            )
    label = next(iter(columns.labels), None)
    if label and _marks_only_attacks(table, label):
        columns, label = replace(columns, attack=columns.attack or label), None
    if (species := attack_species(table, columns, label)) is None:
        return _bona_fide(table, columns, label, by, true_pairs)
    attacked, rows = np.flatnonzero(is_attack(species)), np.flatnonzero(~is_attack(species))
    if not len(rows):
        raise InputError(f"Every row of {table.origin} is an attack, so no threshold can be found for them.")
    bona_fide = table.select(rows)
    has_gallery = columns.gallery or (columns.gallery_subject and columns.probe_subject)
    if not has_gallery and (label is None or labelled_genuine(bona_fide, label).all()):
        return _detections(table, columns, by, species)
    found = _bona_fide(bona_fide, columns, label, by, true_pairs)
    table.notes[:] = bona_fide.notes
    claimed = columns.gallery_subject or columns.gallery or columns.probe_subject
    trials, subject = found.trials, None
    if claimed is not None:
        trials, subject = claimed_subjects(trials, table.names(claimed)[attacked], claimed == columns.gallery)
    attacks = AttackTrials(species[attacked], subject)
    return ScoreRows(trials, rows[found.rows], attacks, attacked)


def _marks_only_attacks(table: Table, label: str) -> bool:
    """Labels such as `bonafide` and `spoof` say which rows are attacks, and nothing of who is who."""
    kinds = {class_of(value) or is_species(value) for value in table.names(label).values}
    return kinds == {"attack", False}


def _detections(table: Table, columns: Columns, by: str | None, species: Names) -> ScoreRows:
    """A detector's samples, as trials in which the bona fide ones are genuine."""
    attacked = np.flatnonzero(is_attack(species))
    subject = (
        columns.probe_subject or columns.gallery_subject or next(iter(subject_columns(table.columns)), None)
    )
    labelled = replace(table, columns={**table.columns, _BONA_FIDE: ~is_attack(species)})
    parts = replace(columns, probe=None, probe_subject=subject, gallery_subject=None)
    trials = replace(_bona_fide(labelled, parts, _BONA_FIDE, by, None).trials, fold=None, notes=[])
    owners = None if subject is None else trials.index.probe_subject[trials.probe[attacked]]
    return ScoreRows(trials, slice(None), AttackTrials(species[attacked], owners, detector=True), attacked)


def _bona_fide(
    table: Table, columns: Columns, label: str | None, by: str | None, true_pairs: TruePairs | None
) -> ScoreRows:
    genuine, people = _identify(table, columns, label, true_pairs)
    if people is None:
        groups = None if by is None else _read(table, [_column(table, columns, by)])
        index, probe, template = anonymous_index(genuine, groups)
        # Only its row identifies a trial, so the index is tagged: lists in other orders are other trials.
        tag = xxhash.xxh3_64_hexdigest(np.packbits(genuine).tobytes())
        tagged = replace(index, templates=[tag] * len(index.templates))
        files = [name for name in table.columns if all(map(FILE_NAME.fullmatch, table.head(name, 100)))]
        option = as_option(table, dict(zip(files, SIDES, strict=False)))
        notes = [f"If the files are the trials' two samples, add --columns {option}."] * (len(files) == 2)
        return ScoreRows(TrialSet(tagged, probe, template, genuine, _folds(table), notes=notes), slice(None))
    index, probe, template = make_index(*people)
    two_sided = (columns.probe_subject and columns.gallery_subject) or (columns.probe and columns.gallery)
    known = {"probes": columns.probe, "templates": two_sided}
    named = replace(index, unnamed=[side for side, column in known.items() if not column]), probe, template
    reason = why_no_ranks(*named) if columns.probe else "the file does not name its probes"
    reason = None if table.matrix else reason  # these rows are only its outline
    if by is not None:
        named = group_trials(table, columns, by, *named)
        if len(named[0].probes) > len(index.probes):
            reason = reason or f"{by} differs among the trials of one probe"
    trials = TrialSet(*named, genuine, ranks=True)
    if not reason and table.assumed:
        _refuse_unknown_sides(table, trials)
    if reason:
        trials = TrialSet(*named, genuine, _folds(table), notes=[f"There are no ranks: {reason}."])
    rows: Ints | slice = slice(None)
    if columns.probe and columns.gallery:
        own = self_comparisons(*people[1:], genuine, lambda: table.numbers(columns.scores[0]))
        if len(own):
            rows = np.delete(np.arange(len(table)), own)
            note = f"Left out: {counted(len(own), 'comparison')} of a sample with itself."
            trials = replace(trials.select(rows), notes=[note, *trials.notes])
    trials = with_people(trials, table, columns, rows)
    return ScoreRows(replace(trials, listing=listing_of(probe[rows], template[rows])), rows)


def _identify(
    table: Table, columns: Columns, label: str | None, true_pairs: TruePairs | None
) -> tuple[Bools, tuple[Sequence[str], Participants, Participants] | None]:
    """Mark the genuine trials, and return the subjects, probes and templates, if the table names any."""
    probes, templates, probe_subjects, gallery_subjects = (
        None if column is None else table.names(column, may_be_empty=False)
        for column in (columns.probe, columns.gallery, columns.probe_subject, columns.gallery_subject)
    )
    if probe_subjects and gallery_subjects:
        names, (gallery, probe) = shared_codes(gallery_subjects, probe_subjects)
        subjects = Subjects(names, gallery, probe)
        genuine = genuine_by_subjects(
            table, subjects, label, apart=lambda: np.isin(probe, used_codes(gallery))
        )
        models = templates or gallery_subjects
        sides = Participants(probes or probe_subjects, probe), Participants(models, gallery)
        if true_pairs:
            listed = {_TRUE_PAIRS: _listed(table, sides[0].names, sides[1].names, true_pairs)}
            genuine_by_subjects(replace(table, columns=listed), subjects, _TRUE_PAIRS)
        return genuine, (names, *sides)
    if label and not (true_pairs and probes and templates):
        genuine = labelled_genuine(table, label)
    else:
        genuine = _listed(table, probes, templates, true_pairs)
    if probes and templates:
        linked = linked_subjects(probes, templates, genuine)
        if (lone := len(linked.names) - len(np.unique(linked.probe[genuine]))) > len(linked.names) / 2:
            table.notes.append(
                f"The subjects are inferred from the labels, and {lone:,} of them have no genuine trial. If "
                "those are fewer people, the intervals are too narrow: name them with --pattern or --join."
            )
        sides = Participants(probes, linked.probe), Participants(templates, linked.gallery)
        return genuine, (linked.names, *sides)
    if named := probe_subjects or gallery_subjects:  # each trial counts towards the one subject that it names
        sides = Participants(probes or named, named.codes), Participants(named, named.codes)
        return genuine, (named.values, *sides)
    return genuine, None


def _listed(table: Table, probes: Names | None, templates: Names | None, true: TruePairs | None) -> Bools:
    if not (probes and templates and true):
        raise InputError(
            f"Nothing in {table.origin} tells genuine trials from impostors: its columns are "
            f"{', '.join(table.columns)}. Name the labels with --columns or --label, read the subjects from "
            "the names with --pattern, add a key with --join, or list the mates with --true-pairs."
        )
    is_swapped = true.in_order_of_scores and not table.headed and [*table.columns] == [*SIDES, "score"]
    pairs = {(second, first) for first, second in true.pairs} if is_swapped else true.pairs
    probe_code, template_code = (dict(zip(it.values, count())) for it in (probes, templates))
    known = sorted(pair for pair in pairs if pair[0] in probe_code and pair[1] in template_code)
    wanted = [probe_code[probe] * len(template_code) + template_code[template] for probe, template in known]
    genuine = np.isin(trials := combined(probes.codes, templates.codes, len(template_code)), wanted)
    if missing := pairs.difference(compress(known, np.isin(wanted, trials[genuine]))):
        raise InputError(f"{table.origin} has no score for the true pair {' '.join(min(missing))!r}.")
    return genuine


def _refuse_unknown_sides(table: Table, trials: TrialSet) -> None:
    """Ranks need to know the probes' side. It is assumed only if that alone has one mate for each name."""
    sides = (trials.probe, trials.index.probes), (trials.template, trials.index.templates)
    mates = [np.bincount(side[trials.genuine], minlength=len(names)) for side, names in sides]
    if table.assumed.issuperset(SIDES) and not ((mates[0] == 1).all() and (mates[1] != 1).any()):
        options = ["--columns gallery,probe,score", "--columns probe,gallery,score"]
        raise several_readings(table, "does not say which of its two names is the probe's", options)


def _folds(table: Table) -> Ints | None:
    return table.names("fold", may_be_empty=False).codes if "fold" in table else None


def group_trials(
    table: Table, found: Columns, by: str, index: TrialIndex, probe: Ints, template: Ints
) -> tuple[TrialIndex, Ints, Ints]:
    """Return the index with its groups, and each trial's probe and template in it."""
    sides = index.probe_subject[probe], index.template_subject[template]
    owned = zip((found.probe_subject, found.gallery_subject), sides, strict=True)
    named = [(column, side) for column, side in owned if column]
    claimed = normalise(by) in ("subject", found.gallery_subject)
    two_sided = "templates" not in index.unnamed
    if claimed and two_sided and len(named) != 1:  # one column alone has better names than the index
        return index.with_subject_groups(index.subjects, "claimed"), probe, template
    column = _column(table, found, by)
    if two_sided and (claimed or column != found.probe_subject):
        for reading in [named] if claimed else _readings(table, column, *sides):
            columns, owners = zip(*reading, strict=True)
            groups = _read(table, [*columns])
            if values := subject_values(len(index.subjects), np.concatenate(owners), groups):
                return index.with_subject_groups(values, "claimed" if claimed else "within"), probe, template
    return in_groups(index, probe, template, _read(table, [column]))


def _column(table: Table, found: Columns, by: str) -> str:
    name = normalise(by)
    subjects = [found.gallery_subject, found.probe_subject] if name == "subject" else []
    for column in (*subjects, name, *(prefix + name for prefix in (PROBE_PREFIX, *TEMPLATE_PREFIXES))):
        if column and column in table.columns:
            return column
    raise unknown(f"column of {table.origin}", by, table.columns)


def _readings(table: Table, column: str, probe: Ints, template: Ints) -> list[list[tuple[str, Ints]]]:
    """Each way that a column could describe subjects: the columns to read, and whose value each row has."""
    prefixes = {PROBE_PREFIX: probe} | dict.fromkeys(TEMPLATE_PREFIXES, template)
    name = next((column.removeprefix(it) for it in prefixes if column.startswith(it)), column)
    sided = [(prefix + name, side) for prefix, side in prefixes.items() if prefix + name in table.columns]
    if name != column:
        return [sided]
    of_probes, of_templates = (column, probe), (column, template)
    return [[of_probes, *sided]] if sided else [[of_probes, of_templates], [of_probes], [of_templates]]


def _read(table: Table, columns: list[str]) -> Names:
    """The groups of the cells of some columns, one column after another."""
    cells: list[str] = []
    codes = []
    for column in columns:
        names = table.names(column)
        codes.append(names.codes + len(cells))
        cells += with_decimal_points(names.values, table.sheet.delimiter if table.sheet else "")
    groups = group_values(cells)
    return Names(groups.values, groups.codes[np.concatenate(codes)])
