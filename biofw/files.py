"""Writes files whole, takes their checksums, and gives them short and distinct names."""

import os
import re
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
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


def short_names(paths: Sequence[Path]) -> list[str]:
    """Return the fewest last parts of each path that tell them all apart. A repeated path is numbered."""
    parts = [path.absolute().parts for path in paths]
    depth = 1
    while len({it[-depth:] for it in parts}) < len(set(parts)):
        depth += 1
    return numbered([Path(*it[-depth:]).as_posix() for it in parts])


def numbered(names: Sequence[str], form: str = "{}-{}") -> list[str]:
    """Return the names with `-2`, `-3` and so on after each repetition."""
    taken: Counter[str] = Counter()
    for name in names:
        distinct = name
        while distinct in taken:
            taken[name] += 1
            distinct = form.format(name, taken[name])
        taken[distinct] = 1
    return list(taken)


def slug(text: str) -> str:
    """Return a few safe characters of a user's text, by which they can recognise a file."""
    return re.sub(r"[^a-z0-9_]+", "-", text.lower())[:40].strip("-") or "run"
