"""The one way from a list, in a file or in memory, to tables with known columns."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, Literal

from biofw.components.registry import Registry
from biofw.components.traits import Step
from biofw.data.columns import Columns, is_pair_header, sample_column, subject_columns
from biofw.data.declarations import Declarations
from biofw.data.joins import join
from biofw.data.memory import is_table
from biofw.data.reading import Readers, read_errors
from biofw.data.readings import (
    column_options,
    has_alike_sides,
    several_readings,
    subject_option,
    unnamed_head,
)
from biofw.data.sheets import HEAD_LINES, Sheet, in_use, read_sheet
from biofw.data.tables import Table
from biofw.errors import BiofwError, InputError, plugin_errors

Holds = Literal["samples", "pairs", "key", "scores", "genuine", "impostor"]
"""What a list is wanted for. A list of "samples" may turn out to be one of pairs."""

_SCORES = ("scores", "genuine", "impostor")


@dataclass(frozen=True)
class ListReader:
    """Reads lists of one kind, as the user declares them."""

    registry: Registry
    holds: Holds
    declared: Declarations = Declarations()  # noqa: RUF009 (frozen)
    chosen: Step | None = None
    """The list format that the user names."""
    named: Sequence[str] = ()
    """Columns that the user says the header has."""
    has_pairs: bool = False
    """Whether a pair list comes with these samples, and can give their subjects."""

    def read(self, source: Any, origin: str = "the table") -> list[Table]:
        """Return a list's tables: one of samples, one of trials, or both in that order.

        The declared columns, pattern and joins apply to the first.
        """
        if is_table(source):
            first, *others = [Table.from_memory(source, origin, flat=self.holds in (*_SCORES, "key"))]
        elif isinstance(source, str | os.PathLike):
            first, *others = self._tables(Path(source))
        else:
            raise InputError(f"A list is a path or a mapping of columns, not a {type(source).__name__}.")
        first = self.declared.name_columns(first)
        self.declared.read_pattern(first, self._lists_trials(first))
        return [self.joined(first), *others]

    def joined(self, table: Table) -> Table:
        """Return a table with the columns of those that the user joins to it."""
        for source, columns in self.declared.joins:
            (*_, other) = ListReader(self.registry, "key", Declarations(columns=columns)).read(source)
            other.with_decimal_points(but=[*other.parts.of_people, "sample", "subject"])
            table = join(table, other, self._lists_trials(table))
        return table

    def recognising(self, path: Path) -> Step | None:
        """Return the list format that recognises a file or folder as its own, if one does."""
        found = []
        for one in self._formats:
            # Text may turn out to be a folder, or bytes.
            with plugin_errors(one.name, f"on {path}"), suppress(OSError, ValueError):
                found += [one] if one.traits.recognises and one.traits.recognises(path) else []
        return _only(found, path)

    def in_doubt(self, table: Table, problem: str) -> InputError:
        """Return the error for a table whose layout is not known, with an option for each that fits."""
        options = [] if self.holds in _SCORES[1:] else column_options(table, scored=self.holds == "scores")
        if table.sheet is not None:
            options = [*self._fitting_formats(table.sheet), *options]
        return several_readings(table, problem, options)

    def _fitting_formats(self, sheet: Sheet) -> Iterator[str]:
        """Yield the option for each format of text files that can read a sheet's first lines."""
        lines = islice(replace(sheet, skip=0).lines(), HEAD_LINES)
        path, head = Path(sheet.name), Sheet(sheet.name, "".join(lines).encode())
        for one in self._formats:
            tried = []
            if one.traits.takes & {"sheet", "holds"} and not (one.traits.default_for or one.traits.suffixes):
                with suppress(BiofwError), in_use(path, head):
                    tried = self._call(one, path, head)
            if tried and has_alike_sides(tried[-1], tried[-1].parts.by_part, scored=self.holds in _SCORES):
                yield f"--format {one.name}{subject_option(tried[0])}"

    @cached_property
    def _formats(self) -> list[Step]:
        every = self.registry.build_all("format")
        return [one for one in every if (one.traits.scores if self.holds in _SCORES else one.traits.samples)]

    def _tables(self, path: Path) -> list[Table]:
        """Read in the chosen format; or by the suffix, the columns, the header, or a format that knows it."""
        claiming = _only(
            [it for it in self._formats if path.name.lower().endswith((*it.traits.suffixes,))], path
        )
        decoder = claiming if claiming and claiming.traits.decodes else None
        chosen = self.chosen or (None if decoder else claiming)
        if chosen and chosen.traits.decodes:
            chosen, decoder = None, chosen
        text = None
        if decoder:
            with read_errors(path, decoder.name):
                text = decoder.component.read_list(path)
        elif not chosen and not (path.is_dir() and self.holds not in _SCORES):
            text = read_sheet(path)
        if text and not chosen and (table := self._by_columns(text)) is not None:
            return [table if self.holds in _SCORES else replace(table, origin=path.name)]
        with in_use(path, text):
            found = chosen or self.recognising(path)
            reading = found or next((it for it in self._formats if self.holds in it.traits.default_for), None)
            if reading and (tables := self._call(reading, path, text)):
                tables[0].notes += [f"{path.name} was read in the format {reading.name}."] * bool(found)
                return tables
        if text is None and not path.is_dir():
            raise InputError(f"{path} is not in the format {chosen and chosen.name}.")
        if text is None:
            raise InputError(f"{path} is a folder, and no list format recognises it. Name one with --format.")
        if self.holds == "key":  # `join` says which of its columns would do
            return [
                Table.by_position(
                    text, [f"column_{at}" for at in range(1, len(unnamed_head(text).columns) + 1)]
                )
            ]
        raise self.in_doubt(unnamed_head(text), "does not say what its columns are")

    def _by_columns(self, text: Sheet) -> Table | None:
        if names := self.declared.in_order:
            return Table.by_position(text, names)
        tests = [set(renamed).intersection] if (renamed := self.declared.renamed) else self._header_tests()
        sheet = next(filter(None, map(text.with_header, tests)), None)
        if renamed and not sheet:
            raise InputError(f"No header of {text.name} has {' or '.join(renamed)}. {text.beginning()}")
        return Table.from_sheet(sheet) if sheet else None

    def _header_tests(self) -> list[Callable[[list[str]], object]]:
        """Return what a header must have. The first test that some line passes counts."""

        def of_scores(names: list[str]) -> object:
            found = Columns.of(names)
            others = found.labels or found.gallery or found.gallery_subject or found.attack
            return set(self.named).intersection(names) or (found.scores and (others or self._gets_more))

        def of_samples(names: list[str]) -> object:
            return self._gets_more and sample_column(names)

        tests: dict[Holds, list[Callable[[list[str]], object]]] = {
            "scores": [of_scores],
            "pairs": [is_pair_header],
            "samples": [{"subject"}.issubset, is_pair_header, subject_columns, of_samples],
            "key": [is_pair_header, subject_columns, sample_column],
        }
        return tests.get(self.holds, [])

    def _lists_trials(self, table: Table) -> bool:
        return self.holds != "samples" or ("subject" not in table and is_pair_header([*table.columns]))

    @property
    def _gets_more(self) -> bool:
        return bool(self.declared.pattern or self.declared.joins or self.has_pairs)

    def _call(self, chosen: Step, path: Path, sheet: Sheet | None) -> list[Table]:
        as_it_is = self.holds == "scores" and not (self.declared.text or self._gets_more)
        return read_lists(chosen, path, self.registry, sheet, self.holds, outline=as_it_is)


def _only(found: list[Step], path: Path) -> Step | None:
    if len(found) > 1:
        options = " or ".join(f"--format {one.name}" for one in found)
        raise InputError(f"{path} is in more than one known format. Say which, with {options}.")
    return found[0] if found else None


def read_lists(
    chosen: Step,
    path: Path,
    registry: Registry,
    sheet: Sheet | None = None,
    holds: Holds = "samples",
    *,
    outline: bool = False,
) -> list[Table]:
    """Call a list format, and return its tables. `sheet` is the file's text, if it has been read.

    `outline` is as in `Table.listed`.
    """
    extras: dict[str, object] = {"holds": holds} if "holds" in chosen.traits.takes else {}
    if "sheet" in chosen.traits.takes:
        extras["sheet"] = sheet or read_sheet(path)
    if "readers" in chosen.traits.takes:
        extras["readers"] = Readers.of(registry)
    with read_errors(path, chosen.name):
        found = chosen.component.read_list(path, **extras)
        tables = found if isinstance(found, tuple) else [] if found is None else [found]
        return [
            one.listed(outline=outline) if isinstance(one, Table) else Table.from_memory(one, path.name)
            for one in tables
        ]
