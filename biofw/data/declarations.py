"""What a user says of a list: its columns, a pattern for its names, and tables to join to it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from biofw.data.columns import SIDES, sample_column, subject_columns
from biofw.data.paths import slashed
from biofw.data.patterns import Pattern
from biofw.data.tables import Table
from biofw.data.text import normalise
from biofw.errors import InputError, unknown

ColumnNames = str | Sequence[str] | Mapping[str, str]
"""`"label,gallery,probe"` or `"file_x=gallery,Decision=label"`, or the same as a list or a mapping."""


@dataclass(frozen=True)
class Declarations:
    """How one list is to be read."""

    columns: ColumnNames | None = None
    pattern: str | None = None
    joins: Sequence[tuple[Any, ColumnNames | None]] = ()
    """Each file or table to join, with its own columns."""

    @cached_property
    def _words(self) -> list[tuple[str, ...]]:
        given = self.columns or ()
        if isinstance(given, Mapping):
            given = [f"{normalise(str(old))}={new}" for old, new in given.items()]
        texts = given.split(",") if isinstance(given, str) else given
        words = [tuple(map(normalise, text.split("="))) for text in texts]
        if len({len(word) for word in words}) > 1 or any(len(word) > 2 for word in words):
            raise InputError("--columns either names every column in order, or renames some, as in old=new.")
        if twice := [
            name for name, count in Counter(word[-1] for word in words).items() if name and count > 1
        ]:
            raise InputError(f"--columns calls two columns {twice[0]!r}.")
        return words

    @property
    def text(self) -> str | None:
        """The columns as `--columns` takes them."""
        return ",".join("=".join(name or "_" for name in word) for word in self._words) or None

    @property
    def in_order(self) -> list[str]:
        """The name of each column, or "" for one to skip, if they are named by their places."""
        return [word[0] for word in self._words if len(word) == 1]

    @property
    def renamed(self) -> dict[str, str]:
        """The new name of each of a header's columns that gets one, or "" for one to skip."""
        return {word[0]: word[1] for word in self._words if len(word) == 2}

    def name_columns(self, table: Table) -> Table:
        """Return a table with its columns called as the user says."""
        own, names = [*table.columns, *table.arrays], self.renamed
        if self.in_order and own != [name for name in self.in_order if name]:
            if len(own) != len(self.in_order):
                raise InputError(f"--columns must name all {len(own)} of {table.origin}: {', '.join(own)}.")
            names = dict(zip(own, self.in_order, strict=True))
        for name in names.keys() - set(own):
            raise InputError(f"{table.origin}: {unknown('column', name, own)}")
        declared = {word[-1] for word in self._words} - {""}
        return replace(table.renamed(names), declared=declared, assumed=table.assumed - declared)

    def read_pattern(self, table: Table, of_trials: bool) -> None:
        """Add the columns that the pattern reads from the samples' names, where no subjects are given."""
        if self.pattern is None:
            return
        pattern, parts = Pattern.parse(self.pattern), table.parts.by_part if of_trials else {}
        stated = {part for part, name in parts.items() if name not in table.assumed}
        named = {f"{it}_": parts[it] for it in SIDES if it in parts and f"{it}_subject" not in stated}
        if parts.keys().isdisjoint(SIDES) and not subject_columns(table.columns):
            if (column := sample_column(table.columns)) is None:
                raise InputError(
                    f"--pattern reads the samples' names, and no column of {table.origin} is known to hold "
                    f"those. Name them with --columns. It has: {', '.join(table.columns)}."
                )
            named = {"": column}
        for prefix, column in named.items():
            names = table.names(column)
            rows = [pattern.read(slashed(name)) for name in names.values]
            if None in rows:
                unfit = np.flatnonzero(names.where([row is None for row in rows]))
                table.refuse(f"the {column} does not fit the pattern {self.pattern!r}", unfit, names)
            for field, cells in zip(pattern.fields, zip(*filter(None, rows), strict=True), strict=False):
                table.columns[prefix + field] = names.respelt(cells)
                table.declared.add(prefix + field)
                table.assumed.discard(prefix + field)


def paired_joins(join: Any, columns: Any) -> list[tuple[Any, ColumnNames | None]]:
    """Return each of one or several tables to join with its columns: one `ColumnNames`, or one for each."""
    sources = [] if join is None else [*join] if isinstance(join, list | tuple) else [join]
    is_for_one = isinstance(columns, str | Mapping) or not isinstance(join, list | tuple)
    names = ([columns] if is_for_one else columns) if columns else [None] * len(sources)
    if len(names) != len(sources):
        raise InputError("Each --join-columns belongs to the --join before it. In Python, give one for each.")
    return list(zip(sources, names, strict=True))
