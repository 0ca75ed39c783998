"""From a table to samples: their subjects, names and channels."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from biofw.arrays import Array
from biofw.components.boundaries import Channel
from biofw.data.columns import CHANNELS, attack_column
from biofw.data.paths import locate, relative_names
from biofw.data.reading import Readers
from biofw.data.readings import FILE_NAME
from biofw.data.samples import Arrays, Files, Samples, Store
from biofw.data.tables import Table
from biofw.data.text import normalise
from biofw.errors import InputError, unknown
from biofw.protocols.schema import ChannelSection

_NUMBERED = re.compile(r"(.*?)(\d{1,9})")
_STAR = "0star0"
"""Stands for a `*` while a name is normalised."""


class Channels(Mapping[str, Store]):
    """The store of each channel. It lists the known and declared ones, but gives any that is named."""

    def __init__(
        self, table: Table, declared: Mapping[str, ChannelSection], readers: Readers, white: float | None
    ) -> None:
        self.declared = declared
        self._table, self._readers, self._white = table, readers, white
        self._stores: dict[str, Store] = {}
        for name, section in declared.items():
            if section.columns is not None:
                table.arrays[name] = _take_columns(table, _matching_columns(table, section.columns))
        names = dict.fromkeys((*CHANNELS, *declared, *table.arrays))
        self._names = [name for name in names if name in table or name in table.arrays]
        files = [] if self._names else _file_columns(table)
        if not self._names and set(files) <= {"name"} and (numbered := _numbered_columns(table)):
            table.arrays["embedding"], self._names = _take_columns(table, numbered), ["embedding"]
        elif len(files) == 1:
            self._names = files

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __getitem__(self, name: str) -> Store:
        name = normalise(name)
        if name not in self._stores:
            self._stores[name] = self._store(name)
        return self._stores[name]

    def _store(self, name: str) -> Store:
        channel, arrays = default_channel(name, self._white), self._table.arrays.get(name)
        if (
            arrays is None
            and name == "embedding"
            and name not in self._table
            and (numbered := _numbered_columns(self._table))
        ):
            arrays = _take_columns(self._table, numbered)
        if arrays is not None and next((array.ndim for array in arrays if array is not None), 0) == 1:
            channel = replace(channel, kind="array")
        if section := self.declared.get(name):
            hole = None if section.hole == "none" else section.hole
            modality = section.modality or ("vector" if section.columns else "")
            kind = section.kind or channel.kind or (None if modality in ("", "image") else "array")
            white = section.white or channel.white
            channel = Channel(name, kind, white, hole, section.nearer, section.reader, modality)
        if arrays is not None:
            return Arrays(arrays, channel)
        if name not in self._table:
            raise KeyError(name)
        if channel.reader:
            self._readers.named(channel.reader)
        return Files(locate(self._table.text(name), self._table.base), channel, self._readers)


def _numbered_columns(table: Table) -> list[str]:
    """Return the most columns that differ only in their number, such as `f0`, `f1` and `f2`, in its order."""
    numbered: dict[str, dict[int, str]] = defaultdict(dict)
    for found in filter(None, map(_NUMBERED.fullmatch, table.columns)):
        numbered[found[1]][int(found[2])] = found[0]
    most = max(numbered.values(), key=len, default={})
    return [most[number] for number in sorted(most)] if len(most) > 1 else []


def _matching_columns(table: Table, wanted: Sequence[str]) -> list[str]:
    """Return the columns of these names, in which a `*` stands for any text."""
    names: dict[str, None] = {}
    for text in wanted:
        pattern = ".*".join(map(re.escape, normalise(text.replace("*", _STAR)).split(_STAR)))
        found = [name for name in table.columns if re.fullmatch(pattern, name) and name != "subject"]
        if not found:
            raise InputError(f"{table.origin}: {unknown('column', text, table.columns)}")
        names |= dict.fromkeys(found)
    return list(names)


def _take_columns(table: Table, names: Sequence[str]) -> Array:
    """Take some columns out of a table, as a vector for each row."""
    vectors = np.stack([table.numbers(name) for name in names], axis=1)
    for name, finite in zip(names, np.isfinite(vectors).T, strict=True):
        table.refuse(f"the column {name!r} must hold a number", np.flatnonzero(~finite))
        del table.columns[name]
    return vectors


def default_channel(name: str, white: float | None = None) -> Channel:
    """Return how the channel of this name is read where a protocol declares nothing."""
    if name in ("range", "depth"):
        return Channel(name, "range")
    return Channel(name, "array") if name == "embedding" else Channel(name, white=white)


def make_samples(table: Table, channels: Channels) -> Samples:
    """Return the samples that a table lists. Each column that has no other meaning is metadata."""
    subjects = table.names("subject")
    if not subjects:
        raise InputError(f"{table.origin} lists no samples.")
    table.refuse("the subject is empty", np.flatnonzero(subjects.equal_to("")))
    for name in channels.declared.keys() - table.arrays.keys():
        table.text(name)
    hidden = {"subject", "person", "role", attack_column(table.columns), *channels}
    metadata = {name: table.deferred_text(name) for name in table.columns if name not in hidden}
    names = _names(table, subjects, list(channels))
    return Samples(names, subjects, channels, metadata, table.origin, table.lines, _people(table))


def name_within_people(table: Table) -> None:
    """Where several people have a subject of one name, such as `left`, call each subject `person/subject`.

    The name as it was given stays in the column `instance`.
    """
    if (people := _people(table)) is not None:
        subjects = table.names("subject")
        if len(set(both := list(zip(people, subjects, strict=True)))) > len(subjects.values):
            table.columns.setdefault("instance", subjects)
            table.columns["subject"] = [subject and f"{person}/{subject}" for person, subject in both]


def _people(table: Table) -> Sequence[str] | None:
    if "person" not in table or not any((people := table.names("person")).values):
        return None
    table.refuse("the person is empty", np.flatnonzero(people.equal_to("")))
    return people


def has_one_source(table: Table, samples: Samples) -> bool:
    """Tell whether every system reads the same data, whichever channel it names."""
    return len({*samples.channels, *_file_columns(table)} - table.views - {"name"}) <= 1


def _file_columns(table: Table) -> list[str]:
    others = [name for name in table.columns if name != "subject"]
    return [name for name in others if FILE_NAME.fullmatch(max(table.head(name, 100)))]


def _names(table: Table, subjects: Sequence[str], channels: Sequence[str]) -> list[str]:
    """A sample's first path; failing that its `name`, if those differ; failing that its subject and index."""
    columns = [table.text(name) for name in channels if name in table.columns]
    given = table.text("name") if "name" in table else ()
    if not columns and len(set(given)) == len(subjects):
        columns = [given]
    if not columns:
        columns = [table.text(name) for name in _file_columns(table)]
    if not columns and not table.arrays:
        raise InputError(
            f"{table.origin} has no column of files. Name one {', '.join(CHANNELS)}, or declare a "
            "channel in a protocol file: a column of files, or `columns` of numbers. "
            f"Its columns are: {', '.join(table.columns)}."
        )
    names = relative_names(columns[0], table.base) if columns else [""] * len(subjects)
    for cells in (cells for cells in columns[1:] if not all(names)):
        names = [name or other for name, other in zip(names, relative_names(cells, table.base), strict=True)]
    named = enumerate(zip(names, subjects, strict=True))
    return names if all(names) else [name or f"{subject}[{row}]" for row, (name, subject) in named]
