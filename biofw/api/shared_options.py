"""The options that `evaluate` and `measure` share, checked and parsed."""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from biofw.components.hooks import DEFINITIONS
from biofw.components.registry import Registry
from biofw.components.steps import Step
from biofw.errors import InputError
from biofw.metrics.catalogue import is_built_in
from biofw.metrics.summary import DEFAULT_FMRS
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
