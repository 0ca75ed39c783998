"""The list formats of scores that stand apart by their class, and name nobody."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np

from biofw import (
    Array,
    Columns,
    Holds,
    InputError,
    Row,
    Sheet,
    Table,
    are_fractions,
    check_limit,
    class_of,
    is_score,
    read_sheet,
)
from biofw_plugins.formats.headerless import below_titles, read_rows
from biofw_plugins.formats.variables import numbers_of

MAX_HISTOGRAM_TRIALS = 200_000_000
_ONE_CLASS = ("genuine", "impostor")


@dataclass(frozen=True)
class BareScores:
    """The scores of one class of trials, as `--genuine` and `--impostor` take them.

    A header may name their column. Otherwise a score ends each line, or all stand on one line. A grid of
    numbers that may all be scores is refused, and so is a list of counts in a file that is called a
    histogram.
    """

    samples: ClassVar[bool] = False
    default_for: ClassVar = _ONE_CLASS

    def read_list(self, path: Path, sheet: Sheet, holds: Holds) -> Table | None:
        data, rows, titles = below_titles(sheet.without_header(fewest_cells=1))
        *others, last = zip(*(row.cells for row in rows), strict=True)
        headed = sheet.with_header(
            lambda names: len(names) == len(others) + 1 and len(Columns.of(names).scores) == 1
        )
        if headed and titles and headed.skip == titles[-1].line:
            column = Columns.of(headed.header).scores[0]
            return read_rows(data, ["score" * (name == column) for name in headed.header])
        if others and len(data.head(2)) == 1 and all(map(is_score, rows[0].cells)):
            return ScoreGrid().read_list(path, sheet, holds)
        _refuse_row_numbers(data, rows)
        numbers = [it for it in others if all(map(is_score, it)) and not _count_rows(it)]
        is_grid = any(are_fractions(it) or not are_fractions(last) for it in numbers)
        is_histogram = "hist" in path.name.lower() and not others and all(map(str.isdigit, last))
        return None if is_grid or (is_histogram and holds == "impostor") else _last_words(sheet)


def _last_words(sheet: Sheet) -> Table:
    data, rows, _ = below_titles(sheet.without_header(fewest_cells=1))
    return read_rows(data, [""] * (len(rows[0].cells) - 1) + ["score"])


def _refuse_row_numbers(sheet: Sheet, rows: list[Row]) -> None:
    *others, last = zip(*(row.cells for row in rows), strict=True)
    wholes, _, decimals = zip(*(cell.partition(",") for cell in last), strict=True)
    # Decimals such as those of 0,1 0,2 0,3 count too, but not beyond 9.
    if all(map(str.isdigit, decimals)) and (
        _count_rows(wholes) or (len(rows) > 10 and _count_rows(decimals))
    ):
        raise sheet.error(
            rows[1].line,
            f"{last[1]!r} may be one score, or a row number and a score. Save the scores alone, "
            "with decimal points.",
        )
    if _count_rows(last) and any(all(map(is_score, it)) and not _count_rows(it) for it in others):
        raise sheet.error(
            rows[0].line,
            "the score should end each line, but the last column looks like row numbers. Save the scores "
            "alone, or add a header row that names the 'score' column.",
        )


def _count_rows(cells: Sequence[str]) -> bool:
    """0 1 2, or 1 2 3 4, and so on. Fewer may well be scores."""
    return any(
        len(cells) > 2 + first and all(cell == str(number) for number, cell in enumerate(cells, first))
        for first in (0, 1)
    )


@dataclass(frozen=True)
class Pyeer:
    """pyeer's score files: the last word of each line, or a probe, a template and a score.

    The first is for `--genuine` and `--impostor`, and the second goes with `--true-pairs`.
    """

    samples: ClassVar[bool] = False

    def read_list(self, path: Path, sheet: Sheet, holds: Holds) -> Table:
        if holds in _ONE_CLASS:
            return _last_words(sheet)
        table = Table.by_position(sheet, ["probe", "gallery", "score"])
        table.numbers("score")
        return table


@dataclass(frozen=True)
class PyeerHistogram:
    """pyeer's histogram of impostors, whose line k counts those that scored k.

    The first line is that of the score 0. The `--genuine` file lists its scores as usual.
    """

    samples: ClassVar[bool] = False

    def read_list(self, path: Path, sheet: Sheet, holds: Holds) -> Table:
        if holds not in _ONE_CLASS:
            raise InputError("a histogram goes with --impostor")
        if holds == "genuine" and len(below_titles(sheet.without_header(1))[1][0].cells) > 1:
            raise InputError("the genuine scores beside a histogram stand one on each line")
        table = _last_words(sheet)
        if holds == "genuine":
            return table
        counts = table.numbers("score")
        table.refuse("a count must be a whole number", np.flatnonzero(~(counts >= 0) | (counts % 1 != 0)))
        check_limit(int(min(counts.sum(), 1e18)), MAX_HISTOGRAM_TRIALS, "impostor trials")
        return Table(str(path), {"score": np.repeat(np.arange(len(counts), dtype=float), counts.astype(int))})


@dataclass(frozen=True)
class ScoreGrid:
    """The scores of one class of trials, any number of them on a line."""

    samples: ClassVar[bool] = False

    def read_list(self, path: Path, sheet: Sheet, holds: Holds) -> Table:
        if holds not in _ONE_CLASS:
            raise InputError("a grid of one class's scores goes with --genuine or --impostor")
        data, _, _ = below_titles(sheet.without_header(fewest_cells=1))
        return Table(str(path), {"score": np.concatenate([numbers_of(data, row) for row in data.rows()])})


@dataclass(frozen=True)
class ClassColumns:
    """A column of genuine scores beside a column of impostors' scores.

    They are called after the two classes, as `Genuine` and `Impostor scores` are. Either column may
    end before the other. Other columns are left out.
    """

    samples: ClassVar[bool] = False

    @staticmethod
    def recognises(path: Path) -> bool:
        sheet = read_sheet(path).with_header(_classes)
        return bool(sheet and any(is_score(cell) for row in sheet.head(1) for cell in row.cells))

    def read_list(self, path: Path, sheet: Sheet, holds: Holds) -> Table:
        if (headed := sheet.with_header(_classes)) is None:
            raise InputError("it has no header that names a column of genuine scores and one of impostors'")
        table, scores = Table.from_sheet(headed), {}
        for kind, name in _classes(headed.header).items():
            filled = np.flatnonzero(~table.names(name).equal_to(""))
            scores[kind] = table.numbers(name)[: filled.max(initial=-1) + 1]
        return (
            Table(str(path), {"score": scores[holds]}) if holds in scores else by_class(str(path), **scores)
        )


def _classes(names: Sequence[str]) -> dict[str, str]:
    words = {name: name.removesuffix("_scores").removesuffix("_score") for name in names}
    found = [(str(class_of(word)), name) for name, word in words.items() if len(word) > 2 and class_of(word)]
    return dict(found) if sorted(kind for kind, _ in found) == [*_ONE_CLASS] else {}


def by_class(origin: str, genuine: Array, impostor: Array) -> Table:
    """Return the scores of the two classes as one table."""
    labels = np.repeat([True, False], [len(genuine), len(impostor)])
    return Table.from_memory({"label": labels, "score": np.concatenate([genuine, impostor])}, origin)
