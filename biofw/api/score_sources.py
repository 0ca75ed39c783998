"""The many ways to hand over scores, each turned into named tables."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from biofw.data.columns import Columns, class_of, is_score
from biofw.data.formats import Holds, ListReader
from biofw.data.memory import is_table
from biofw.data.sheets import read_sheet
from biofw.data.tables import Table
from biofw.data.unpacking import without_packing
from biofw.errors import InputError
from biofw.files import short_names
from biofw.trials.score_rows import TruePairs

_IN_MEMORY = "scores"
_LARGEST_UNNAMED_PAIRS = 1 << 20  # so that large score files are not read twice
_SUFFIX = re.compile(r"(\.(csv|tsv|txt|dat|np[yz]|mat|parquet|xlsx))+$", re.IGNORECASE)


def as_paths(source: Any) -> list[Path]:
    """Return the path or paths that `source` is, or nothing if it is anything else."""
    items = source if isinstance(source, list | tuple) else [source]
    return list(map(Path, items)) if all(isinstance(item, str | os.PathLike) for item in items) else []


def trial_tables(scores: Any, labels: Any, reader: ListReader) -> Iterator[tuple[str, Table]]:
    """Yield each system's name and table. Files are read one at a time, to spare memory."""
    systems: Iterable[tuple[object, Any]]
    if paths := as_paths(scores):
        systems = zip(short_names([*map(_without_suffixes, paths)]), paths, strict=True)
    elif labels is not None:
        named = scores if isinstance(scores, Mapping) else {_IN_MEMORY: scores}
        systems = [(name, {"label": labels, "score": values}) for name, values in named.items()]
    elif isinstance(scores, Mapping) and as_paths(list(scores.values())):
        systems = scores.items()
    elif is_table(scores):
        systems = [(_IN_MEMORY, scores)]
    else:
        raise InputError("Scores in memory need their labels=, or else give genuine= and impostor=.")
    for name, source in systems:
        yield str(name), _not_empty(reader.read(source, "the table" if source is scores else str(name))[-1])


def split_tables(genuine: Any, impostor: Any, reader: ListReader) -> Iterator[tuple[str, Table]]:
    """Yield the same for systems whose genuine and impostor scores are apart."""
    if genuine is None or impostor is None:
        raise InputError("Give both --genuine and --impostor.")
    mated, others = as_paths(genuine), as_paths(impostor)
    if len(mated) != len(others):
        raise InputError("Give one --impostor file for each --genuine file.")

    def read(holds: Holds, source: Any) -> Table:
        # There may be no impostors, and the results then say what is undefined.
        if (
            holds == "impostor"
            and isinstance(source, Path)
            and source.is_file()
            and not source.stat().st_size
        ):
            return Table(str(source), {"score": np.empty(0)})
        table = _not_empty(replace(reader, holds=holds).read(source, holds)[-1])
        if len(table.parts.scores) != 1:
            raise reader.in_doubt(table, "must hold one list of scores")
        return table

    names = short_names([*map(_common_name, mated, others)]) or [_IN_MEMORY]
    sources: Any = [*zip(mated, others, strict=True)] or [({"score": genuine}, {"score": impostor})]
    for name, (mates, rest) in zip(names, sources, strict=True):
        yield name, _joined(read("genuine", mates), read("impostor", rest))


def _not_empty(table: Table) -> Table:
    if not len(table):
        raise InputError(f"{table.origin} holds no scores.")
    return table


def lists_true_pairs(path: Path) -> bool:
    """Tell whether a file's lines hold two names and no number, as pyeer's list of mates does."""
    if not path.is_file() or path.stat().st_size > _LARGEST_UNNAMED_PAIRS:
        return False
    with suppress(InputError):  # scores need not be text
        rows = [row.cells for row in read_sheet(path).without_header().head()]
        return len(rows) > 1 and all(len(cells) == 2 and not any(map(is_score, cells)) for cells in rows)
    return False


def is_key(source: Any) -> bool:
    """Tell whether what was given for the true pairs is a file that lists every trial, with its label."""
    rows = read_sheet(source).without_header().head() if isinstance(source, str | os.PathLike) else []
    return bool(rows) and len(rows[-1].cells) > 2 and any(map(class_of, rows[-1].cells))


def read_true_pairs(source: Any) -> TruePairs:
    """Return the (probe, template) pairs in a file of such rows, in a mapping, or in a list."""
    if not isinstance(source, str | os.PathLike):
        pairs = source.items() if isinstance(source, Mapping) else source
        return TruePairs({(str(probe), str(template)) for probe, template in pairs})
    text = read_sheet(source)
    sheet = text.with_header(_names_pairs) or text.without_header()
    (probes, templates), _ = sheet.cells(2)
    if not probes:
        raise InputError(f"{source} lists no true pairs.")
    return TruePairs(set(zip(probes, templates, strict=True)), in_order_of_scores=not sheet.header)


def _names_pairs(names: list[str]) -> bool:
    found = Columns.of(names)
    return names == [found.probe, found.gallery]


def _joined(genuine: Table, impostor: Table) -> Table:
    scores = [table.numbers(table.parts.scores[0]) for table in (genuine, impostor)]
    labels = np.repeat([True, False], [len(part) for part in scores])
    columns = {"label": labels, "score": np.concatenate(scores)}
    return Table(f"{genuine.origin} and {impostor.origin}", columns, notes=[*genuine.notes, *impostor.notes])


def _without_suffixes(path: Path) -> Path:
    return path.parent / (_SUFFIX.sub("", without_packing(path.name)) or path.name)


def _common_name(genuine: Path, impostor: Path) -> Path:
    """exp1_true.txt and exp1_false.txt are the system exp1."""
    words = [re.split(r"[-_. ]", _without_suffixes(path).name) for path in (genuine, impostor)]
    return genuine.parent / ("_".join(word for word in words[0] if word in words[1]) or _IN_MEMORY)
