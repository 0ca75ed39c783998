"""Finds what a protocol file names, and reads it as a listing."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from biofw.errors import InputError, counted, some
from biofw.protocols.bob import list_bob
from biofw.protocols.columns import list_columns
from biofw.protocols.folders import list_folder
from biofw.protocols.headers import rename_paths, rename_subjects, subject_header
from biofw.protocols.listing import Listing
from biofw.protocols.pairlists import list_paired_samples, read_pair_list
from biofw.protocols.paths import relative_names
from biofw.protocols.schema import SampleSource, Spec, StackFile
from biofw.read.tables import normalise, read_sheet, table_of

if TYPE_CHECKING:
    from biofw.read.stacks import Stack


@dataclass(frozen=True)
class Places:
    home: Path
    """The protocol file's folder."""
    data: Path | None = None

    def find(self, name: str) -> Path:
        """In the data folder, or failing that beside the protocol file."""
        name = name.replace("\\", "/")
        paths = [folder / name for folder in (self.data, self.home) if folder is not None]
        try:
            return next(path for path in paths if path.exists())
        except (StopIteration, OSError):
            raise InputError(f"There is no {paths[0]}.") from None

    def base(self, listed_in: Path) -> Path:
        """Where a list's relative paths start: beside it, unless the data lie elsewhere."""
        if self.data is None or listed_in.is_relative_to(self.data):
            return listed_in.parent
        return self.data


def read_sources(spec: Spec, places: Places) -> tuple[Listing, list[Listing]]:
    """The samples, and any pair lists: that of the evaluation set, then that of the development set."""
    source = spec.samples
    if source is not None and source.bob is not None:
        return list_bob(places.find(source.bob), places.data)
    trials = spec.trials
    files = [places.find(name) for name in (trials.pairs, trials.development_pairs) if name is not None]
    pair_lists = [read_pair_list(path) for path in files]
    if source is None:
        return list_paired_samples(pair_lists, places.base(files[0])), pair_lists
    return _list_samples(source, places), pair_lists


def add_stacks(listing: Listing, spec: Spec, places: Places) -> None:
    """Add the channels that are stacks, matched to a folder's files by name and to a list's rows in order."""
    for name, channel in spec.channels.items():
        if channel.stack is not None:
            path, stack = _read_stack(channel.stack, places)
            if listing.files is not None:
                stack = _in_order_of(listing.files, listing.base, path, stack)
            if len(stack.arrays) != len(listing):
                raise InputError(
                    f"{path.name} must hold a sample for each row of {listing.origin}, but has "
                    f"{len(stack.arrays):,} for {len(listing):,}."
                )
            _add_stack(listing, name, stack)
            listing.views.discard(name)


def _in_order_of(files: Sequence[str], folder: Path, path: Path, stack: "Stack") -> "Stack":
    """Return the stack's samples for the folder's files, which its vector `names` identifies."""
    how = f"each sample's path within the folder, such as {files[0]!r}"
    if "names" not in stack.columns:
        raise InputError(
            f"{path.name} does not say which file each of its samples belongs to, and a folder has no order "
            f"to match them by. Save an .npz or .mat file with a vector of strings, `names`, that gives "
            f"{how}. Or list the files in a manifest, in the stack's order."
        )
    names = relative_names(stack.columns["names"], folder)
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"The `names` in {path.name} repeat {some(twice)}. They must give {how}.")
    row_of = {name: row for row, name in enumerate(names)}
    wanted = relative_names(files, folder)
    if missing := [name for name in wanted if name not in row_of]:
        raise InputError(
            f"{path.name} has no sample for {counted(len(missing), 'file')} ({some(missing)}). Its `names` "
            f"({some(names)}) must give {how}."
        )
    rows = [row_of[name] for name in wanted]
    vectors = None if stack.vectors is None else stack.vectors[rows]
    return replace(stack, arrays=stack.arrays[rows], vectors=vectors)


def _list_samples(source: SampleSource, places: Places) -> Listing:
    channel = source.channel and normalise(source.channel)
    if source.manifest is not None:
        path = places.find(source.manifest)
        return _list_manifest(path, places.base(path))
    if source.folder is not None:
        return list_folder(places.find(source.folder), source.pattern, channel)
    if source.stack is not None:
        return _list_stack(*_read_stack(source.stack, places), channel)
    from biofw.protocols.demo import demo_columns

    return list_columns(demo_columns(), places.home)


def _list_manifest(path: Path, base: Path) -> Listing:
    sheet = read_sheet(path)
    table = table_of(sheet, [subject_header(sheet) or "subject"])
    listing = Listing(path.name, {**table.columns}, base, table.lines)
    rename_subjects(listing)
    rename_paths(listing)
    return listing


def _read_stack(named: str | StackFile, places: Places) -> tuple[Path, "Stack"]:
    from biofw.read.stacks import read_stack

    file = StackFile(file=named) if isinstance(named, str) else named
    path = places.find(file.file)
    return path, read_stack(path, arrays=file.arrays, labels=file.labels, shape=file.shape, axis=file.axis)


def _list_stack(path: Path, stack: "Stack", channel: str | None) -> Listing:
    if stack.labels is None:
        raise InputError(
            f"{path.name} has no labels that give each sample's subject. Save them in it as 'labels', or "
            "write a protocol file with a manifest, and this file as a channel's stack."
        )
    listing = Listing(path.name, {**stack.columns, "subject": stack.labels})
    _add_stack(listing, channel or ("embedding" if stack.arrays.ndim == 2 else "image"), stack)
    if channel is None and stack.vectors is not None:
        _add_stack(listing, "embedding", stack)
        listing.views.add("embedding")
    return listing


def _add_stack(listing: Listing, channel: str, stack: "Stack") -> None:
    if channel == "embedding" and stack.vectors is not None:
        listing.arrays[channel] = stack.vectors
    else:
        listing.arrays[channel] = stack.arrays
        listing.notes += stack.notes
