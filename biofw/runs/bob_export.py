"""Writes a run's kept scores in the CSV layout of bob.bio."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from biofw.data.text import normalise
from biofw.errors import InputError
from biofw.files import whole_file
from biofw.runs.file_names import numbered, slug
from biofw.runs.run import Run
from biofw.trials.tally import Tally, Trials

if TYPE_CHECKING:
    import polars as pl

_REPEAT = "{} (repeat {})"

# What a spreadsheet takes for a formula, and bob's data frames for a missing value.
_MISREAD = re.compile(r"['=+\-@#\s]|(na|n/a|nan|null|none|<na>)$", re.IGNORECASE)
_ROWS_AT_ONCE = 1_000_000


def export_bob(run: Run, folder: Path) -> list[Path]:
    """Write a file for each system whose scores were kept. Higher is more alike, as bob expects."""
    written = []
    for number, (entry, system) in enumerate(zip(run.entries, run.document["systems"], strict=True), 1):
        if entry.scores is None:
            continue
        warning = "-ranks-only" if entry.ranks_only else ""
        path = folder / f"scores-{number}-{slug(system['protocol'])}-{slug(system['name'])}{warning}.csv"
        by = system["groups"]["column"] if "groups" in system else None
        try:
            with whole_file(path) as file:  # one that was cut short would still give figures
                for part, frame in enumerate(_frames(entry.tally, entry.scores, by)):
                    frame.write_csv(file, include_header=part == 0)
        except OSError as error:
            raise InputError(f"Cannot write {path}: {error.strerror or error}.") from None
        written.append(path)
    return written


def _frames(tally: Tally, scores: Trials, by: str | None) -> Iterator["pl.DataFrame"]:
    import polars as pl

    index, pairs = tally.index, tally.pairs
    subjects = pl.Series(_as_text(index.subjects))
    # A sample that is used in several folds is a separate probe or template in each.
    probes = pl.DataFrame(
        {
            "probe_template_id": _as_text(numbered(index.probes, _REPEAT)),
            "probe_subject_id": subjects[index.probe_subject],
        }
    )
    templates = pl.DataFrame(
        {
            "bio_ref_template_id": _as_text(numbered(index.templates, _REPEAT)),
            "bio_ref_subject_id": subjects[index.template_subject],
        }
    )
    if by is not None and index.group_rule in ("probe", "within"):
        groups, name = pl.Series(_as_text(index.groups)), normalise(by)
        if f"probe_{name}" not in probes:
            probes = probes.with_columns(groups[index.probe_group].alias(f"probe_{name}"))
        if f"bio_ref_{name}" not in templates:
            # Left empty, it tells a reader that the probes' values are not their subjects'.
            known = groups[index.template_group] if index.group_rule == "within" else pl.lit(None, pl.String)
            templates = templates.with_columns(known.alias(f"bio_ref_{name}"))
    trials = scores if pairs is None else pairs.trials
    for start in range(0, len(trials.score), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        frame = probes[trials.probe[rows]].hstack(templates[trials.template[rows]])
        if pairs is not None:
            frame = frame.with_columns(fold=pairs.fold[rows] + 1)
        yield frame.with_columns(score=trials.score[rows].astype(np.float64))


def _as_text(names: Sequence[str]) -> list[str]:
    """With an apostrophe before each name that would be misread. A plain number needs none."""
    printable = (name.encode(errors="backslashreplace").decode() for name in names)
    return [
        f"'{name}" if _MISREAD.match(name) and not re.fullmatch(r"[-+][\d.]+", name) else name
        for name in printable
    ]
