"""NumPy's .npy and .npz formats, without pickles and without trusting the sizes in their headers."""

import math
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import IO, ClassVar

import numpy as np
from numpy.lib import format as npy_format

from biofw import Array, InputError, check_limit
from biofw_plugins.readers.damage import as_damage
from biofw_plugins.readers.limits import MAX_STACK_BYTES


def check_npy(file: IO[bytes], size: int) -> bool:
    """Checks that `size` bytes hold what the header promises. False for a pickle, which is never loaded."""
    is_first_version = npy_format.read_magic(file) == (1, 0)
    read_header = npy_format.read_array_header_1_0 if is_first_version else npy_format.read_array_header_2_0
    shape, _, dtype = read_header(file)
    if dtype.hasobject:
        return False
    if math.prod(shape) * max(dtype.itemsize, 1) > size - file.tell():
        raise InputError(f"it is cut short: too small for an array of shape {shape}")
    return True


def pickled(what: str) -> InputError:
    return InputError(f"{what} holds pickled Python objects, which could run code; save numbers or strings")


def read_npz(path: Path) -> dict[str, Array | None]:
    """None stands for a pickle."""
    from zipfile import ZipFile

    variables = {}
    with ZipFile(path) as archive:
        members = [member for member in archive.infolist() if member.filename.endswith(".npy")]
        check_limit(sum(member.file_size for member in members), MAX_STACK_BYTES, "bytes once unpacked")
        for member in members:
            with archive.open(member) as file:
                is_plain = check_npy(file, member.file_size)
                file.seek(0)
                array = npy_format.read_array(file, allow_pickle=False) if is_plain else None
            variables[member.filename.removesuffix(".npy")] = array
    return variables


@dataclass(frozen=True)
class Npy:
    """One NumPy array.

    It reaches the first step as an array in memory would. A pickle is refused, since it could run code.
    """

    suffixes: ClassVar = (".npy",)
    cache: ClassVar[bool] = True

    @staticmethod
    def recognises(head: bytes) -> bool:
        return head.startswith(npy_format.MAGIC_PREFIX)

    def read(self, path: Path, content: bytes) -> Array:
        with as_damage():
            if not check_npy(BytesIO(content), len(content)):
                raise pickled("it")
            return np.asarray(np.load(BytesIO(content), allow_pickle=False))
