"""Samples found in a folder: by a subfolder for each subject, or by a file-name pattern."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from biofw import InputError, Pattern, Readers, Table, counted, natural_key, some, tidy
from biofw_plugins.formats.folder_checks import (
    check_bare_folder,
    check_one_kind,
    describe_subjects,
    find_sidecars,
)

MAX_DEPTH = 32

# A .thm file is a camera's thumbnail.
_HIDDEN = re.compile(r"/(?:\.|(?:__MACOSX|@eaDir|\$RECYCLE\.BIN)/)|\.(?i:thm)$")


@dataclass(frozen=True)
class Folder:
    """A folder of samples: a subfolder for each subject, or file names that a pattern reads.

    pattern: how a path gives the subject and other columns. Without one, the folder must be subject/file.
    channel: the channel that the files are. By default `image`.
    """

    pattern: str | None = None
    channel: str | None = None

    scores: ClassVar[bool] = False

    def read_list(self, path: Path, readers: Readers) -> Table:
        return list_folder(path, self.pattern, self.channel, readers)


def list_folder(folder: Path, pattern: str | None, channel: str | None, known: Readers) -> Table:
    """List a folder's samples in natural order, as the files of `channel`, with the pattern's columns.

    Without a pattern the folder must be subject/file. The notes say how it was read and what was left out.
    """
    parsed = Pattern.parse("{subject}/*" if pattern is None else pattern)
    readers, clutter = _find_samples(folder, known)
    readers, lesser = _foremost(readers, parsed, known)
    unknown = (name for name in clutter if not _HIDDEN.search(f"/{name}"))
    if not readers or (not _any_fits(readers, parsed) and _any_fits(unknown, parsed)):
        only = f", only {some(clutter)}. For such files, write a reader with @biofw.reader" if clutter else ""
        raise InputError(f"{folder} holds no images or other samples that a reader knows{only}.")
    clutter += lesser
    if pattern is None:
        sidecars = set(find_sidecars(dict.fromkeys(readers, ()), readers))
        check_bare_folder(folder, [name for name in readers if name not in sidecars])
    rows = {name: row for name in readers if (row := parsed.read(tidy(name)))}
    if not rows:
        raise InputError(f"No file in {folder} fits the pattern {pattern!r}. It holds {some(list(readers))}")
    notes = _skipped(clutter, "holding no sample")
    reason = "outside the subjects' folders" if pattern is None else "not fitting the pattern"
    notes += _skipped([name for name in readers if name not in rows], reason)
    accompanying = find_sidecars(rows, readers)
    notes += _skipped(accompanying, "accompanying a picture")
    for name in accompanying:
        del rows[name]
    check_one_kind(folder, rows, readers, parsed.text, known)
    names = list(rows)
    columns = dict[str, Sequence[str]](zip(parsed.fields, zip(*rows.values(), strict=True), strict=True))
    whose = zip(*(columns[name] for name in ("person", "subject") if name in columns), strict=True)
    notes.append(f"The folder was read as '{parsed.text}': {describe_subjects([*map('/'.join, whose)])}.")
    columns[channel or "image"] = names
    views = set()
    if channel is None and names[0].lower().endswith(".npy"):
        columns["embedding"] = names
        views.add("embedding")
    return Table(folder.absolute().name, columns, base=folder, notes=notes, files=names, views=views)


def _find_samples(folder: Path, known: Readers) -> tuple[dict[str, str], list[str]]:
    """Return the name of each sample's reader by the sample's path, and the paths of the other files."""
    root = str(folder.absolute())
    readers, clutter = {}, []
    for name in _walk(root, "", ()):
        if not _HIDDEN.search(f"/{name}") and (reader := known.reader_name(f"{root}/{name}")):
            readers[name] = reader
        else:
            clutter.append(name)
    return readers, clutter


def _foremost(readers: dict[str, str], pattern: Pattern, known: Readers) -> tuple[dict[str, str], list[str]]:
    """Set aside the files of lower precedence than some that fit, such as notes beside pictures."""
    kept: dict[str, str] = {}
    while len(kept) < len(readers):
        best = known.foremost({name: reader for name, reader in readers.items() if name not in kept})
        kept |= best
        if _any_fits(best, pattern):
            break
    return {name: it for name, it in readers.items() if name in kept}, [
        it for it in readers if it not in kept
    ]


def _any_fits(names: Iterable[str], pattern: Pattern) -> bool:
    return any(pattern.read(tidy(name)) for name in names)


def _walk(folder: str, prefix: str, links: tuple[str, ...]) -> Iterator[str]:
    try:
        with os.scandir(folder) as scan:
            entries = list(scan)
        if len(entries) > 1:
            entries.sort(key=_order)
        for entry in entries:
            if not entry.is_dir():
                yield prefix + entry.name
                continue
            target = (os.path.realpath(entry.path),) if entry.is_symlink() else ()
            if prefix.count("/") >= MAX_DEPTH or (target and target[0] in links):
                raise InputError(
                    f"{entry.path} links to a folder above it, or lies over {MAX_DEPTH} folders deep."
                )
            yield from _walk(entry.path, f"{prefix}{entry.name}/", links + target)
    except OSError as error:
        raise InputError(f"Cannot list the folder {folder}: {error.strerror}.") from None


def _order(entry: os.DirEntry[str]) -> tuple[list[str | int], list[str | int], str]:
    name = tidy(entry.name)
    stem, dot, extension = name.rpartition(".")
    return (natural_key(stem), natural_key(extension), name) if dot else (natural_key(name), [], name)


def _skipped(names: list[str], reason: str) -> list[str]:
    return [f"Skipped {counted(len(names), 'file')} {reason}: {some(names, 2)}"] if names else []
