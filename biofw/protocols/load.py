"""From whatever a user names as a protocol to its folds. Each kind of source is short for a protocol file."""

import os
from collections.abc import Mapping
from dataclasses import replace as replace_field
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from biofw.components.registry import Registry
from biofw.data.formats import recognising
from biofw.data.memory import is_table
from biofw.data.reading import Readers
from biofw.data.tables import Table
from biofw.data.text import normalise
from biofw.errors import InputError, unknown
from biofw.protocols.build import build_protocol
from biofw.protocols.channels import Channels
from biofw.protocols.protocol import Protocol
from biofw.protocols.sample_sources import Sources, as_samples
from biofw.protocols.schema import SampleSource, Spec, read_spec

ProtocolSource = str | os.PathLike[str] | Mapping[str, Any]


def load_protocol(
    source: ProtocolSource,
    registry: Registry | None = None,
    *,
    data: Path | None = None,
    seed: int = 0,
    pattern: str | None = None,
    format: str | None = None,
    white: float | None = None,
) -> Protocol:
    """Turn a protocol's name, a protocol file, a list, a stack, a folder or columns in memory into folds.

    `data` is where the samples lie, and `seed` draws any random splits. `pattern` reads a plain folder's file
    names, `format` names a list's format, and `white` is for channels that declare none. No sample is read.
    """
    registry, data = registry or Registry.load(), None if data is None else Path(data).expanduser()
    sources = Sources(registry, Readers.of(registry), Path(), data)
    if is_table(source):
        table = replace_field(as_samples(Table.from_memory(source)), base=data or Path())
        return build_protocol("arrays", Spec(), table, [], Channels(table, {}, sources.readers, white), seed)
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"A protocol is a name, a path or columns, not a {type(source).__name__}.")
    is_named = isinstance(source, str) and source in registry.entries["protocol"]
    name, spec, sources = (
        _named(str(source), sources) if is_named else _at_path(source, sources, pattern, format)
    )
    try:
        if sources.data is not None and not os.path.isdir(sources.data):  # noqa: PTH112
            raise InputError(f"The data folder {sources.data} does not exist, or is no folder.")
        spec = replace(spec, channels={normalise(key): channel for key, channel in spec.channels.items()})
        table, pair_lists = sources.read(spec)
        is_bare = not is_named and Path(source).suffix.lower() != ".toml"
        if is_bare and table.sheet and "role" not in table:
            raise InputError(
                f"{table.origin} needs a column `role` that holds train, gallery or probe, or a protocol "
                f"file that gives the roles. Its columns are: {', '.join(table.columns)}."
            )
        channels = Channels(table, spec.channels, sources.readers, white)
        return build_protocol(name, spec, table, pair_lists, channels, seed)
    except InputError as error:
        if not spec.needs:
            raise
        raise InputError(f"{error}\nThe protocol {name} needs --data DIR: {spec.needs}") from None


def named_spec(name: str, registry: Registry) -> Spec:
    """Return the settings of a protocol that a plugin offers."""
    named = registry.get(name, "protocol")
    spec = read_spec(named.settings, name)
    return replace(spec, description=spec.description or named.summary)


def _named(name: str, sources: Sources) -> tuple[str, Spec, Sources]:
    spec, data = named_spec(name, sources.registry), sources.data
    settings = sources.registry.get(name, "protocol").settings
    home = settings.parent if isinstance(settings, Path) else Path()
    if not spec.needs:
        is_generated = spec.samples is not None and spec.samples.generated is not None
        return name, spec, replace_field(sources, home=home, data=None if is_generated else data)
    if data is None:
        local = f" To use the folder of that name as a plain folder, write ./{name}" * Path(name).is_dir()
        raise InputError(f"The protocol {name} needs --data DIR: {spec.needs}{local}")
    if data.is_file() and spec.samples and spec.samples.manifest:
        spec, data = replace(spec, samples=replace(spec.samples, manifest=data.name)), data.parent
    return name, spec, replace_field(sources, home=home, data=data)


def _at_path(
    source: Any, sources: Sources, pattern: str | None, called: str | None
) -> tuple[str, Spec, Sources]:
    path = Path(os.path.expanduser(source))  # noqa: PTH111 (pathlib raises for an unknown user)
    if not source or not os.path.exists(path):  # noqa: PTH110 (pathlib raises for an overlong name)
        if path.suffix or len(path.parts) > 1:
            raise InputError(f"There is no file or folder {source}.")
        known = sources.registry.entries["protocol"]
        raise InputError(f"{unknown('protocol', str(source), known)} No file or folder has that name either.")
    path = Path(os.path.abspath(path)) if path.is_dir() else path.absolute()  # noqa: PTH100 (keeps a link's name)
    sources = replace_field(sources, home=path.parent)
    if path.suffix.lower() == ".toml" and not path.is_dir():
        return path.stem, read_spec(path), sources
    samples = SampleSource(manifest=str(path), format=called)
    if path.is_dir() and not called and not recognising(path, sources.registry.build_all("format")):
        samples = SampleSource(folder=str(path), pattern=pattern)
    name = path.name if path.is_dir() else path.name.removesuffix(".gz").rsplit(".", 1)[0]
    return name or "data", Spec(samples=samples), sources
