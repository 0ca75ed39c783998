"""The kinds of plugin, and how a class's methods tell which kind it is."""

import re
from dataclasses import is_dataclass
from typing import Literal, get_args

from biofw.errors import PluginError

ComponentKind = Literal["preprocessor", "extractor", "projector", "matcher", "fuser"]
Kind = Literal[ComponentKind, "reader", "format", "metric", "protocol", "system"]
Namespace = Literal["component", "reader", "format", "metric", "protocol", "system"]
"""Names must differ within a namespace. The five kinds of component share one."""

# `fit` comes after `compare` and `fuse`, because matchers and fusers may have one too.
METHODS: dict[str, Kind] = {
    "preprocess": "preprocessor",
    "extract": "extractor",
    "extract_batch": "extractor",
    "compare": "matcher",
    "fuse": "fuser",
    "fit": "projector",
    "read": "reader",
    "read_list": "format",
    "measure": "metric",
    "measure_trials": "metric",
    "measure_ranks": "metric",
}

_REQUIRED: dict[Kind, tuple[str, tuple[str, ...]]] = {
    "matcher": ("direction", ("distance", "similarity")),
    "metric": ("better", ("lower", "higher")),
}


def namespace_of(kind: Kind) -> Namespace:
    """Return the namespace in which plugins of this kind are named."""
    return next((namespace for namespace in get_args(Namespace) if namespace == kind), "component")


def decorator_of(kind: Kind) -> str:
    """Return the decorator that declares a plugin of this kind, as an author writes it."""
    return "@biofw.list_format" if kind == "format" else f"@biofw.{kind}"


def kind_of(cls: type) -> Kind:
    """Return the kind of a plugin's class. Raise `PluginError` if the class breaks that kind's rules."""
    kind = next((kind for method, kind in METHODS.items() if callable(getattr(cls, method, None))), None)
    name = cls.__name__
    if kind is None:
        raise PluginError(f"{name} is no component: it has none of the methods {', '.join(METHODS)}.")
    if not is_dataclass(cls):
        raise PluginError(f"{name} must be a frozen dataclass: decorate it with {decorator_of(kind)}.")
    if kind in ("preprocessor", "extractor") and hasattr(cls, "fit"):
        raise PluginError(f"The {kind} {name} would never be fitted. A step that learns is a projector.")
    if kind in _REQUIRED and getattr(cls, _REQUIRED[kind][0], None) not in _REQUIRED[kind][1]:
        trait, (one, other) = _REQUIRED[kind]
        raise PluginError(f'The {kind} {name} must set {trait} = "{one}" or "{other}".')
    if kind == "fuser" and not hasattr(cls, "gallery_dependent"):
        raise PluginError(f"The fuser {name} must set gallery_dependent = True or False.")
    if kind == "reader" and not getattr(cls, "suffixes", None):
        raise PluginError(f'The reader {name} must name its files\' suffixes, as in @biofw.reader(".dat").')
    return kind


def summary_of(cls: type) -> str:
    """Return the first line of a class's own docstring, or "" if it has none."""
    first_line = (cls.__doc__ or "").strip().partition("\n")[0]
    # A dataclass without a docstring gets its signature as one.
    return "" if first_line.startswith(f"{cls.__name__}(") else first_line


def default_name(cls: type) -> str:
    """Return a class's name in snake case: `RowMeans` becomes `row_means`."""
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", cls.__name__).lower()
