"""The pluggy hooks, one for each namespace, and what they return.

A package that only decorates its plugins needs none of them. A hook lets it list plugins without importing
them.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import pluggy

from biofw.components.kinds import Kind, Namespace

hookimpl = pluggy.HookimplMarker("biofw")
_hookspec = pluggy.HookspecMarker("biofw")


@dataclass(frozen=True)
class Reference:
    """A component, reader, list format or metric that is imported only when a run needs it."""

    target: str
    """Where it is, as `"module:Class"`."""
    kind: Kind
    """The kind of plugin that it is."""
    summary: str
    """The first line of its docstring."""
    requires: str | None = None
    """An optional module without which it is unavailable."""
    extra: str | None = None
    """The extra of the plugin's package that installs `requires`."""


@dataclass(frozen=True)
class NamedSystem:
    """A system line that users run by its name."""

    system: str
    """The line, such as `"resize(64, 64) | lbp_histogram | chi_square"`."""
    summary: str = ""
    """One sentence on what it is."""
    baseline: bool = False
    """Whether `-s baselines` runs it."""
    default_for: str | None = None
    """It runs on a protocol with this modality, if neither the user nor the protocol names a system."""
    suits: Sequence[str] = ()
    """The modalities on which it is a baseline, such as "image" or "audio". By default, all."""


@dataclass(frozen=True)
class NamedProtocol:
    """A protocol that users run by its name."""

    settings: Path | Mapping[str, Any]
    """A protocol file, or a mapping with the keys of one."""
    summary: str = ""
    """One sentence on what it is. By default, the `description` among the settings."""
    generate: Callable[[], Mapping[str, Any]] | None = None
    """Makes the samples, as columns in memory, for settings whose `[samples]` has `generated = NAME`."""


class Definition(NamedTuple):
    """What a decorator was given, and the class, `NamedSystem` or `NamedProtocol` that stands for it."""

    target: object
    source: type | NamedSystem | NamedProtocol


DEFINITIONS: dict[tuple[str, Namespace, str], Definition] = {}
"""All that was decorated, by module, namespace and name, so that a notebook's cell can replace its own."""


@_hookspec
def biofw_components() -> Mapping[str, object]:
    """Return components by name: classes, decorated functions or `Reference`s."""
    raise NotImplementedError


@_hookspec
def biofw_readers() -> Mapping[str, object]:
    """Return readers by name: classes, decorated functions or `Reference`s."""
    raise NotImplementedError


@_hookspec
def biofw_formats() -> Mapping[str, object]:
    """Return list formats by name: classes, decorated functions or `Reference`s."""
    raise NotImplementedError


@_hookspec
def biofw_metrics() -> Mapping[str, object]:
    """Return metrics by name: classes, decorated functions or `Reference`s."""
    raise NotImplementedError


@_hookspec
def biofw_protocols() -> Mapping[str, NamedProtocol]:
    """Return protocols by name."""
    raise NotImplementedError


@_hookspec
def biofw_systems() -> Mapping[str, NamedSystem]:
    """Return named systems by name."""
    raise NotImplementedError
