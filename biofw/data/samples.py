"""A protocol's samples: their names, subjects and metadata, and where each channel is stored."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import xxhash

from biofw.arrays import Array, Bools, Ints, as_run
from biofw.components.boundaries import Channel
from biofw.data.conform import Sample, conform
from biofw.data.reading import HEAD_BYTES, Readers, read_errors, read_file, read_sample
from biofw.data.text import Names, text_hashes
from biofw.errors import InputError


class Fetched(NamedTuple):
    """A sample that is identified, but not yet decoded."""

    digest: bytes
    """Stands for all the bytes that its array is made from."""
    decode: Callable[[], Sample]
    reader: str | None = None
    """The name of its reader, if it is a file."""


def array_digest(array: Array) -> bytes:
    """Return a digest that is equal for equal arrays, whatever file they came from."""
    digest = xxhash.xxh3_128(f"{array.dtype.str}{array.shape}".encode())
    digest.update(np.ascontiguousarray(array).reshape(-1).data)
    return digest.digest()


@dataclass(frozen=True)
class Files:
    """A channel with a file for each sample."""

    paths: Sequence[str]
    """Absolute, or empty where a sample lacks the channel."""
    channel: Channel
    readers: Readers

    @property
    def modality(self) -> str:
        """What the protocol, or else the first file's reader, declares the samples to be, if either does."""
        if self.channel.modality or self.channel.kind in ("image", "range"):
            return self.channel.modality
        name = self.channel.reader or self.readers.reader_name(next(filter(None, self.paths), ""))
        return next((reader.traits.modality for reader in self.readers if reader.name == name), "")

    def present(self) -> Bools:
        """Mark the samples that have this channel."""
        return np.fromiter(map(bool, self.paths), bool, len(self.paths))

    def select(self, rows: Ints) -> "Files":
        """Return the store of these rows alone."""
        return replace(self, paths=[self.paths[row] for row in rows.tolist()])

    def fetch(self, row: int) -> Fetched:
        """Read a sample's file, and any that it refers to. Raise `InputError` if that cannot be done."""
        path, named = self.paths[row], self.channel.reader
        with read_errors(path):
            content = read_file(path)
            reader = self.readers.named(named) if named else self.readers.choose(path, content[:HEAD_BYTES])
            if not content and reader is None:
                raise InputError("it is empty")
            if reader is None:
                raise InputError(
                    "it is not in a format that any reader knows. `biofw plugins` lists the readers, and "
                    "@biofw.reader makes one of a function"
                )
        digest = xxhash.xxh3_128(content)
        if companions := reader.traits.companions:
            with read_errors(path, reader.name):
                for companion in companions(Path(path), content):
                    digest.update(read_file(companion))
        decode = partial(read_sample, reader, path, content, self.channel)
        return Fetched(digest.digest(), decode, reader.name)


@dataclass(frozen=True)
class Arrays:
    """A channel whose samples are arrays already."""

    arrays: Array | Sequence[Array | None]
    """A stack, which may be memory-mapped, or a list with None where a sample lacks the channel."""
    channel: Channel

    @property
    def modality(self) -> str:
        """What the protocol declares the samples to be, if it does."""
        return self.channel.modality

    @property
    def is_features(self) -> bool:
        """Whether the stack can serve as features as it is, because reading would change none of its rows."""
        if not isinstance(stack := self.arrays, np.ndarray):
            return False
        numeric = stack.dtype.kind in "biuf" and stack.dtype.isnative and stack.size > 0
        return numeric and (stack.ndim == 2 or (stack.ndim > 2 and self.channel.kind == "array"))

    def present(self) -> Bools:
        """Mark the samples that have this channel."""
        if isinstance(self.arrays, np.ndarray):
            return np.ones(len(self.arrays), bool)
        return np.array([array is not None for array in self.arrays], bool)

    def select(self, rows: Ints) -> "Arrays":
        """Return the store of these rows alone. Consecutive rows of a stack are not copied."""
        if not isinstance(self.arrays, np.ndarray):
            return replace(self, arrays=[self.arrays[row] for row in rows.tolist()])
        return replace(self, arrays=self.arrays[as_run(rows)])

    def fetch(self, row: int) -> Fetched:
        """Identify one sample."""
        array = np.asarray(self.arrays[row])
        return Fetched(array_digest(array), partial(conform, array, self.channel))


Store = Files | Arrays


@dataclass(frozen=True)
class Samples:
    """A table of samples. Everything else refers to a sample by its row here."""

    names: Sequence[str]
    """Each sample's path within the data set: never absolute, and with forward slashes."""
    subjects: Sequence[str]
    channels: Mapping[str, Store]
    metadata: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The other columns, by normalised name, without subject, person, role and attack."""
    origin: str = ""
    """The list that names the samples, for messages."""
    lines: Sequence[int | str] | None = None
    """Each sample's line in `origin`, with its file where there are several."""
    people: Sequence[str] | None = None
    """Each sample's person, where one person may be several subjects, such as two eyes."""

    def __len__(self) -> int:
        return len(self.names)

    @property
    def subject_names(self) -> list[str]:
        """The distinct subjects, sorted."""
        return self._subjects.values

    @cached_property
    def subject_numbers(self) -> Ints:
        """Each sample's index into `subject_names`."""
        return self._subjects.codes.astype(np.int64)

    @cached_property
    def _subjects(self) -> Names:
        return Names.of(self.subjects)

    @cached_property
    def name_hashes(self) -> Array:
        """A hash of each sample's name."""
        return text_hashes(self.names)

    @cached_property
    def person_numbers(self) -> Ints:
        """Each sample's person, numbered from 0. Without a column `person`, each subject is one."""
        if self.people is None:
            return self.subject_numbers
        return Names.of(self.people).codes

    @cached_property
    def person_names(self) -> list[str]:
        """The distinct people, sorted."""
        return self.subject_names if self.people is None else sorted(set(self.people))

    def describe(self, row: int) -> str:
        """Return what a message calls a sample: its name, and its row in the list if there is one."""
        where = "" if self.lines is None else f" ({self.origin}, row {self.lines[row]})"
        return f"{self.names[row]}{where}"
