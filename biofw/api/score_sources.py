"""The many ways to hand over scores, each turned into named tables."""

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from biofw.components.registry import Registry
from biofw.components.traits import Step
from biofw.data.bulk import is_score
from biofw.data.columns import Columns
from biofw.data.formats import read_any, read_lists
from biofw.data.memory import is_table
from biofw.data.sheets import Sheet, read_sheet
from biofw.data.tables import Table
from biofw.errors import InputError
from biofw.files import short_names
from biofw.trials.score_rows import TruePairs

_IN_MEMORY = "scores"
_LARGEST_UNNAMED_PAIRS = 1 << 20  # so that large score files are not read twice
_SUFFIXES = {".gz", ".csv", ".tsv", ".txt", ".dat"}


def as_paths(source: Any) -> list[Path]:
    """Return the path or paths that `source` is, or nothing if it is anything else."""
    items = source if isinstance(source, list | tuple) else [source]
    return list(map(Path, items)) if all(isinstance(item, str | os.PathLike) for item in items) else []


def read_trials(path: Path, named: Sequence[str], registry: Registry, chosen: Step | None = None) -> Table:
    """Read a file with a row for each trial. `named` are columns that the user says it has."""

    def is_header(names: list[str]) -> bool:
        found = Columns.of(names)
        others = found.labels or found.gallery or found.gallery_subject
        return any(name in names for name in named) or bool(found.scores and others)

    tables = read_any(path, chosen, [is_header], registry, of_scores=True)
    if isinstance(tables, Sheet):
        tables = read_lists(registry.build("headerless", namespace="format"), path, registry, tables)
    return _not_empty(tables[-1])


def trial_tables(scores: Any, labels: Any, read: Callable[[Path], Table]) -> Iterator[tuple[str, Table]]:
    """Yield each system's name and table. Files are read one at a time, to spare memory."""
    if paths := as_paths(scores):
        for name, path in zip(short_names([*map(_without_suffixes, paths)]), paths, strict=True):
            yield name, read(path)
    elif labels is not None:
        for name, values in (scores if isinstance(scores, Mapping) else {_IN_MEMORY: scores}).items():
            yield str(name), _in_memory(str(name), {"label": labels, "score": values})
    elif isinstance(scores, Mapping) and (paths := as_paths(list(scores.values()))):
        for name, path in zip(scores, paths, strict=True):
            yield str(name), read(path)
    elif is_table(scores):
        yield _IN_MEMORY, _in_memory("the table", scores)
    else:
        raise InputError("Scores in memory need their labels=, or else give genuine= and impostor=.")


def split_tables(genuine: Any, impostor: Any, registry: Registry) -> Iterator[tuple[str, Table]]:
    """Yield the same for systems whose genuine and impostor scores are apart."""
    if genuine is None or impostor is None:
        raise InputError("Give both --genuine and --impostor.")
    mated, others = as_paths(genuine), as_paths(impostor)
    if len(mated) != len(others):
        raise InputError("Give one --impostor file for each --genuine file.")
    if not mated:
        halves = _in_memory("genuine", {"score": genuine}), _in_memory("impostor", {"score": impostor})
        yield _IN_MEMORY, _joined(*halves)
    names = short_names([*map(_common_name, mated, others)])
    bare = registry.build("bare_scores", namespace="format")
    for name, mates, path in zip(names, mated, others, strict=True):
        # There may be no impostors, and the results then say what is undefined.
        is_empty = path.is_file() and not path.stat().st_size
        found = [Table(str(path), {"score": np.empty(0)})] if is_empty else read_lists(bare, path, registry)
        yield str(name), _joined(read_lists(bare, mates, registry)[0], found[0])


def _in_memory(name: str, columns: Any) -> Table:
    return _not_empty(Table.from_memory(columns, name))


def _not_empty(table: Table) -> Table:
    if not len(table):
        raise InputError(f"{table.origin} holds no scores.")
    return table


def lists_true_pairs(path: Path) -> bool:
    """Tell whether a file's lines hold two names and no number, as pyeer's list of mates does."""
    if not path.is_file() or path.stat().st_size > _LARGEST_UNNAMED_PAIRS:
        return False
    rows = [row.cells for row in read_sheet(path).without_header().head()]
    return len(rows) > 1 and all(len(cells) == 2 and not any(map(is_score, cells)) for cells in rows)


def read_true_pairs(source: Any) -> TruePairs:
    """Return the (probe, template) pairs in a file of such rows, in a mapping, or in a list."""
    if not isinstance(source, str | os.PathLike):
        pairs = source.items() if isinstance(source, Mapping) else source
        return {(str(probe), str(template)) for probe, template in pairs}
    text = read_sheet(source)
    sheet = text.with_header(_names_pairs) or text.without_header()
    (probes, templates), _ = sheet.cells(2)
    if not probes:
        raise InputError(f"{source} lists no true pairs.")
    return set(zip(probes, templates, strict=True))


def _names_pairs(names: list[str]) -> bool:
    found = Columns.of(names)
    return names == [found.probe, found.gallery]


def _joined(genuine: Table, impostor: Table) -> Table:
    scores = [table.numbers("score") for table in (genuine, impostor)]
    labels = np.repeat([True, False], [len(part) for part in scores])
    columns = {"label": labels, "score": np.concatenate(scores)}
    return Table(f"{genuine.origin} and {impostor.origin}", columns)


def _without_suffixes(path: Path) -> Path:
    while path.suffix.lower() in _SUFFIXES:
        path = path.with_suffix("")
    return path


def _common_name(genuine: Path, impostor: Path) -> Path:
    """exp1_true.txt and exp1_false.txt are the system exp1."""
    words = [re.split(r"[-_. ]", _without_suffixes(path).name) for path in (genuine, impostor)]
    return genuine.parent / ("_".join(word for word in words[0] if word in words[1]) or _IN_MEMORY)
