"""The arguments of `evaluate` and `measure`: checked, and spelt again as the command that repeats a run."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import numpy as np

from biofw.components.hooks import DEFINITIONS
from biofw.components.parameters import values_of
from biofw.components.registry import Registry
from biofw.components.traits import Step
from biofw.data.declarations import Declarations, paired_joins
from biofw.data.memory import is_table
from biofw.data.text import normalise
from biofw.errors import InputError, unknown
from biofw.files import PathLike, numbered
from biofw.metrics.catalogue import is_built_in
from biofw.metrics.summary import DEFAULT_FMRS
from biofw.protocols.load import load_protocol
from biofw.protocols.protocol import Protocol
from biofw.protocols.role_counts import trials_due
from biofw.systems.requests import Request
from biofw.systems.syntax import build_call, read_line
from biofw.systems.system_tree import steps

RETRIEVAL_METRICS = ("map", "minp")
"""A rule on cameras calls for these."""


def as_list(given: Any) -> list[Any]:
    """Return one thing, or several, as a list."""
    if given is None:
        return []
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def column_names(given: Any) -> list[str]:
    """Return one column's name, or several, each once and in its one form."""
    return list(dict.fromkeys(normalise(str(name)) for name in as_list(given)))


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


def command_line(command: str, arguments: Sequence[object], **options: Any) -> list[str]:
    """Return the words of the command that repeats a run, or nothing if an argument was in memory."""
    words, files = ["biofw", command, *map(str, arguments)], [*arguments]
    joins = paired_joins(options.pop("join", None), options.pop("join_columns", None))
    options["columns"] = Declarations(options.get("columns")).text
    for name, given in options.items():
        option = ("--" if name[1:] else "-") + name.replace("_", "-")
        values = [given] if is_table(given) else as_list(given)
        files += [value for value in values if is_table(value)]
        if isinstance(given, bool):
            words += [option] * given
        elif (name, values) != ("fmr", list(DEFAULT_FMRS)) and not any(map(is_table, values)):
            words += [word for value in values for word in (option, str(value))]
    for source, columns in joins:
        files.append(source)
        words += ["--join", str(source), *["--join-columns", str(Declarations(columns).text)] * bool(columns)]
    return words if all(isinstance(one, str | os.PathLike) for one in files) else []


def with_fars(fmr: Any, fars: Sequence[float]) -> list[float]:
    """Return the target FMRs of a run, in which the rates of `--far` take the place of the default ones."""
    return [*fars] if fars and fmr is DEFAULT_FMRS else [*dict.fromkeys([*target_fmrs(fmr), *fars])]


def target_fmrs(given: Any, option: str = "--fmr") -> list[float]:
    """Return one target FMR, or several, as a list without repeats. Raise `InputError` if one is no rate."""
    fmrs = as_list(given.ravel() if isinstance(given, np.ndarray) else given)
    if wrong := [fmr for fmr in fmrs if not (isinstance(fmr, Real) and 0 <= float(fmr) < 1)]:
        raise InputError(
            f"{option} is a fraction between 0 and 1, such as 0.001 for 0.1%, or 0; not {wrong[0]}."
        )
    return list(dict.fromkeys(map(float, fmrs)))


def check_options(seed: object, by: object, white: object) -> None:
    """Raise `InputError` if one of these arguments of `evaluate` has a value that it cannot take."""
    if not isinstance(seed, Integral) or not 0 <= int(seed) < 2**63:
        raise InputError(f"The seed must be a whole number from 0 to 2**63 - 1, not {seed!r}.")
    if not isinstance(by, str | None):
        raise InputError(f"by names one column, not {by!r}.")
    if white is not None and not (isinstance(white, Real) and 0 < float(white) < float("inf")):
        raise InputError(f"white is the stored value of white, such as 1 or 4095, not {white!r}.")


def step_options(device: object, batch_size: object) -> dict[str, object]:
    """Return those of these arguments of `evaluate` that were given, as parameters for its steps."""
    if batch_size is not None and not (isinstance(batch_size, int) and batch_size >= 1):
        raise InputError(f"--batch-size must be a whole number from 1 up, not {batch_size!r}.")
    options = {"device": None if device is None else str(device), "batch_size": batch_size}
    return {name: value for name, value in options.items() if value is not None}


def check_device_is_used(device: object, requests: Sequence[Request]) -> None:
    """Raise `InputError` if a device other than the CPU is named, and no step can run on one."""
    taking = (step for it in requests for step in steps(it.system) if "device" in values_of(step.component))
    if str(device or "cpu") != "cpu" and not any(taking):
        raise InputError(
            f"--device {device} would do nothing: no step of these systems has a parameter `device`."
        )


def load_protocols(
    sources: Sequence[Any], folders: Mapping[str, PathLike], registry: Registry, **options: Any
) -> list[Protocol]:
    """Load each protocol, under a name that no other has. The folder under "" serves those that have none."""
    if not sources:
        raise InputError("Name at least one protocol.")
    for key in folders.keys() - {"", *(names := [name for source in sources for name in _names(source)])}:
        raise InputError(f"--data: {unknown('protocol', key, names)}")
    for source in sources:
        is_system = isinstance(source, str) and source in registry.entries["system"]
        if is_system and source not in registry.entries["protocol"] and not Path(source).exists():
            raise InputError(f"{source} is a system, not a protocol. Put -s before each system.")
    loaded = [load_protocol(it, registry, data=_folder(_names(it), folders), **options) for it in sources]
    halves = {
        tuple(map(bool, trials_due(it, it.folds))) for it in loaded if it.kind == "pairs" and loaded[1:]
    }
    if len(loaded) == 2 and halves == {(True, False), (False, True)} and all(map(_is_bare_list, sources)):
        # One has only genuine pairs and the other only impostors', so they are one test.
        options["pairs"] = sources
        both = load_protocol(None, registry, data=_folder([], folders), **options)
        loaded = [replace(both, name="-".join(it.name for it in loaded))]
    names = numbered([protocol.name for protocol in loaded])
    return [replace(protocol, name=name) for protocol, name in zip(loaded, names, strict=True)]


def _folder(names: Sequence[str], folders: Mapping[str, PathLike]) -> Path | None:
    """Return the protocol's own folder; or else the common one, or its subfolder of the protocol's name."""
    if (key := next((name for name in (*names, "") if name in folders), None)) is None:
        return None
    folder = Path(folders[key]).expanduser()
    has_own = not key and names and not Path(names[0]).exists() and (folder / names[0]).is_dir()
    return folder / names[0] if has_own else folder


def _names(source: Any) -> list[str]:
    """What --data may call a protocol: as it was given, or by its file's stem."""
    return [os.fspath(source), Path(source).stem] if isinstance(source, str | os.PathLike) else []


def _is_bare_list(source: Any) -> bool:
    return bool(_names(source)) and Path(source).is_file() and Path(source).suffix.lower() != ".toml"
