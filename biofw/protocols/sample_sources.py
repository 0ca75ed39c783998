"""Finds the lists that a protocol's settings name, and reads them as tables."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from msgspec.structs import asdict

from biofw.components.registry import Registry
from biofw.data.columns import file_columns, subject_columns
from biofw.data.formats import read_any, read_lists
from biofw.data.paths import relative_names, with_extensions
from biofw.data.reading import Readers
from biofw.data.sheets import Sheet
from biofw.data.tables import Table
from biofw.data.text import normalise
from biofw.errors import InputError, counted, some
from biofw.protocols.pair_lists import check_pair_list, is_pair_header, list_paired_samples
from biofw.protocols.schema import SampleSource, Spec, StackFile
from biofw.systems.syntax import build_call


@dataclass(frozen=True)
class Sources:
    """Where a protocol's lists are looked for, and the plugins that read them."""

    registry: Registry
    readers: Readers
    home: Path
    """The protocol file's folder."""
    data: Path | None = None
    """The folder that the user names with `--data`."""

    def read(self, spec: Spec) -> tuple[Table, list[Table]]:
        """Return the samples, and any pair lists: the evaluation set's, then the development set's."""
        samples, own_pairs = self._samples(spec.samples) if spec.samples else (None, [])
        trials = spec.trials
        files = [self._find(name) for name in (trials.pairs, trials.development_pairs) if name is not None]
        if files and own_pairs:
            raise InputError(f"{own_pairs[0].origin} lists the pairs already, so leave out [trials] pairs.")
        lists = own_pairs or [self._list(path, trials.format, of_pairs=True)[-1] for path in files]
        lists = list(map(check_pair_list, lists))
        table = list_paired_samples(lists, lists[0].base, self.readers) if samples is None else samples
        for name, channel in spec.channels.items():
            if channel.stack is not None:
                self._add_stack(table, name, channel.stack)
        return table, lists

    def _samples(self, source: SampleSource) -> tuple[Table | None, list[Table]]:
        channel = source.channel and normalise(source.channel)
        if source.folder is not None:
            return self._in_format("folder", source.folder, pattern=source.pattern, channel=channel), []
        if source.generated is not None:
            if (generate := self.registry.get(source.generated, "protocol").generate) is None:
                raise InputError(f"The protocol {source.generated} does not generate its samples.")
            return as_samples(Table.from_memory(generate())), []
        if source.stack is not None:
            return self._stack(source.stack, channel=channel), []
        # Format 1 has a key of its own for the list format bob.
        path, called = (source.manifest, source.format) if source.bob is None else (source.bob, "bob")
        first, *pairs = self._list(self._find(str(path)), called, of_pairs=False)
        if "subject" not in first and is_pair_header([*first.columns]):
            return None, [first]
        if first.sheet is None and "image" in first:  # a format's lists need not give the files' extensions
            first.columns["image"] = with_extensions(first.text("image"), first.base, self.readers)
        return as_samples(first), pairs

    def _list(self, path: Path, called: str | None, of_pairs: bool) -> list[Table]:
        chosen = build_call(called, self.registry, "format") if called else None
        headers = [is_pair_header] if of_pairs else [{"subject"}.issubset, is_pair_header, subject_columns]
        if isinstance(tables := read_any(path, chosen, headers, self.registry), Sheet):
            wanted = "image_a and image_b, and `same` for the label, if a row is a pair"
            wanted = wanted if of_pairs else f"'subject', if a row is a sample; or {wanted}"
            raise tables.lacks_header(f"{wanted}. Or name its list format, with --format")
        for table in tables:
            inside = self.data is None or path.is_relative_to(self.data)
            table.base = (path if path.is_dir() else path.parent) if inside else self.data or path
        return tables

    def _find(self, name: str) -> Path:
        """Look in the data folder, and failing that beside the protocol file."""
        name = name.replace("\\", "/")
        paths = [folder / name for folder in (self.data, self.home) if folder is not None]
        try:
            return next(path for path in paths if path.exists())
        except (StopIteration, OSError):
            raise InputError(f"There is no {paths[0]}.") from None

    def _stack(self, named: str | StackFile, **options: object) -> Table:
        given = asdict(StackFile(file=named) if isinstance(named, str) else named)
        return self._in_format("stack", given.pop("file"), **given, **options)

    def _in_format(self, key: str, file: str, **options: object) -> Table:
        """The keys `folder` and `stack` of a protocol file stand for the list formats of those names."""
        return read_lists(self.registry.build(key, (), options, "format"), self._find(file), self.registry)[0]

    def _add_stack(self, table: Table, channel: str, named: str | StackFile) -> None:
        """Match a stack to a folder's files by name, and to a list's rows in order."""
        stack = self._stack(named, channel=channel, needs_labels=False)
        arrays = stack.arrays[channel]
        if table.files is not None:
            arrays = np.asarray(arrays)[_rows_for(table.files, table.base, stack)]
        if len(arrays) != len(table):
            raise InputError(
                f"{stack.origin} must hold a sample for each row of {table.origin}, but has "
                f"{len(arrays):,} for {len(table):,}."
            )
        table.arrays[channel] = arrays
        table.notes += stack.notes
        table.views.discard(channel)


def as_samples(table: Table) -> Table:
    """Return a table of samples with its subjects under `subject`, and a list's only files under `image`."""
    if "subject" not in table and (found := subject_columns(table.columns)):
        if len(found) > 1:
            raise InputError(f"In {table.origin}, {' or '.join(found)} could be the subject. Rename one so.")
        table.columns["subject"] = table.columns.pop(found[0])
    # Beside arrays in memory, a column of paths only names them.
    lacks_images = "image" not in (*table.columns, *table.arrays) and (table.sheet or not table.arrays)
    if lacks_images and len(found := file_columns(table.columns)) == 1:
        table.columns["image"] = table.columns.pop(found[0])
    return table.with_decimal_points(but=["subject"])


def _rows_for(files: Sequence[str], folder: Path, stack: Table) -> list[int]:
    """Return the stack's row for each of a folder's files, which its vector `names` identifies."""
    names, wanted = (relative_names(it, folder) for it in (stack.columns.get("names", ()), files))
    row_of = {name: row for row, name in enumerate(names)}
    problem = "does not say which file each of its samples belongs to, and a folder has no order"
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        problem = f"has `names` that repeat {some(twice)}"
    elif names and (missing := [name for name in wanted if name not in row_of]):
        problem = f"has no sample for {counted(len(missing), 'file')} ({some(missing)}), only {some(names)}"
    elif names:
        return [row_of[name] for name in wanted]
    raise InputError(
        f"{stack.origin} {problem}. A vector of strings in it, `names`, must give each sample's path within "
        f"the folder, such as {files[0]!r}. Or list the files in a manifest, in the stack's order."
    )
