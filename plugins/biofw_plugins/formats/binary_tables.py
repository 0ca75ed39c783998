"""The list formats of tables that are no text. Their columns mean what they would in a CSV file."""

import csv
import io
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from biofw import InputError, Sheet, Table, check_limit, some
from biofw_plugins.readers.damage import as_damage

MAX_VALUES = 1 << 30


@dataclass(frozen=True)
class Parquet:
    """Any list in a Parquet file.

    A column of lists of numbers, such as `embedding`, is a channel.
    """

    suffixes: ClassVar = (".parquet", ".pq")

    def read_list(self, path: Path) -> Table:
        return Table.from_memory(read_parquet(path), path.name)


def read_parquet(path: Path) -> dict[str, Any]:
    """Return the columns. One of equally long lists is a matrix."""
    import polars as pl  # slow to import

    with as_damage(), path.open("rb") as file:
        lazy = pl.scan_parquet(file)
        check_limit(lazy.select(pl.len()).collect().item() * len(lazy.collect_schema()), MAX_VALUES, "values")
        frame = lazy.collect()
    columns = {column.name: column for column in frame if not column.name.startswith("__index_level_")}
    for name, column in columns.items():
        if column.dtype == pl.List and not column.has_nulls() and column.list.len().n_unique() == 1:
            columns[name] = column.list.to_array(len(column[0]))
    return columns


@dataclass(frozen=True)
class Workbook:
    """Any list in a spreadsheet's workbook.

    It is read as the same sheet would be as CSV, so it may have a title, or no header. Formulas give their
    saved values.

    sheet: the name of the sheet, where several hold anything.
    """

    sheet: str | None = None

    suffixes: ClassVar = (".xlsx", ".xlsm", ".xls", ".ods")
    decodes: ClassVar[bool] = True

    def read_list(self, path: Path) -> Sheet:
        from python_calamine import CalamineWorkbook

        with as_damage(), path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
            sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names)
            filled = {it.name: it for it in sheets if it.height}
        if (name := self.sheet or "".join([*filled] * (len(filled) == 1))) not in filled:
            raise InputError(
                f"its sheets are {some([*filled], 20) or 'empty'}. Choose one, with --format "
                f"\"workbook(sheet='NAME')\""
            )
        rows = filled[name].to_python(skip_empty_area=False)
        csv.writer(text := io.StringIO(), delimiter="\t").writerows(map(_text, row) for row in rows)
        return Sheet(str(path), text.getvalue().encode())


def _text(cell: object) -> str:
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)
