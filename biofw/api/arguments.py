"""What a run was asked to do: checked, and spelt again as the command that repeats it."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from numbers import Integral, Real
from pathlib import Path
from typing import Any

from biofw.api.shared_options import command_line
from biofw.components.registry import Registry
from biofw.errors import InputError, unknown
from biofw.files import PathLike
from biofw.protocols.load import load_protocol
from biofw.protocols.protocol import Protocol
from biofw.runs.file_names import numbered


@dataclass(frozen=True)
class Arguments:
    """The arguments of `evaluate` that can move a figure."""

    protocols: Sequence[Any]
    systems: Sequence[str] | Mapping[str, str]
    data: PathLike | Mapping[str, PathLike] | None
    """In a mapping, the key "" stands for every other protocol."""
    pattern: str | None
    format: str | None
    white: float | None
    metrics: Sequence[Any]
    plugins: Sequence[Any]
    seed: int
    fmrs: Sequence[float]
    by: str | None
    degrade: Sequence[str]
    keep_going: bool
    pictures: bool
    save_scores: bool

    def __post_init__(self) -> None:
        if not isinstance(self.seed, Integral) or not 0 <= self.seed < 2**63:
            raise InputError(f"The seed must be a whole number from 0 to 2**63 - 1, not {self.seed!r}.")
        if not isinstance(self.by, str | None):
            raise InputError(f"by names one column, not {self.by!r}.")
        if not self.protocols:
            raise InputError("Name at least one protocol.")
        if self.white is not None and not (isinstance(self.white, Real) and 0 < self.white < float("inf")):
            raise InputError(f"white is the stored value of white, such as 1 or 4095, not {self.white!r}.")
        for key in self._folders.keys() - {""}:
            if key not in (names := [name for source in self.protocols for name in _names(source)]):
                raise InputError(f"--data: {unknown('protocol', key, names)}")

    @property
    def _folders(self) -> Mapping[str, PathLike]:
        return self.data if isinstance(self.data, Mapping) else {"": self.data} if self.data else {}

    def load_protocols(self, registry: Registry) -> list[Protocol]:
        """Load each protocol, under a name that no other has."""
        for source in self.protocols:
            is_system = isinstance(source, str) and source in registry.entries["system"]
            if is_system and source not in registry.entries["protocol"] and not Path(source).exists():
                raise InputError(f"{source} is a system, not a protocol. Put -s before each system.")
        load = partial(
            load_protocol, seed=self.seed, pattern=self.pattern, format=self.format, white=self.white
        )
        loaded = [load(source, registry, data=self._folder(source)) for source in self.protocols]
        names = numbered([protocol.name for protocol in loaded])
        return [replace(protocol, name=name) for protocol, name in zip(loaded, names, strict=True)]

    def _folder(self, source: Any) -> Path | None:
        """The protocol's own folder; or else the common one, or its subfolder of the protocol's name."""
        names = _names(source)
        if own := [self._folders[name] for name in names if name in self._folders]:
            return Path(own[0]).expanduser()
        if "" not in self._folders:
            return None
        common = Path(self._folders[""]).expanduser()
        has_own = names and not Path(names[0]).exists() and (common / names[0]).is_dir()
        return common / names[0] if has_own else common

    def command(self) -> list[str]:
        """Return the command that repeats the run, or nothing if a protocol was in memory."""
        if not all(map(_names, self.protocols)):
            return []
        lines = self.systems
        if isinstance(lines, Mapping):
            lines = [f"{name} = {line}" if name.isidentifier() else line for name, line in lines.items()]
        options = {
            "-s": lines,
            "--data": [f"{key}={folder}" if key else folder for key, folder in self._folders.items()],
            "--pattern": self.pattern,
            "--format": self.format,
            "--white": self.white,
            "--metric": self.metrics,
            "--plugin": self.plugins,
            "--degrade": self.degrade,
            "--by": self.by,
            "--fmr": self.fmrs,
            "--seed": self.seed,
            "--keep-going": self.keep_going,
            "--pictures": self.pictures,
            "--save-scores": self.save_scores,
        }
        return command_line("evaluate", self.protocols, options)


def _names(source: Any) -> list[str]:
    """What --data may call a protocol: as it was given, or by its file's stem."""
    return [os.fspath(source), Path(source).stem] if isinstance(source, str | os.PathLike) else []
