"""The one table that every list is turned into: a manifest, a folder, a pair list or a score file."""

import sys
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from biofw.arrays import Bools, Floats, Ints
from biofw.data import bulk
from biofw.data.columns import Columns, has_meaning
from biofw.data.matrices import ScoreMatrix
from biofw.data.memory import Stacked, as_arrays, as_column, as_text
from biofw.data.sheets import Sheet, read_sheet, with_decimal_points
from biofw.data.text import Deferred, Names, normalise, plain, tidied
from biofw.errors import InputError, bullets, unknown

MOST_ROWS_SHOWN = 10

_LISTED_SCORES = 1_000_000
_BULK_BYTES = 4 << 20  # a smaller file is read sooner than polars is imported


@dataclass
class Table:
    """Columns by their normalised names, with a row for each sample or for each trial.

    A cell is text, so `007`, `7` and `NA` are three values. Read a column with `text`, `names` or `numbers`.
    """

    origin: str
    """What messages call the table, such as its file's name."""
    columns: dict[str, Any]
    """Each is a sequence of text, a NumPy vector, or a polars series of text."""
    lines: Sequence[int | str] | None = None
    """Each row's line in the file, for messages."""
    arrays: dict[str, Stacked] = field(default_factory=dict)
    """The channels whose samples are arrays already."""
    notes: list[str] = field(default_factory=list)
    """What the results must say about how it was read."""
    views: set[str] = field(default_factory=set)
    """The channels that only read another channel's samples in a second way."""
    base: Path = Path()
    """Where relative paths start."""
    files: Sequence[str] | None = None
    """What messages call the rows of a folder, which have no lines."""
    sheet: Sheet | None = None
    """The text that it was read from."""
    headed: bool = True
    """Whether the file itself names the columns."""
    declared: set[str] = field(default_factory=set)
    """The columns that the user named, whose meaning is not doubted."""
    assumed: set[str] = field(default_factory=set)
    """The columns that a list format could only assume, and that a pattern or a joined table overrules."""
    settings: dict[str, Any] = field(default_factory=dict)
    """Keys of a protocol file that a list format implies, such as `templates`. A file's own overrule them."""
    matrix: ScoreMatrix | None = None
    """A list format may give this in the place of `columns`, which biofw then fills as far as it needs."""
    _names: dict[str, tuple[Any, Names]] = field(default_factory=dict, init=False)
    _faults: list[str] | None = field(default=None, init=False)

    @classmethod
    def read(cls, path: Path, expected: Collection[str]) -> "Table":
        """Read a text file, however it was saved, below the header that has the `expected` names."""
        text = read_sheet(path)
        if (sheet := text.with_header(set(expected).issubset)) is None:
            raise InputError(f"{path} needs a header with {' and '.join(expected)}. {text.beginning()}")
        return cls.from_sheet(sheet, path.name).with_decimal_points(but=expected)

    @classmethod
    def from_sheet(cls, sheet: Sheet, origin: str | None = None) -> "Table":
        """Read the rows of a sheet whose header is known. A column without a name is left out."""
        lines: Sequence[int]
        cells = bulk.parse(sheet) if len(sheet.utf8) > _BULK_BYTES or "polars" in sys.modules else None
        if cells is None:
            cells, lines = sheet.cells(len(sheet.header))
        else:
            lines = Deferred(len(cells[0]), partial(_lines, sheet, len(cells[0])))
        columns = {name: column for name, column in zip(sheet.header, cells, strict=True) if name}
        return cls(origin or sheet.name, columns, lines, sheet=sheet)

    @classmethod
    def by_position(cls, sheet: Sheet, names: Sequence[str]) -> "Table":
        """Read a sheet whose columns are known by their places. An empty name skips a column."""
        return replace(cls.from_sheet(sheet.with_columns(names)), headed=False)

    @classmethod
    def from_memory(cls, given: Any, origin: str = "columns", *, flat: bool = False) -> "Table":
        """Take a mapping of columns, or a data frame of pandas or polars. Stacks are not copied.

        An (N, 1) array is a plain column if it is called as one is, or if the table is `flat`.
        """
        table, lengths = cls(origin, {}), dict[str, int]()
        for key in given if isinstance(given, Mapping) else given.columns:
            name, values = normalise(str(key)), given[key]
            is_text = bulk.is_series(values) and str(values.dtype).startswith(
                ("String", "Categorical", "Enum")
            )
            values = values if is_text else as_column(values, key)
            if isinstance(values, np.ndarray) and values.shape[1:] == (1,) and (flat or has_meaning(name)):
                values = values.ravel()
            if name in lengths:
                raise InputError(f"Two columns are called {name!r}. Rename one of them.")
            lengths[name] = len(values)
            if is_text:
                table.columns[name] = values
            elif (arrays := as_arrays(values, key)) is not None:
                table.arrays[name] = arrays
            else:
                is_numeric = isinstance(values, np.ndarray) and values.dtype.kind in "biuf"
                table.columns[name] = values if is_numeric else as_text(values)
        if len(set(lengths.values())) > 1:
            sizes = ", ".join(f"{name} has {length:,}" for name, length in lengths.items())
            raise InputError(f"The columns of a table must not differ in length, but {sizes}.")
        return table

    @classmethod
    def join(cls, parts: Sequence["Table"], origin: str) -> "Table":
        """Put the rows of several tables one after another. A column that one lacks is empty there."""
        names = dict.fromkeys(name for part in parts for name in part.columns)
        columns = {
            name: [cell for part in parts for cell in (part.text(name) if name in part else [""] * len(part))]
            for name in names
        }
        lines = [f"{line} of {part.origin}" for part in parts for line in part.lines or ()]
        return cls(
            origin, columns, lines or None, notes=[*dict.fromkeys(it for one in parts for it in one.notes)]
        )

    def __len__(self) -> int:
        return len(next(iter([*self.columns.values(), *self.arrays.values()]), ()))

    def __contains__(self, name: object) -> bool:
        return name in self.columns

    @property
    def parts(self) -> Columns:
        """Which column plays each part, if the rows are trials."""
        return Columns.of(self.columns, self.declared)

    def text(self, name: str) -> Sequence[str]:
        """Return a column's cells. This makes an object for each row, which `names` avoids."""
        cells = self._cells(name)
        if isinstance(cells, list | tuple):
            return cells
        text = self.columns[normalise(name)] = _as_text(cells)
        return text

    def deferred_text(self, name: str) -> Sequence[str]:
        """Return a column's cells as they are now. They become text only if one of them is asked for."""
        cells = self._cells(name)
        return cells if isinstance(cells, list | tuple) else Deferred(len(cells), partial(_as_text, cells))

    def names(self, name: str, *, may_be_empty: bool = True) -> Names:
        """Return a column as its distinct values, tidied, and a code for each row."""
        cells = self._cells(name)
        if self._names.get(name, [None])[0] is not cells:
            if isinstance(cells, np.ndarray) or bulk.is_series(cells):
                values, codes = bulk.encode(cells)
                found = Names(as_text(values), codes)
            else:
                found = cells if isinstance(cells, Names) else Names.of(cells)
            found = found.respelt(tidied(found.values))
            if bulk.is_series(cells):  # whose memory is then free
                cells = self.columns[name if name in self.columns else normalise(name)] = found
            self._names[name] = cells, found
        names = self._names[name][1]
        if not may_be_empty and names.values[:1] == [""]:
            raise self.error(int(np.argmin(names.codes)), f"the {name!r} cell is empty.")
        return names

    def head(self, name: str, rows: int) -> list[str]:
        """Return the text of a column's first few cells."""
        return _as_text(self._cells(name)[:rows])

    def numbers(self, name: str) -> Floats:
        """Return a column of scores, however they are spelt, with NaN for failures."""
        if isinstance(cells := self._cells(name), np.ndarray):
            return cells.astype(np.float64, copy=False)
        delimiter = self.sheet.delimiter if self.sheet else ""
        if not isinstance(cells, Names):
            return bulk.numbers(cells, delimiter, self.error)
        first = cells.codes.tolist
        found = bulk.numbers(cells.values, delimiter, lambda at, why: self.error(first().index(at), why))
        return found[cells.codes]

    def words(self, name: str, meanings: Mapping[str, str], hint: str = "") -> dict[str, Bools]:
        """Mark the rows that have each meaning, in a column of set words in any letter case."""
        names = self.names(name)
        meant = [meanings.get(plain(value).casefold()) for value in names.values]
        allowed = ", ".join(meaning for meaning in dict.fromkeys(meanings.values()) if meaning)
        unmeant = names.where([meaning is None for meaning in meant])
        self.refuse(f"the {name} must be one of {allowed}{hint}", np.flatnonzero(unmeant), names)
        return {meaning: names.where([it == meaning for it in meant]) for meaning in meanings.values()}

    def select(self, rows: Ints, *, with_lines: bool = True) -> "Table":
        """Return a table of these rows alone."""
        columns = {name: _taken(cells, rows) for name, cells in self.columns.items()}
        lines = None if self.lines is None or not with_lines else _Chosen(self.lines, rows)
        chosen = {name: _taken(arrays, rows) for name, arrays in self.arrays.items()}
        return replace(self, columns=columns, arrays=chosen, lines=lines, notes=[*self.notes])

    def listed(self, *, outline: bool = False) -> "Table":
        """Return it with a row for each score of its `matrix`. With `outline`, a large one stays a matrix."""
        if self.matrix is None:
            return self
        if outline and self.matrix.scores.size > _LISTED_SCORES and (columns := self.matrix.outline()):
            return replace(self, columns=columns)
        return replace(self, columns=self.matrix.columns(), matrix=None)

    def renamed(self, names: Mapping[str, str]) -> "Table":
        """Return the table with new names for some columns. An empty name drops one, as does a clash."""

        def rename(columns: dict[str, Any]) -> dict[str, Any]:
            kept = (old for old in columns if names.get(old, old not in names.values()))
            return {names.get(old, old): columns[old] for old in kept}

        sheet = self.sheet and replace(self.sheet, header=[names.get(it, it) for it in self.sheet.header])
        return replace(self, columns=rename(self.columns), arrays=rename(self.arrays), sheet=sheet)

    def with_decimal_points(self, but: Collection[str | None]) -> "Table":
        """Turn decimal commas into points in each column of numbers, but for those that are named."""
        if (sheet := self.sheet) and (others := self.columns.keys() - set(but)):
            for name in others if sheet.holds(b'"' if sheet.delimiter == "," else b",") else ():
                if not isinstance(self.columns[name], np.ndarray):
                    names = self.names(name)
                    self.columns[name] = names.respelt(with_decimal_points(names.values, sheet.delimiter))
        return self

    def note_columns(self, parts: Mapping[str, str]) -> None:
        """Have the results say which column played each part, where the user could be in doubt."""
        used = [part if part == name else f"{name} as {part}" for part, name in parts.items()]
        if self.sheet and not self.headed:
            self.notes.append(f"By their places, the columns were read as: {' '.join(self.columns)}.")
        elif self.sheet or self.declared or used != [*parts]:
            self.notes.append(f"The columns used are: {', '.join(used)}.")

    def error(self, row: int, problem: str) -> InputError:
        """Return the error for a problem in one row."""
        place = f"index {row}" if self.lines is None else f"line {self.lines[row]}"
        return InputError(f"{self.origin}, {place}: {problem}")

    def refuse(self, problem: str, rows: Ints | Sequence[int], cells: Sequence[str] | None = None) -> None:
        """Raise an error that lists `rows`, with their `cells`, if there are any such rows."""
        if len(rows) == 0:
            return
        few = rows[:MOST_ROWS_SHOWN]
        shown = [self._place(row) + ("" if cells is None else f": {cells[row]!r}") for row in few]
        more = [f"and {len(rows) - len(shown):,} more"] if len(rows) > len(shown) else []
        fault = f"{self.origin}: {problem}:{bullets(shown + more)}"
        if self._faults is None:
            raise InputError(fault)
        self._faults.append(fault)

    @contextmanager
    def refusing_at_once(self) -> Iterator[None]:
        """Put off `refuse` until the block ends, so that one error lists every kind of faulty row."""
        self._faults = faults = []
        try:
            yield
        except InputError as error:
            faults.append(str(error))
        finally:
            self._faults = None
        if faults:
            raise InputError("\n".join(dict.fromkeys(faults)))

    def _cells(self, name: str) -> Any:
        key = name if name in self.columns else normalise(name)
        if key in self.arrays and key not in self.columns:
            raise InputError(f"The column {name!r} must be flat: one name or number in each row, not arrays.")
        if key not in self.columns:
            raise InputError(f"{self.origin}: {unknown('column', name, self.columns)}")
        return self.columns[key]

    def _place(self, row: int) -> str:
        if self.lines is not None:
            return f"row {self.lines[row]}"
        return f"index {row}" if self.files is None else self.files[row]


def _lines(sheet: Sheet, rows: int) -> Sequence[int]:
    """Return the line of each row that was read in bulk."""
    if sheet.line_count() == rows:
        return range(sheet.skip + 1, sheet.skip + 1 + rows)
    return [row.line for row in sheet.rows()]


@dataclass(frozen=True)
class _Chosen(Sequence[int | str]):
    """The lines of some of a table's rows."""

    lines: Sequence[int | str]
    rows: Ints

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, row: Any) -> Any:
        return self.lines[self.rows[row]]


def _taken(cells: Any, rows: Ints) -> Any:
    return [cells[row] for row in rows.tolist()] if isinstance(cells, list | tuple) else cells[rows]


def _as_text(cells: Any) -> list[str]:
    if isinstance(cells, Names) and len(cells.values) < len(cells):
        return list(map(as_text(cells.values).__getitem__, cells.codes.tolist()))
    return bulk.text(cells) if bulk.is_series(cells) else as_text(cells)
