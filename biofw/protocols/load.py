"""From whatever a user names as a protocol to its folds. Each kind of source is short for a protocol file."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from biofw.errors import InputError, unknown
from biofw.protocols.bob import is_bob_folder
from biofw.protocols.build import build_protocol
from biofw.protocols.bundled import bundled_protocols
from biofw.protocols.columns import list_columns
from biofw.protocols.model import Protocol
from biofw.protocols.pairlists import is_pair_list
from biofw.protocols.schema import SampleSource, Spec, Trials, read_spec
from biofw.protocols.sources import Places, add_stacks, read_sources
from biofw.read.tables import normalise

_STACK_SUFFIXES = (".npz", ".mat", ".npy")


def load_protocol(
    source: str | os.PathLike[str] | Mapping[str, Any],
    *,
    data: Path | None = None,
    seed: int = 0,
    pattern: str | None = None,
) -> Protocol:
    """A bundled name, a protocol file, a manifest, a pair list, a stack, a folder, or columns in memory.

    `data` is where the samples lie, `seed` draws any random splits, and `pattern` reads a plain folder's
    file names. No sample is read.
    """
    data = None if data is None else Path(data).expanduser()
    if isinstance(source, Mapping) or hasattr(source, "columns"):
        return build_protocol("arrays", Spec(), list_columns(source, data or Path()), [], seed)
    if not isinstance(source, str | os.PathLike):
        raise InputError(
            f"A protocol is a name, a path or a mapping of columns, not a {type(source).__name__}."
        )
    bundled = bundled_protocols()
    if isinstance(source, str) and source in bundled:
        return _load_bundled(source, read_spec(bundled[source]), data, seed)
    path = Path(os.path.expanduser(source))  # noqa: PTH111 (pathlib raises for an unknown user)
    if not source or not os.path.exists(path):  # noqa: PTH110 (pathlib raises for an overlong name)
        if path.suffix or len(path.parts) > 1:
            raise InputError(f"There is no file or folder {source}.")
        raise InputError(
            f"{unknown('protocol', str(source), bundled)} No file or folder has that name either."
        )
    path = Path(os.path.abspath(path)) if path.is_dir() else path.absolute()  # noqa: PTH100 (keeps a link's name)
    if path.suffix.lower() == ".toml" and not path.is_dir():
        return _load_file(path.stem, read_spec(path), Places(path.parent, data), seed)
    name = path.name if path.is_dir() else path.name.removesuffix(".gz").rsplit(".", 1)[0]
    return _load(name or "data", _shorthand(path, pattern), Places(path.parent, data), seed, path)


def _shorthand(path: Path, pattern: str | None) -> Spec:
    if path.is_dir():
        if is_bob_folder(path):
            return Spec(samples=SampleSource(bob=str(path)))
        return Spec(samples=SampleSource(folder=str(path), pattern=pattern))
    if path.suffix.lower() in _STACK_SUFFIXES:
        return Spec(samples=SampleSource(stack=str(path)))
    if is_pair_list(path):
        return Spec(trials=Trials(pairs=str(path)))
    return Spec(samples=SampleSource(manifest=str(path)))


def _load_bundled(name: str, spec: Spec, data: Path | None, seed: int) -> Protocol:
    if not spec.needs:
        return _load(name, spec, Places(Path()), seed)
    if data is None:
        local = (
            f" To use the folder of that name as a plain folder, write ./{name}"
            if Path(name).is_dir()
            else ""
        )
        raise InputError(f"The protocol {name} needs --data DIR: {spec.needs}{local}")
    if data.is_file() and spec.samples and spec.samples.manifest:
        spec, data = replace(spec, samples=SampleSource(manifest=data.name)), data.parent
    return _load_file(name, spec, Places(data, data), seed)


def _load_file(name: str, spec: Spec, places: Places, seed: int) -> Protocol:
    if spec.samples and spec.samples.folder is not None and spec.samples.pattern is None:
        spec = replace(spec, samples=replace(spec.samples, pattern="{subject}/**"))  # as format 1 defines it
    try:
        return _load(name, spec, places, seed)
    except InputError as error:
        if not spec.needs:
            raise
        raise InputError(f"{error}\nThe protocol {name} needs --data DIR: {spec.needs}") from None


def _load(name: str, spec: Spec, places: Places, seed: int, bare: Path | None = None) -> Protocol:
    if places.data is not None and not os.path.isdir(places.data):  # noqa: PTH112
        raise InputError(f"The data folder {places.data} does not exist, or is no folder.")
    spec = replace(spec, channels={normalise(key): channel for key, channel in spec.channels.items()})
    listing, pair_lists = read_sources(spec, places)
    if bare and spec.samples and spec.samples.manifest and "role" not in listing.columns:
        raise InputError(
            f"{bare.name} needs a column `role` that holds train, gallery or probe, or a protocol file that "
            f"gives the roles. Its columns are: {', '.join(listing.columns)}."
        )
    add_stacks(listing, spec, places)
    return build_protocol(name, spec, listing, pair_lists, seed)
