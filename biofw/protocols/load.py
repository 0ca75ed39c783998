"""From whatever a user names as a protocol to its folds. Each kind of source is short for a protocol file."""

import os
from collections.abc import Mapping
from dataclasses import replace as replace_field
from pathlib import Path
from typing import Any, cast

from msgspec.structs import replace

from biofw.components.registry import Registry
from biofw.data.declarations import paired_joins
from biofw.data.formats import ListReader
from biofw.data.memory import is_table
from biofw.data.reading import Readers
from biofw.data.readings import as_option, several_readings
from biofw.data.tables import Table
from biofw.data.text import normalise
from biofw.data.unpacking import without_packing
from biofw.errors import InputError, unknown
from biofw.protocols.build import build_protocol
from biofw.protocols.channels import Channels
from biofw.protocols.protocol import Protocol
from biofw.protocols.roles import ROLE_WORDS
from biofw.protocols.sample_sources import Sources
from biofw.protocols.schema import Grouping, Join, SampleSource, Spec, read_spec, with_implied

ProtocolSource = str | os.PathLike[str] | Mapping[str, Any]


def load_protocol(
    source: ProtocolSource | None,
    registry: Registry | None = None,
    *,
    data: Path | None = None,
    seed: int = 0,
    white: float | None = None,
    pairs: Any = None,
    all_pairs: bool = False,
    **declared: Any,
) -> Protocol:
    """Turn a protocol's name, a protocol file, a list, a stack, a folder or columns in memory into folds.

    `data` is where the samples lie, `seed` draws any random splits, and `white` is for channels that declare
    none. `pairs` are one or several pair lists, which need no `source`. With `all_pairs`, every two samples
    are compared. The others say how lists are read, as in `evaluate`. No sample is read.
    """
    registry, data = registry or Registry.load(), None if data is None else Path(data).expanduser()
    sources, keys = Sources(registry, Readers.of(registry), Path(), data), _list_keys(**declared)
    if source is None:
        name, spec = "pairs", Spec()
    elif is_table(source):
        name, spec = "arrays", Spec(samples=SampleSource(manifest=cast(Any, source)))
    elif not isinstance(source, str | os.PathLike):
        raise InputError(f"A protocol is a name, a path or columns, not a {type(source).__name__}.")
    elif isinstance(source, str) and source in registry.entries["protocol"]:
        name, spec, sources = _named(source, sources)
    else:
        name, spec, sources = _at_path(source, sources, keys)
    try:
        if sources.data is not None and not os.path.isdir(sources.data):  # noqa: PTH112
            raise InputError(f"The data folder {sources.data} does not exist, or is no folder.")
        spec = replace(spec, channels={normalise(key): channel for key, channel in spec.channels.items()})
        spec = _as_declared(spec, keys, pairs)
        spec = _of_all_pairs(spec) if all_pairs else spec
        table, pair_lists = sources.read(spec)
        spec = with_implied(spec, table.settings)
        if table.sheet and not (pair_lists or spec.roles or "role" in table or str(source).endswith(".toml")):
            _refuse_unnamed_roles(table)
        channels = Channels(table, spec.channels, sources.readers, white)
        return build_protocol(name, spec, table, pair_lists, channels, seed)
    except InputError as error:
        if not spec.needs:
            raise
        raise InputError(f"{error}\nThe protocol {name} needs --data DIR: {spec.needs}") from None


def _refuse_unnamed_roles(table: Table) -> None:
    """The default roles must not overrule those that a list gives under another name, such as `split`."""
    for name in table.columns.keys() - {"set", "subject"}:
        if all(cell.casefold() in ROLE_WORDS for cell in table.head(name, 1000)):
            options = [f"--columns {as_option(table, {name: part})}" for part in ("role", "_")]
            raise several_readings(table, f"has no column `role`, but {name!r} holds roles", options)


def _list_keys(join: Any = None, join_columns: Any = None, **others: Any) -> dict[str, Any]:
    """Return the keys of a protocol file that say what these options say, with their paths made absolute."""
    joins = [
        Join(file=_absolute(it), columns=cast(Any, names)) for it, names in paired_joins(join, join_columns)
    ]
    return {key: value for key, value in {**others, "join": joins}.items() if value}


def _absolute(given: Any) -> Any:
    return str(Path(given).expanduser().absolute()) if isinstance(given, str | os.PathLike) else given


def _as_declared(spec: Spec, keys: dict[str, Any], pairs: Any) -> Spec:
    """Put the user's options in the settings. With `pairs`, `format` and `columns` speak of those."""
    samples, trials, keys = spec.samples, spec.trials, dict(keys)
    if pairs is not None:
        lists = [*map(_absolute, pairs if isinstance(pairs, list | tuple) else [pairs])]
        own = {key: keys.pop(key) for key in ("format", "columns") if key in keys}
        trials = replace(trials, pairs=lists, all_pairs=False, **own)
    section = samples or trials
    if "join" in keys:
        keys["join"] = [*(section.join if isinstance(section.join, list) else [section.join]), *keys["join"]]
    if samples and samples.manifest is None:  # of several protocols, only those with a list take these
        keys = {key: value for key, value in keys.items() if key == "join"}
    if samples:
        return replace(spec, samples=replace(samples, **keys), trials=trials)
    return replace(spec, trials=replace(trials, **keys))


def _of_all_pairs(spec: Spec) -> Spec:
    if spec.trials.pairs is not None:
        raise InputError("--all-pairs cannot be combined with a pair list.")
    roles, templates = (
        spec.roles and replace(spec.roles, impostor=None),
        Grouping(gallery="sample", probe="sample"),
    )
    description = f"{spec.description} Here, all pairs of its samples are compared.".strip()
    trials = replace(spec.trials, all_pairs=True)
    # Its metrics were chosen for its own trials, which are far fewer.
    return replace(spec, trials=trials, roles=roles, templates=templates, description=description, metrics=[])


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


def _at_path(source: Any, sources: Sources, keys: Mapping[str, Any]) -> tuple[str, Spec, Sources]:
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
    samples, lists = SampleSource(manifest=str(path)), ListReader(sources.registry, "samples")
    if path.is_dir() and "format" not in keys and not lists.recognising(path):
        samples = SampleSource(folder=str(path), pattern=keys.get("pattern"))
    name = path.name if path.is_dir() else without_packing(path.name).rsplit(".", 1)[0]
    return name or "data", Spec(samples=samples), sources
