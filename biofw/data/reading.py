"""Chooses the reader of a sample's file, and calls it."""

import os
import re
import stat
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar

from biofw.calls import Call
from biofw.components.boundaries import Channel, Picture, RangeImage
from biofw.components.registry import Registry
from biofw.components.traits import Step
from biofw.data.conform import Sample, conform
from biofw.errors import AcquisitionError, InputError, PluginError, check_limit, plugin_error, unknown

MAX_FILE_BYTES = 1 << 30
HEAD_BYTES = 4096
"""How much of a file a reader's `recognises` gets."""


@dataclass(frozen=True)
class Readers:
    """The readers that a run may use."""

    own: Sequence[Step]
    """Those of plugin files and of this program, which come before the installed ones."""
    installed: Sequence[Step]
    UNREADABLE: ClassVar = "unreadable"
    """What `reader_name` gives for a file that may not be opened."""

    @classmethod
    def of(cls, registry: Registry) -> "Readers":
        """Import every available reader."""
        entries, readers = registry.entries["reader"], registry.build_all("reader")
        installed = [reader for reader in readers if entries[reader.name].installed]
        return cls([reader for reader in readers if reader not in installed], installed)

    def __iter__(self) -> Iterator[Step]:
        return iter([*self.own, *self.installed])

    def named(self, name: str) -> Step:
        """Return the reader of this name."""
        for reader in self:
            if reader.name == name:
                return reader
        raise unknown("reader", name, [reader.name for reader in self])

    def by_suffix(self, path: str) -> list[Step]:
        """Return the readers that claim files of this name."""
        name = path.lower()
        claiming = [reader for reader in self if name.endswith(tuple(reader.traits.suffixes))]
        if len(claiming) < 2:
            return claiming
        highest = max(reader.traits.precedence for reader in claiming)
        return [reader for reader in claiming if reader.traits.precedence == highest or reader in self.own]

    def foremost(self, files: Mapping[str, str]) -> dict[str, str]:
        """Of some files with their readers' names, keep those whose readers have the highest precedence."""
        precedence = {reader.name: reader.traits.precedence for reader in self}
        highest = max((precedence[name] for name in {*files.values()} & precedence.keys()), default=0)
        return {file: name for file, name in files.items() if precedence.get(name, highest) == highest}

    def choose(self, path: str, head: bytes) -> Step | None:
        """Return the reader that claims the file's suffix, unless the file's first bytes say otherwise."""
        claiming = self.by_suffix(path)
        willing = [one for one in claiming if one.traits.recognises is None or one.traits.recognises(head)]
        if len(willing) > 1 and len(willing := [one for one in willing if one in self.own] or willing) > 1:
            raise InputError(
                f"the readers {' and '.join(one.name for one in willing)} both take it. Choose one in a "
                f'protocol file, with reader = "{willing[0].name}" under [channels.NAME]'
            )
        if willing:
            return willing[0]
        recognising = (one for one in self if one.traits.recognises and one.traits.recognises(head))
        return next(recognising, claiming[0] if claiming else None)

    def reader_name(self, path: str) -> str | None:
        """Name the reader of a file that a folder holds, or return None if the file is clutter.

        A damaged sample has a reader too, so that it gets reported.
        """
        if claiming := self.by_suffix(path):
            return claiming[0].name
        try:
            _file_size(path)
            with Path(path).open("rb") as file:
                head = file.read(HEAD_BYTES)
        except PermissionError:  # it may be a sample, so reading it must fail aloud
            return self.UNREADABLE
        except (OSError, InputError):
            return None
        return reader.name if head and (reader := self.choose(path, head)) else None


def read_file(path: str | Path) -> bytes:
    """Return the bytes of a sample's file, or raise `InputError` if it is past the limit or no plain file."""
    check_limit(_file_size(path), MAX_FILE_BYTES, "bytes")
    with open(path, "rb", buffering=0) as file:  # noqa: PTH123 (a Path for each file is slow)
        return file.readall()


def read_sample(reader: Step, path: str, content: bytes, channel: Channel) -> Sample:
    """Call a reader on a file whose bytes are `content`, and return the sample that the first step gets."""
    extras = {"content": content, "channel": channel}
    with read_errors(path, reader.name), Call(reader.name, f"on {path}"):
        found = reader.component.read(Path(path), **{name: extras[name] for name in reader.traits.takes})
        has_facts = type(found) is tuple and len(found) == 2 and isinstance(found[1], Mapping)
        reading, facts = found if has_facts else (found, {})
        if not isinstance(reading, Picture | RangeImage | list) and not hasattr(reading, "__array__"):
            kinds = ", ".join(type(one).__name__ for one in (found if isinstance(found, tuple) else [found]))
            raise TypeError(f"it must return an array, or an array and a dictionary of facts, not ({kinds})")
        is_array = (
            reader.traits.modality not in ("", "image") and channel.kind is None and channel.white is None
        )
        sample = conform(reading, replace(channel, kind="array") if is_array else channel)
    return sample._replace(facts={str(key): str(fact) for key, fact in facts.items()}) if facts else sample


@contextmanager
def read_errors(path: str | Path, plugin: str = "") -> Iterator[None]:
    """Name the file in whatever goes wrong while it is read, unless that is a plugin's own fault."""
    try:
        yield
    except (AcquisitionError, PluginError):
        raise
    except InputError as error:
        if re.search(rf"(^| ){re.escape(str(path))}[ ,:]", str(error)):
            raise
        raise InputError(f"Cannot read {path}: {str(error).rstrip('.')}.") from error
    except MemoryError as error:
        raise InputError(f"Cannot read {path}: it does not fit in memory.") from error
    except (OSError, ValueError, EOFError) as error:
        cause = getattr(error, "strerror", None) or f"the plugin {plugin} says: {str(error)[:200]}"
        if isinstance(error, FileNotFoundError):
            cause = f"there is no {'such file' if error.filename in (None, str(path)) else error.filename}"
        raise InputError(f"Cannot read {path}: {cause}.") from error
    except (Exception, SystemExit) as error:
        raise plugin_error(plugin, error, f"on {path}") from error


def _file_size(path: str | Path) -> int:
    """Refuses folders, and the pipes and devices that a reader would wait on for ever."""
    status = os.stat(path)  # noqa: PTH116
    if not stat.S_ISREG(status.st_mode):
        raise InputError("it is a folder" if stat.S_ISDIR(status.st_mode) else "it is not a regular file")
    return status.st_size
