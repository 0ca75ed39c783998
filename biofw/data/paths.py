"""Paths as lists give them, turned into files on this machine and into names that are safe to show."""

import os
import posixpath
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from unicodedata import normalize

from biofw.data.reading import Readers
from biofw.data.text import tidied, tidy
from biofw.errors import InputError

_ROOT = re.compile(r"^(?:[A-Za-z]:)?/")


def slashed(name: str) -> str:
    """Return a path as samples are named: with forward slashes, and without a leading `./`."""
    return name.replace("\\", "/").removeprefix("./")


def locate(cells: Sequence[str], base: Path) -> list[str]:
    """Return absolute paths, and "" for an empty cell. The files need not exist."""
    prefix = f"{base.absolute().as_posix().rstrip('/')}/"
    paths = [cell if not cell or _ROOT.match(cell) else prefix + cell for cell in _without_backslashes(cells)]
    return [path if path.isascii() else _as_spelt_on_disk(Path(path)).as_posix() for path in paths]


def relative_names(cells: Sequence[str], base: Path) -> list[str]:
    """Return each path from `base` or, if it lies outside, from the deepest folder that those share."""
    prefix = f"{base.absolute().as_posix().rstrip('/')}/"
    whole = "\n".join(["", *(names := tidied(cells))])
    if not any(mark in whole for mark in ("\\", "./", ":/", "\n/")):  # as in most long lists
        return names
    names = [tidy(cell.removeprefix(prefix)) for cell in _without_backslashes(cells)]
    names = [posixpath.normpath(name) if "./" in name else name for name in names]
    outside = [row for row, name in enumerate(names) if name.startswith("../") or _ROOT.match(name)]
    parts = [_ROOT.sub("", names[row]).split("/") for row in outside]
    shared = len(os.path.commonprefix([part[:-1] for part in parts]))  # noqa: RUF071 (lists of steps)
    for row, part in zip(outside, parts, strict=True):
        names[row] = "/".join(step for step in part[shared:] if step not in ("", ".."))
    return names


def with_extensions(cells: Sequence[str], base: Path, readers: Readers) -> list[str]:
    """Add to each path that lacks one the extension of its file. A missing file gets the usual one."""

    @cache
    def extensions(folder: str) -> dict[str, list[str]]:
        found = defaultdict(list)
        try:
            names = os.listdir(folder)  # noqa: PTH208 (pathlib takes several times as long)
        except (OSError, ValueError):
            names = []
        for name in names:
            stem, dot, extension = tidy(name).rpartition(".")
            found[stem].append(dot + extension)
            found[stem + dot + extension].append("")
        return found

    def extension(path: str) -> str | None:
        folder, _, name = path.rpartition("/")
        found = extensions(folder).get(tidy(name), [])
        if len(found) > 1 and "" not in found:
            read = {end: reader for end in found if (reader := readers.reader_name(path + end))}
            found = sorted(readers.foremost(read))
            if len(found) > 1:
                raise InputError(f"{path} is listed with no extension, and could be {' or '.join(found)}.")
        return min(found, default=None)

    ends = [extension(path) for path in locate(cells, base)]
    counts = Counter(end for end in ends if end is not None)
    usual = max(counts, key=counts.__getitem__, default="")
    return [cell + (usual if end is None else end) for cell, end in zip(cells, ends, strict=True)]


def _without_backslashes(cells: Sequence[str]) -> list[str]:
    return [cell.replace("\\", "/") for cell in cells]


def _as_spelt_on_disk(path: Path) -> Path:
    """macOS stores an accent apart from its letter, and a spreadsheet stores the two as one.

    Names on disk are mostly UTF-8, even where the locale is not.
    """
    if os.path.lexists(path) or path.parent == path:
        return path
    folder = _as_spelt_on_disk(path.parent)
    forms = (path.name, normalize("NFC", path.name), normalize("NFD", path.name))
    in_utf8 = [folder / os.fsdecode(form.encode(errors=sys.getfilesystemencodeerrors())) for form in forms]
    return next(filter(os.path.lexists, [*in_utf8, *(folder / form for form in forms)]), in_utf8[0])
