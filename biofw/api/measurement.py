"""`biofw.measure`, which `biofw metrics` calls."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, repeat
from pathlib import Path
from typing import Any, cast

import numpy as np

from biofw.api.arguments import (
    RETRIEVAL_METRICS,
    as_list,
    column_names,
    command_line,
    metric_lines,
    parse_metrics,
    target_fmrs,
    with_fars,
)
from biofw.api.fusion import CALIBRATION_METRICS, fused_system, parse_fuser, tests_of_calibration
from biofw.api.outcomes import PROTOCOL, outcomes
from biofw.api.result import Result
from biofw.api.score_sources import (
    as_paths,
    is_key,
    lists_true_pairs,
    read_true_pairs,
    split_tables,
    trial_tables,
)
from biofw.api.scored_system import ScoredSystem, with_development
from biofw.arrays import Bools, Floats
from biofw.components.registry import Registry
from biofw.data.columns import Columns, names_distances
from biofw.data.declarations import ColumnNames, Declarations, paired_joins
from biofw.data.formats import ListReader
from biofw.data.matrices import bands
from biofw.data.tables import Table
from biofw.data.text import normalise
from biofw.engine.executors.resources import usable_memory
from biofw.engine.listed_trials import bytes_a_trial, check_trials_fit
from biofw.errors import InputError
from biofw.files import PathLike
from biofw.metrics.plugin_metrics import catalogue_of, ranks_mates
from biofw.metrics.summary import DEFAULT_FMRS, Outcome
from biofw.protocols.retrieval import NO_COLUMN, excluding_column, exclusion_note
from biofw.protocols.roles import SET_WORDS, divide_sets
from biofw.runs.assemble import assemble, development_notes, make_record, reversal_notes
from biofw.runs.document import Parts, ProtocolInfo, SystemResult
from biofw.runs.placement import check_writable
from biofw.runs.true_accepts import add_true_accepts
from biofw.systems.syntax import build_call
from biofw.trials.score_columns import settle_columns
from biofw.trials.score_rows import TruePairs, read_score_rows
from biofw.trials.sided_columns import on_both_sides, row_names, with_quality, without_same_source
from biofw.trials.tally_arrays import trial_keys


@dataclass(frozen=True)
class _Reading:
    """The user's word on how the tables are to be understood."""

    score_columns: Sequence[str]
    label_column: str | None
    true_pairs: TruePairs | None
    distance: bool
    by: str | None
    needs_genuine: bool
    """Impostors alone give only the FMR at a threshold from elsewhere."""
    exclude_same: str | None = None
    ranks_mates: bool = False
    quality: Sequence[str] = ()
    keeps_names: bool = False
    bytes_a_trial: int = 0
    """What a metric of trials will take, if there is one."""

    @property
    def named(self) -> list[str]:
        return [*self.score_columns, *filter(None, [self.label_column])]

    def systems(self, tables: Iterable[tuple[str, Table]]) -> Iterator[ScoredSystem]:
        needs_rows = self.named or self.true_pairs or self.by or self.quality or self.keeps_names
        for name, table in tables:
            if self.bytes_a_trial:
                trials = table.matrix.scores.size if table.matrix else len(table)
                check_trials_fit(trials, table.origin, self.bytes_a_trial, usable_memory())
            table = table.listed() if needs_rows or self.bytes_a_trial else table
            columns = settle_columns(table, self.score_columns, self.label_column, self.by)
            evaluation, development = _sets(table, self.by)
            fixing = (
                replace(self, by=None, quality=())._of(name, development, columns)
                if development
                else repeat(None)
            )
            for system, other in zip(self._of(name, evaluation, columns), fixing, strict=False):
                yield replace(system, development=other)

    def _of(self, name: str, table: Table, columns: Columns) -> Iterator[ScoredSystem]:
        if not columns.of_people and (samples := row_names(table, columns)):
            # Nameless trials are paired by position, so a detector's files are put in one order.
            table = table.select(np.argsort(table.names(samples[0]).codes, kind="stable"))
        rows = read_score_rows(table, columns, self.by, self.true_pairs)
        if self.needs_genuine and not rows.trials.genuine.any():
            raise _no_genuine_trials(table, columns)
        if same := excluding_column(self.exclude_same, on_both_sides(table), self.ranks_mates):
            rows = without_same_source(rows, table, same)
            table.notes.append(exclusion_note(same))
        rows = with_quality(rows, table, self.quality) if self.quality else rows
        names = [*map(table.names, row_names(table, columns))] if self.keeps_names else []
        for column in columns.scores:
            distance, scores = self.distance or names_distances(column), table.numbers(column)
            title = name if len(columns.scores) == 1 else column
            every = (band for *_, band in bands(table.matrix.scores)) if table.matrix else [scores]
            if fails := distance and _only_negative_is_minus_one(every):
                table.notes.append(f"No distance is negative, so each -1 in {column!r} is a failure.")
            alike = partial(_higher_is_alike, distance=distance, minus_one_fails=fails)
            system = ScoredSystem(
                title, Path(table.origin).name, rows, alike(scores), distance, table.notes, names
            )
            yield replace(system, matrix=table.matrix and (table.matrix, alike))


