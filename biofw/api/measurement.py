"""`biofw.measure`, which `biofw metrics` calls."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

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
from biofw.api.score_reading import ScoreReading
from biofw.api.score_sources import (
    as_paths,
    is_key,
    lists_true_pairs,
    read_true_pairs,
    split_tables,
    trial_tables,
)
from biofw.api.scored_system import ScoredSystem, with_development
from biofw.components.registry import Registry
from biofw.data.declarations import ColumnNames, Declarations, paired_joins
from biofw.data.formats import ListReader
from biofw.data.text import normalise
from biofw.engine.listed_trials import bytes_a_trial
from biofw.errors import InputError
from biofw.files import PathLike
from biofw.metrics.plugin_metrics import catalogue_of, ranks_mates
from biofw.metrics.summary import DEFAULT_FMRS, Outcome
from biofw.protocols.retrieval import NO_COLUMN
from biofw.runs.assemble import assemble, development_notes, make_record, reversal_notes
from biofw.runs.document import Parts, ProtocolInfo, SystemResult
from biofw.runs.placement import check_writable
from biofw.runs.true_accepts import add_true_accepts
from biofw.systems.syntax import build_call
from biofw.trials.tally_arrays import trial_keys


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
    reading = ScoreReading(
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
