"""Writes files whole, and takes their checksums."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import BinaryIO

import xxhash

PathLike = str | os.PathLike[str]

INCOMPLETE = ".incomplete-"
"""Begins the name of a file or folder that is still being written."""


def file_digest(path: Path) -> str:
    """Return the checksum of a file's contents."""
    digest = xxhash.xxh3_128()
    with path.open("rb") as file:
        for block in iter(partial(file.read, 1 << 20), b""):
            digest.update(block)
    return digest.hexdigest()


@contextmanager
def whole_file(path: Path) -> Iterator[BinaryIO]:
    """Open a file for writing that only its owner can read, and that appears complete or not at all."""
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    descriptor, unfinished = tempfile.mkstemp(prefix=INCOMPLETE, dir=path.parent)
    try:
        with os.fdopen(descriptor, "wb") as file:
            yield file
        Path(unfinished).replace(path)
    finally:
        Path(unfinished).unlink(missing_ok=True)
