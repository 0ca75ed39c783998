"""The arrays in a file, by name: a NumPy or MATLAB file's variables, or a table's numbers and names."""

from collections import Counter
from collections.abc import Collection, Mapping
from itertools import chain, dropwhile
from pathlib import Path
from typing import Any

import numpy as np

from biofw import Array, InputError, Row, Sheet, Table, has_meaning, is_score, normalise, read_sheet, unknown
from biofw_plugins.formats.binary_tables import Workbook, read_parquet
from biofw_plugins.readers.damage import as_damage
from biofw_plugins.readers.npy import check_npy, pickled, read_npz

Variables = Mapping[str, Array | None]
"""None stands for a pickle, which is never loaded."""
HEADER = "column names"
"""The variable that holds the names above a table's numbers."""


def read_variables(path: Path) -> tuple[Variables, bool]:
    """Return a file's arrays, and whether it is MATLAB's. A table's numbers are the one matrix `array`."""
    with as_damage():
        return _read(path)


def _read(path: Path) -> tuple[Variables, bool]:
    if not path.is_file():
        raise InputError("it is not a regular file")
    size = path.stat().st_size
    with path.open("rb") as file:
        head = file.read(128)
        if head.startswith(b"\x93NUMPY"):
            file.seek(0)
            mapped = np.load(path, mmap_mode="r", allow_pickle=False) if check_npy(file, size) else None
            return {"array": mapped}, False
    if path.name.lower().endswith(Workbook.suffixes):
        return _grid(Workbook().read_list(path)), False
    if head.startswith(b"PK") and path.suffix.lower() != ".zip":
        return read_npz(path), False
    if head[124:] in (b"\0\2IM", b"\2\0MI"):
        raise InputError("it is a MATLAB v7.3 file; save it again with save(name, '-v7')")
    if head[126:] in (b"IM", b"MI"):
        from biofw_plugins.formats.matlab import read_mat

        return read_mat(path), True
    if path.suffix.lower() in (".npy", ".npz", ".mat"):
        raise InputError("it is not an .npy, .npz or MATLAB (v5 to v7) file")
    return _by_meaning(read_parquet(path)) if head.startswith(b"PAR1") else _grid(read_sheet(path)), False


def loaded(variables: Variables, key: str) -> Array:
    if key not in variables:
        raise unknown("variable", key, variables)
    if (array := variables[key]) is None:
        raise pickled(repr(key))
    return array


def is_stack(array: Array | None) -> bool:
    return array is not None and array.dtype.kind in "buif" and array.ndim >= 2 and array.size > 0


def listing(variables: Variables, keys: Collection[str]) -> str:
    return ", ".join(f"{key!r} {getattr(variables[key], 'shape', '(pickled)')}" for key in keys) or "nothing"


def as_vector(array: Array | None) -> Array | None:
    """MATLAB has no vectors, only matrices of one row or column."""
    if array is None or array.dtype.kind not in "buifUS" or array.ndim not in (1, 2):
        return None
    return array.ravel() if array.size == max(array.shape) else None


def as_texts(vector: Array) -> list[str]:
    if vector.dtype.kind == "f":  # MATLAB stores the label 7 as 7.0
        return ["" if np.isnan(value) else str(value).removesuffix(".0") for value in vector]
    if vector.dtype.kind == "S":
        vector = np.char.decode(vector, "utf-8")
    return [str(value).strip() for value in vector.tolist()]


def _is_named(name: str) -> bool:
    return has_meaning(normalise(name)) or normalise(name) in ("name", "names", "id", "ids", "sample")


def _by_meaning(columns: Mapping[str, Any]) -> dict[str, Array]:
    arrays = {name: np.asarray(column) for name, column in columns.items()}
    plain = [
        it for it in arrays if arrays[it].ndim == 1 and arrays[it].dtype.kind in "iuf" and not _is_named(it)
    ]
    has_matrix = any(array.ndim > 1 for array in arrays.values())
    numbers = {} if has_matrix or not plain else {"array": np.column_stack([*map(arrays.pop, plain)])}
    return numbers | {name: it.astype(str) if it.dtype == object else it for name, it in arrays.items()}


def _grid(sheet: Sheet) -> dict[str, Array]:
    """Split a table into its matrix of numbers, the names above them, and the names beside them."""
    sheet = sheet.without_header(fewest_cells=1)
    if not (head := [row for row in sheet.head() if any(map(is_score, row.cells))]):
        raise InputError(f"it holds no numbers. {sheet.beginning()}")
    width = Counter(len(row.cells) for row in head[len(head) > 1 :]).most_common(1)[0][0]
    rows = dropwhile(
        lambda row: len(row.cells) not in (width - 1, width) or len(row.cells) < min(width, 2), sheet.rows()
    )
    first, last = next(rows), head[-1].cells
    names = [""] * (width - len(first.cells)) + first.cells  # R leaves out the corner
    is_header = (
        names[0] == ""
        or names == [*map(str, range(width))]
        or any(is_score(below) and not is_score(name) for name, below in zip(names, last, strict=False))
    )
    texts = [at for at, cell in enumerate(last) if cell and not is_score(cell)]
    texts = sorted(
        {*texts, *(at for at, name in enumerate(names) if is_header and (not name or _is_named(name)))}
    )
    values, labels = [], []
    for row in rows if is_header else chain([first], rows):
        if len(row.cells) > width or (len(row.cells) < width and sheet.delimiter == " "):
            raise sheet.error(row.line, f"{len(row.cells)} cells where {width} are expected.")
        cells = row.cells + [""] * (width - len(row.cells))
        labels.append([cells.pop(at) for at in reversed(texts)][::-1])
        values.append(numbers_of(sheet, Row(row.line, cells)))
    found = {"array": np.array(values)}
    for at, column in zip(texts, zip(*labels, strict=True), strict=False):
        found[names[at] if is_header and names[at] else "names"] = np.array(column)
    return found | ({HEADER: np.delete(names, texts)} if is_header else {})


def numbers_of(sheet: Sheet, row: Row) -> Array:
    """Return a row's cells as numbers, however they are spelt, with NaN for failures."""
    try:
        return np.array(row.cells, float)
    except ValueError:
        return Table(sheet.name, {"score": row.cells}, [row.line] * len(row.cells), sheet=sheet).numbers(
            "score"
        )
