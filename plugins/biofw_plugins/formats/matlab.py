"""The arrays, names and cell vectors in a MATLAB file."""

import faulthandler
import math
from concurrent.futures import BrokenExecutor
from pathlib import Path
from typing import Any

import loky
import numpy as np
from scipy import io, sparse

from biofw import Array, InputError, check_limit
from biofw_plugins.readers.limits import MAX_STACK_VALUES


def read_mat(path: Path) -> dict[str, Array]:
    """Structs, and cells that make no array, are left out."""
    # In a process of its own, because some damaged files crash scipy's reader.
    with loky.ProcessPoolExecutor(1, initializer=faulthandler.disable) as reader:
        try:
            listed = reader.submit(io.whosmat, path).result()
            check_limit(sum(math.prod(shape) for _, shape, _ in listed), MAX_STACK_VALUES, "values")
            stored = reader.submit(io.loadmat, path).result()
        except BrokenExecutor:
            raise InputError("it is damaged") from None
    arrays = {name: _plain(stored[name]) for name, _, _ in listed}
    return {name: array for name, array in arrays.items() if array is not None}


def _plain(variable: Any) -> Array | None:
    array = np.asarray(variable.toarray() if sparse.issparse(variable) else variable)
    if array.dtype == object and array.size == max(array.shape, default=0):
        array = _joined([np.asarray(cell) for cell in array.flat])
    return array if array.dtype.kind in "buifU" else None


def _joined(cells: list[Array]) -> Array:
    """Cells of names or numbers become a vector, and cells of equally sized images a stack, samples last."""
    if all(cell.size <= 1 and cell.dtype.kind in "buifU" for cell in cells):
        return np.array([cell.item() if cell.size else "" for cell in cells])
    alike = len({(cell.shape, cell.dtype.kind in "buif") for cell in cells}) == 1
    return np.stack(cells, axis=-1) if alike else np.empty(0, object)
