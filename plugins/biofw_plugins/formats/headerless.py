"""The list formats of score files that have no header, whose columns are known by their places."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from biofw import Columns, InputError, Row, Sheet, Table, class_of, is_score
from biofw_plugins.formats.score_layouts import BOB, hold_fractions, in_its_layout, without_idle_models


@dataclass(frozen=True)
class Headerless:
    """Scores without a header: bob's four or five columns, a label and a score, or pyeer's three columns.

    `biofw metrics` reads a file in this way if it has no header and no other format recognises it. A file
    that fits two layouts, which would give different trials, is refused.
    """

    def read_list(self, path: Path, sheet: Sheet) -> Table:
        sheet, rows, titles = _below_titles(sheet.without_header())
        head = list(zip(*(row.cells for row in rows), strict=True))
        columns = _by_position(head)
        if titles and len(titles[-1].cells) == len(columns) > 2:
            names = ", ".join(titles[-1].cells)[:200]
            advice = "Name them with --score and --label."
            raise sheet.error(
                titles[-1].line, f"cannot tell the scores and the labels among the columns {names}. {advice}"
            )
        if not columns:
            raise sheet.error(
                rows[0].line,
                f"no layout of scores looks like {' '.join(rows[0].cells)[:100]!r}. Add a header row that "
                "names the 'label' and 'score' columns, name its --format, or give lists of bare scores with "
                "--genuine and --impostor.",
            )
        table = _rows_of(replace(sheet, header=columns))
        if columns in BOB.values():
            table = in_its_layout(table, head, rows[0])
        table.notes.append(f"{path.name} has no header, and was read as: {' '.join(table.columns)}.")
        return without_idle_models(table) if [*table.columns] == BOB[5] else table


@dataclass(frozen=True)
class BareScores:
    """The scores of one class of trials, as `--genuine` and `--impostor` take them.

    Unless a header says otherwise, the score ends each line, as in pyeer's files.
    """

    def read_list(self, path: Path, sheet: Sheet) -> Table:
        data, rows, titles = _below_titles(sheet.without_header(fewest_cells=1))
        last = rows[0].cells
        headed = sheet.with_header(
            lambda names: len(names) == len(last) and len(Columns.of(names).scores) == 1
        )
        if headed and titles and headed.skip == titles[-1].line:
            column = Columns.of(headed.header).scores[0]
            return _rows_of(
                replace(data, header=["score" if name == column else "" for name in headed.header])
            )
        if len(last) > 1 and hold_fractions([row.cells[-2] for row in rows]):
            raise data.error(
                rows[0].line, f"both {last[-2]!r} and {last[-1]!r} look like scores. List one a line."
            )
        _refuse_row_numbers(data, rows)
        return _rows_of(replace(data, header=[""] * (len(last) - 1) + ["score"]))


def _rows_of(sheet: Sheet) -> Table:
    if not len(table := Table.from_sheet(sheet)):
        raise InputError(f"{sheet.name} holds no scores.")
    return table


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


def _below_titles(sheet: Sheet) -> tuple[Sheet, list[Row], list[Row]]:
    """The sheet from its first row of data, its first rows of the usual length, and the titles above."""
    rows = sheet.head()
    lengths = Counter(len(row.cells) for row in rows if any(map(is_score, row.cells)))
    if not lengths:
        start = f" It begins with {' '.join(rows[0].cells)[:100]!r}." if rows else ""
        raise InputError(f"{sheet.name} holds no scores.{start}")
    width = max(lengths, key=lambda length: (lengths[length], length))

    def is_title(cells: list[str]) -> bool:
        if cells == ["", "0"]:  # the header that pandas gives a series
            return True
        if len(cells) != width:
            return not is_score(cells[-1]) and not is_score(cells[0])
        return not any(is_score(cell) or cell[:1].isdigit() for cell in cells if cell)

    first = next((number for number, row in enumerate(rows) if not is_title(row.cells)), 0)
    usual = [row for row in rows if len(row.cells) == width and not is_title(row.cells)]
    return replace(sheet, skip=rows[first].line - 1), usual or rows[-1:], rows[:first]


def _by_position(columns: Sequence[Sequence[str]]) -> list[str]:
    """The names of the columns of a file that has no header; bob's until the whole file says otherwise."""
    labels = [all(class_of(cell) is not None for cell in column) for column in columns]
    match labels:
        case [False, True]:
            return ["score", "label"]
        case [_, _]:
            return ["label", "score"]
        case [_, _, _]:
            return ["probe", "template", "score"]
    return BOB.get(len(columns), [])
