"""Takes columns in memory as people hand them over: lists, arrays, tensors, pictures and series."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from biofw.arrays import Array, from_tensor
from biofw.errors import InputError

Stacked = Array | Sequence[Array | None]
"""An array for each row: a stack, or a list with None where a row has none."""

_NUMERIC = "buif"


def is_table(source: object) -> bool:
    """Tell whether something holds columns in memory, as a mapping or a data frame does."""
    return isinstance(source, Mapping) or hasattr(source, "columns")


def as_column(values: Any, key: object) -> Array | Sequence[Any]:
    """Return a column as an array or a sequence, or raise `InputError` if it is neither."""
    if hasattr(values, "__array__"):
        values = np.asanyarray(from_tensor(values))
        if values.ndim > 0:
            return values  # type: ignore[no-any-return]
    elif isinstance(values, Sequence) and not isinstance(values, str | bytes):
        return values
    raise InputError(f"The column {key!r} must be a list or an array with a value for each row.")


def _is_missing(value: object) -> bool:
    if isinstance(value, float | np.floating | np.datetime64):
        return bool(np.isnan(value))
    return value is None or type(value).__name__ in ("NAType", "NaTType")  # pandas' marks, without pandas


def _holds_arrays(values: Array | Sequence[Any]) -> bool:
    if isinstance(values, np.ndarray) and values.dtype != object:
        return values.ndim > 1
    return any(map(_is_array, {type(value): value for value in values}.values()))


def _is_array(value: Any) -> bool:
    converts = hasattr(value, "__array_interface__") or hasattr(value, "__array__")
    return isinstance(value, list | tuple) or (converts and np.asarray(from_tensor(value)).ndim > 0)


def as_arrays(values: Array | Sequence[Any], key: object) -> Stacked | None:
    """Return a column's arrays, or None if it holds names or numbers."""
    if not _holds_arrays(values):
        return None
    if isinstance(values, np.ndarray) and values.dtype.kind in _NUMERIC:
        return values
    return [None if _is_missing(value) else _array(value, key, row) for row, value in enumerate(values)]


def _array(value: Any, key: object, row: int) -> Array:
    try:
        array = np.asarray(from_tensor(value))
        if array.dtype.kind in _NUMERIC and array.ndim > 0:
            return array
    except ValueError:  # rows of different lengths
        pass
    raise InputError(f"The column {key!r} holds arrays, but its value at index {row} is no array of numbers.")


def as_text(values: Array | Sequence[Any]) -> list[str]:
    """Return names or numbers as text without outer spaces, and a missing value as empty text."""
    if isinstance(values, np.ndarray) and values.dtype.kind in "iuU":
        return list(map(str.strip, map(str, values.tolist())))
    return [value.strip() if type(value) is str else _text(value) for value in values]


def _text(value: object) -> str:
    if _is_missing(value := from_tensor(value)):
        return ""
    if isinstance(value, float | np.floating):
        return str(value).removesuffix(".0")
    return (os.fsdecode(value) if isinstance(value, bytes) else str(value)).strip()
