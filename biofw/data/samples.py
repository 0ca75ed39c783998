"""A protocol's samples: their names, subjects and metadata, and the store of each channel."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from biofw.arrays import Ints
from biofw.data.stores import Store


@dataclass(frozen=True)
class Samples:
    """A table of samples. Everything else refers to a sample by its row here."""

    names: Sequence[str]
    """Each sample's path within the data set: never absolute, and with forward slashes."""
    subjects: Sequence[str]
    channels: Mapping[str, Store]
    metadata: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The other columns, by normalised name, without subject, role and attack."""
    origin: str = ""
    """The list that names the samples, for messages."""
    lines: Sequence[int | str] | None = None
    """Each sample's line in `origin`, with its file where there are several."""

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def subject_names(self) -> list[str]:
        """The distinct subjects, sorted."""
        return sorted(set(self.subjects))

    @cached_property
    def subject_numbers(self) -> Ints:
        """Each sample's index into `subject_names`."""
        number = {name: index for index, name in enumerate(self.subject_names)}
        return np.fromiter(map(number.__getitem__, self.subjects), np.int64, len(self))

    def describe(self, row: int) -> str:
        """Return what a message calls a sample: its name, and its row in the list if there is one."""
        where = "" if self.lines is None else f" ({self.origin}, row {self.lines[row]})"
        return f"{self.names[row]}{where}"
