"""Hands a run's kept scores, as tables with the known columns, to each list format that writes scores."""

from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np

from biofw.arrays import stretches
from biofw.components.registry import Registry
from biofw.data.tables import Table
from biofw.data.text import Names, normalise
from biofw.errors import InputError
from biofw.files import numbered, slug, whole_file
from biofw.runs.document import Run
from biofw.trials.tally import Tally, Trials

_ROWS_AT_ONCE = 1_000_000


def export_scores(run: Run, folder: Path) -> list[Path]:
    """Write a file for each system whose scores were kept, and each such format. Higher is more alike."""
    written, writers = [], [one for one in Registry.of_packages().build_all("format") if one.traits.writes]
    for number, (entry, system) in enumerate(zip(run.entries, run.document["systems"], strict=True), 1):
        stem = f"scores-{number}-{slug(system['protocol'])}-{slug(system['name'])}"
        by = normalise(system["groups"]["column"]) if "groups" in system else None
        for writer, scores in product(writers, filter(None, [entry.scores])):
            path = folder / (stem + "-ranks-only" * bool(entry.ranks_only) + writer.traits.writes)
            try:
                with whole_file(path) as file:  # one that was cut short would still give figures
                    writer.component.write_list(_tables(entry.tally, scores, by), file)
            except OSError as error:
                raise InputError(f"Cannot write {path}: {error.strerror or error}.") from None
            written.append(path)
    return written


def _tables(tally: Tally, scores: Trials, by: str | None) -> Iterator[Table]:
    index, pairs, sides = tally.index, tally.pairs, {}
    for side, names, subject, group in (
        ("probe", index.probes, index.probe_subject, index.probe_group),
        ("gallery", index.templates, index.template_subject, index.template_group),
    ):
        # A sample that is used in several folds is a separate probe or template in each.
        sides[side] = {side: Names.of(numbered(names, "{} (repeat {})"))}
        sides[side][f"{side}_subject"] = Names([*index.subjects], subject)
        if index.subject_person is not None:
            sides[side][f"{side}_person"] = Names.of([*map(str, index.person(subject).tolist())])
        if by is not None and index.group_rule in ("probe", "within"):
            # Left empty, the gallery's column tells a reader that the probes' values are not their subjects'.
            known = side == "probe" or index.group_rule == "within"
            sides[side][f"{side}_{by}"] = Names([*index.groups] if known else [""], group)
    for rows in stretches(len(scores.score), _ROWS_AT_ONCE):
        some = (pairs.trials if pairs else scores).select(rows)
        listed = (sides["probe"], some.probe), (sides["gallery"], some.template)
        columns = {name: Names(it.values, it.codes[at]) for side, at in listed for name, it in side.items()}
        folds = {"fold": pairs.fold[rows] + 1} if pairs else {}
        yield Table("scores", {**columns, **folds, "score": some.score.astype(np.float64)})
