"""What a run was asked to do: checked, and spelt again as the command that repeats it."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import numpy as np

from biofw.components.hooks import DEFINITIONS
from biofw.components.registry import Registry
from biofw.components.steps import Step
from biofw.errors import InputError, unknown
from biofw.files import PathLike
from biofw.metrics.catalogue import is_built_in
from biofw.metrics.summary import DEFAULT_FMRS
from biofw.protocols.load import load_protocol
from biofw.protocols.protocol import Protocol
from biofw.runs.file_names import numbered
from biofw.systems.syntax import build_call, read_line


def as_list(given: Any) -> list[Any]:
    """Return one thing, or several, as a list."""
    if given is None:
        return []
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def metric_lines(given: Any) -> list[str]:
    """Return `--metric`'s texts for one metric or several: texts, decorated functions, or texts by name."""
    if isinstance(given, Mapping):
        return [f"{name} = {line}" for name, one in given.items() for line in metric_lines(one)]
    names = {id(found.target): name for (_, space, name), found in DEFINITIONS.items() if space == "metric"}
    lines = [names.get(id(one), one) for one in as_list(given)]
    if wrong := [line for line in lines if not isinstance(line, str)]:
        raise InputError(
            f'A metric is a text such as "min_dcf(prior=0.05)", or a decorated function, not {wrong[0]!r}.'
        )
    return lines


def parse_metrics(lines: Sequence[str], registry: Registry) -> dict[str, Step]:
    """Return each metric by its key in the results: the name before `=`, or else the whole text."""
    metrics: dict[str, Step] = {}
    for text in lines:
        if is_built_in(key := read_line(text).label or text.strip()):
            raise InputError(f"{key} is a figure that every run has if it can. --metric adds a plugin's.")
        if metrics.setdefault(key, metric := build_call(text, registry, "metric")) != metric:
            raise InputError(f"Two metrics are called {key}. Rename one.")
    return metrics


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


def command_line(command: str, arguments: Iterable[object], options: Mapping[str, Any]) -> list[str]:
    """Return the words of a command. An option is True or False for a flag, and otherwise has any values."""
    words = ["biofw", command, *map(str, arguments)]
    for option, given in options.items():
        if isinstance(given, bool):
            words += [option] * given
        elif (option, as_list(given)) != ("--fmr", list(DEFAULT_FMRS)):
            words += [word for value in as_list(given) for word in (option, str(value))]
    return words


def target_fmrs(given: Any) -> list[float]:
    """Return one target FMR, or several, as a list without repeats. Raise `InputError` if one is no rate."""
    fmrs = as_list(given.ravel() if isinstance(given, np.ndarray) else given)
    if wrong := [fmr for fmr in fmrs if not (isinstance(fmr, Real) and 0 < float(fmr) < 1)]:
        raise InputError(f"--fmr is a fraction between 0 and 1, such as 0.001 for 0.1%, and not {wrong[0]}.")
    return list(dict.fromkeys(map(float, fmrs)))


def _names(source: Any) -> list[str]:
    """What --data may call a protocol: as it was given, or by its file's stem."""
    return [os.fspath(source), Path(source).stem] if isinstance(source, str | os.PathLike) else []