def _only_negative_is_minus_one(parts: Iterable[Floats]) -> bool:
    found = False
    for negative in (part[part < 0] for part in parts):
        if (negative != -1).any():
            return False
        found |= bool(negative.size)
    return found


def _higher_is_alike(numbers: Floats, distance: bool, minus_one_fails: bool) -> Floats:
    numbers = np.where(numbers == -1, np.nan, numbers) if minus_one_fails else numbers
    return -numbers if distance else numbers


def _sets(table: Table, by: str | None) -> tuple[Table, Table | None]:
    """Return the evaluation set's rows, and the development set's if the column `set` has both."""
    sets = {SET_WORDS.get(value.casefold()) for value in table.names("set").values} if "set" in table else ()
    if "development" not in sets or "evaluation" not in sets or normalise(by or "") == "set":
        return table, None
    evaluation, development = divide_sets(table, None, np.ones(len(table), bool))
    table.notes.append("The figures are those of the evaluation set. The development set fixes thresholds.")
    return table.select(np.flatnonzero(evaluation)), table.select(np.flatnonzero(cast(Bools, development)))


def _no_genuine_trials(table: Table, columns: Columns) -> InputError:
    cause = f"{' '.join(columns.labels)!r} marks every trial as an impostor's. Is another column the --label?"
    if columns.probe_subject and columns.gallery_subject:
        cause = (
            f"{columns.probe_subject!r} never equals {columns.gallery_subject!r}. Do both name subjects, "
            "and in the same way? If the columns are others, name them with --columns."
        )
    return InputError(
        f"{table.origin} has no genuine trials. It was read as the columns {', '.join(table.columns)}, "
        f"and {cause} For the FMR of impostors alone, give --threshold."
    )


