"""Keeps the libraries of linear algebra to one thread each."""

import sys
from functools import lru_cache
from typing import Any

from threadpoolctl import ThreadpoolController


def one_blas_thread() -> Any:
    """Limit BLAS to one thread: the engine has the cores, and split sums would round differently."""
    return _blas_libraries(len(sys.modules)).limit(limits=1)


@lru_cache(maxsize=1)
def _blas_libraries(modules: int) -> ThreadpoolController:
    """Looking for them is slow, and only an import, which changes the number of modules, adds one."""
    return ThreadpoolController()