def measure(
    scores: Any = None,
    *,
    labels: Any = None,
    genuine: Any = None,
    impostor: Any = None,
    true_pairs: Any = None,
    development: Any = None,
    threshold: float | Sequence[float] = (),
    distance: bool = False,
    by: str | None = None,
    exclude_same: str | None = None,
    quality: str | Sequence[str] = (),
    fuse: str | None = None,
    fmr: float | Sequence[float] = DEFAULT_FMRS,
    far: float | Sequence[float] = (),
    metric: Any = (),
    format: str | None = None,
    columns: ColumnNames | None = None,
    pattern: str | None = None,
    join: Any = None,
    join_columns: Any = None,
    plugins: PathLike | Iterable[PathLike] = (),
    score_column: str | Sequence[str] = (),
    label_column: str | None = None,
    out: str | os.PathLike[str] | None = None,
) -> Result:
    """Return the rates, intervals and paired tests of scores from anywhere.

    scores: a file, a list of files, a mapping from system names to files, or a table in memory (a data frame,
        or a mapping of columns). With `labels` it is an array, or a mapping from system names to arrays.
    labels: whether each of those scores is genuine.
    genuine, impostor: each an array, a file or a list of files, for scores that are kept apart.
    true_pairs: each probe's true templates, as a file, a mapping or pairs.
    development: each system's development trials, as files or a table, on which thresholds are fixed.
    threshold: further thresholds to give rates at, in the scores' own units.
    distance: whether lower scores mean more alike.
    join: one or several tables whose columns are added: a key of the trials, or one of samples or subjects.
    fuse: a fuser, such as `"logistic"`, that makes one more system of the others, or calibrates a single one.
    exclude_same, quality: as in `evaluate`, for what the table gives as `probe_NAME` and `gallery_NAME`.
    by, fmr, far, metric, format, columns, pattern, join_columns, plugins, out: as in `evaluate`.
    score_column, label_column: the columns to use, where their names do not tell.
    """
    if isinstance(scores, Iterator):  # such as Path.glob
        scores = list(scores)
    paths = as_paths(scores)
    if true_pairs is None and not (format or join) and len(paths) > 1 and lists_true_pairs(paths[-1]):
        *scores, true_pairs = paths
    fmrs = with_fars(fmr, fars := target_fmrs(far, "--far"))
    thresholds = list(dict.fromkeys(map(float, np.ravel(as_list(threshold)))))
    if scores is None and genuine is None and impostor is None:
        raise InputError("Name a score file, or give --genuine and --impostor.")
    if not np.isfinite(thresholds).all():
        raise InputError("--threshold must be a finite number.")
    if out is not None:
        check_writable(Path(out))
    joins = paired_joins(join, join_columns)
    key = [(true_pairs, None)] if is_key(true_pairs) else []
    reading = _Reading(
        [*map(normalise, as_list(score_column))],
        None if label_column is None else normalise(label_column),
        None if true_pairs is None or key else read_true_pairs(true_pairs),
        distance,
        by,
        needs_genuine=not thresholds and development is None,
    )
    registry, lines = Registry.load(as_list(plugins)), metric_lines(metric)
    metrics, chosen = parse_metrics(lines, registry), format and build_call(format, registry, "format")
    if exclude_same and normalise(exclude_same) != NO_COLUMN and not ranks_mates(metrics):
        metrics |= parse_metrics(RETRIEVAL_METRICS, registry)
    fuser, quality = None if fuse is None else parse_fuser(fuse, registry), column_names(quality)
    reading = replace(reading, exclude_same=exclude_same, ranks_mates=ranks_mates(metrics))
    reading = replace(reading, quality=quality, keeps_names=fuser is not None)
    reading = replace(reading, bytes_a_trial=bytes_a_trial(metrics))
    declared = Declarations(columns, pattern, [*key, *joins])
    reader = ListReader(registry, "scores", declared, chosen or None, reading.named)
    tables = chain(
        () if scores is None else trial_tables(scores, labels, reader),
        () if genuine is None and impostor is None else split_tables(genuine, impostor, reader),
    )
    fixing = None
    if development is not None:
        fixing = replace(reading, by=None, quality=()).systems(trial_tables(development, None, reader))
    systems: Iterable[ScoredSystem] = with_development(reading.systems(tables), fixing)
    if fuse is not None and fuser is not None:
        systems = [*(given := list(systems)), fused_system(fuse, fuser, given)]
        metrics |= parse_metrics(
            [it for it in CALIBRATION_METRICS if it not in metrics and not given[1:]], registry
        )
    entries = outcomes(systems, fmrs, thresholds, metrics)
    sources = {"genuine": genuine, "impostor": impostor, "true_pairs": true_pairs, "dev": development}
    files = {key: as_paths(given) for key, given in {"": scores, **sources}.items() if given is not None}
    options = {"score": reading.score_columns, "label": reading.label_column, "by": by, "fmr": fmrs}
    options |= {"far": fars}
    others = {"metric": lines, "format": format, "plugin": plugins, "threshold": thresholds}
    others |= {"columns": columns, "pattern": pattern, "join": join, "join_columns": join_columns}
    others |= {"exclude_same": exclude_same, "quality": quality, "fuse": fuse}
    on_disk, first = all(files.values()), files.pop("", [])
    command = command_line("metrics", first, **files, **options, **others, distance=bool(distance))
    used = [registry.entries["metric"][one.name] for one in metrics.values()]
    used += [] if fuser is None else [registry.components[fuser.name]]
    record = make_record(command if on_disk else [], 0, used)
    parts = Parts(protocols=[_protocol(entries)], sweeps=[], robustness=[], skipped=[])
    result = Result(assemble(entries, parts, record, fmrs, catalogue_of(metrics), by, thresholds))
    add_true_accepts(result.document, fars)
    if fuser is not None and len(entries) == 2 and not entries[1].ranks_only:
        result.document["comparisons"] = tests_of_calibration(result.comparisons, metrics)
    for system in result.document["systems"]:
        system["notes"][:0] = _direction_notes(system, distance)
    if out is not None:
        result.save(out)
    return result


def _protocol(entries: Sequence[Outcome]) -> ProtocolInfo:
    return ProtocolInfo(
        name=PROTOCOL,
        description="Scores that were computed elsewhere.",
        synthetic=False,
        unit="one listed score",
        fingerprints={},
        notes=_pairing_notes(entries) if len(entries) > 1 else [],
    )


def _pairing_notes(entries: Sequence[Outcome]) -> list[str]:
    groups: dict[str, list[Outcome]] = {}
    for entry, key in zip(entries, trial_keys([entry.tally for entry in entries]), strict=True):
        groups.setdefault(key, []).append(entry)
    notes = [note for group in groups.values() for note in development_notes(group)]
    if len(groups) > 1:
        lists = "; ".join(", ".join(entry.info["name"] for entry in group) for group in groups.values())
        notes.append(f"A paired test needs the same trials, and these hold different ones: {lists}.")
    if any(len(group) > 1 and group[0].tally.index.anonymous for group in groups.values()):
        notes.append("The trials have no names, so the paired tests take them to be in the same order.")
    return notes


def _direction_notes(system: SystemResult, asked_for_distance: bool) -> list[str]:
    distance = system["direction"] == "distance"
    notes = []
    if distance and not asked_for_distance:
        notes.append("The scores are taken as distances, as their column's name says.")
    advice = "If they are distances, add --distance. If not, the labels may be swapped."
    if distance:
        advice = "If higher means more alike, leave out --distance, and call the column 'score'."
    return notes + reversal_notes(system, advice)
