"""Finds the lists that a protocol's settings name, and reads them as tables."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import asdict, replace

from biofw.components.registry import Registry
from biofw.data.columns import (
    CHANNELS,
    attack_column,
    file_columns,
    is_pair_header,
    sample_column,
    subject_columns,
)
from biofw.data.declarations import Declarations
from biofw.data.formats import Holds, ListReader, read_lists
from biofw.data.memory import is_table
from biofw.data.paths import relative_names, with_extensions
from biofw.data.reading import Readers
from biofw.data.readings import several_readings
from biofw.data.tables import Table
from biofw.data.text import normalise
from biofw.errors import InputError, counted, some
from biofw.protocols.pair_lists import (
    arrays_as_samples,
    check_pair_list,
    list_paired_samples,
    with_paired_subjects,
)
from biofw.protocols.schema import ListSection, SampleSource, Spec, StackFile
from biofw.systems.syntax import build_call

_NO_SUBJECTS = "has no `subject` or labels for its samples, and there are no --pairs to give them"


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
        samples, lists = (
            self._samples(spec.samples, spec.trials.pairs is not None) if spec.samples else (None, [])
        )
        trials, reader = spec.trials, self._reader("pairs", spec.trials)
        if trials.pairs is not None and lists:
            raise InputError(f"{lists[0].origin} lists the pairs already, so name no others.")
        for given in (it for it in (trials.pairs, trials.development_pairs) if it is not None):
            parts = [self._list(it, reader)[-1] for it in (given if isinstance(given, list) else [given])]
            lists.append(
                Table.join(parts, " and ".join(it.origin for it in parts)) if parts[1:] else parts[0]
            )
            lists[-1].base = parts[0].base
        if samples is None and lists[0].arrays:
            samples, lists[0] = arrays_as_samples(lists[0])
        lists = [check_pair_list(pairs, reader, has_samples=samples is not None) for pairs in lists]
        table = list_paired_samples(lists, self.readers) if samples is None else samples
        for name, channel in spec.channels.items():
            if channel.stack is not None:
                self._add_stack(table, name, channel.stack)
        if lists and samples is not None and not sample_column(samples.columns):
            table.columns["name"] = [*map(str, range(len(table)))]  # pairs give such samples by their rows
        if lists and "subject" not in table:
            table = with_paired_subjects(table, lists, self.readers)
        elif "subject" not in (*table.columns, *table.arrays):
            raise self._reader("samples", spec.samples or trials).in_doubt(table, _NO_SUBJECTS)
        return table, lists

    def _samples(self, source: SampleSource, has_pairs: bool) -> tuple[Table | None, list[Table]]:
        channel, reader = (
            source.channel and normalise(source.channel),
            self._reader("samples", source, has_pairs),
        )
        if source.folder is not None:
            found = self._in_format("folder", source.folder, pattern=source.pattern, channel=channel)
            return reader.joined(found), []
        if source.generated is not None:
            if (generate := self.registry.get(source.generated, "protocol").generate) is None:
                raise InputError(f"The protocol {source.generated} does not generate its samples.")
            return as_samples(reader.read(generate(), "columns")[0]), []
        if source.stack is not None:
            return as_samples(reader.joined(self._stack(source.stack, channel=channel))), []
        if source.bob is not None:  # format 1 has a key of its own for this list format
            reader = self._reader("samples", replace(source, format="bob", manifest=source.bob, bob=None))
        first, *pairs = self._list(source.bob or source.manifest, reader)
        if "subject" not in first and is_pair_header([*first.columns, *first.arrays]):
            return None, [first]
        # A format's lists need not give the files' extensions.
        if first.sheet is None and "image" in first and not is_table(source.manifest):
            first.columns["image"] = with_extensions(first.text("image"), first.base, self.readers)
        return as_samples(first), pairs

    def _reader(self, holds: Holds, keys: ListSection, has_pairs: bool = False) -> ListReader:
        listed = keys.join if isinstance(keys.join, list) else [keys.join]
        joins: list[Any] = [(it, None) if isinstance(it, str) else (it.file, it.columns) for it in listed]
        joins = [(self._find(it) if isinstance(it, str) else it, columns) for it, columns in joins]
        chosen = build_call(keys.format, self.registry, "format") if keys.format else None
        declared = Declarations(keys.columns, keys.pattern, joins)
        return ListReader(self.registry, holds, declared, chosen, has_pairs=has_pairs)

    def _list(self, given: Any, reader: ListReader) -> list[Table]:
        path = self._find(given) if isinstance(given, str) else None
        tables = reader.read(
            given if path is None else path, "columns" if reader.holds == "samples" else "pairs"
        )
        for table in tables:
            is_beside = path and (self.data is None or path.is_relative_to(self.data))
            if is_beside and table.base != Path():  # its format knows where the files are
                continue
            if path and is_beside:
                table.base = path if path.is_dir() else path.parent
            else:
                table.base = self.data or Path()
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
        stack = self._stack(named, channel=channel)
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
    names = {"names": "name"} if "names" in table and "name" not in table and table.arrays else {}
    if "subject" not in table and (found := subject_columns(table.columns)):
        if len(found) > 1:
            options = [f"--columns {name}=subject" for name in found]
            raise several_readings(table, f"has {' or '.join(found)} as its subject", options)
        names[found[0]] = "subject"
    # Beside arrays in memory, a column of paths only names them.
    lacks_images = "image" not in (*table.columns, *table.arrays) and (table.sheet or not table.arrays)
    if lacks_images and len(found := file_columns(table.columns)) == 1:
        names[found[0]] = "image"
    elif sample_column(table.columns) == "sample" and {*CHANNELS, "name"}.isdisjoint(table.columns):
        names |= {"sample": "name" if table.arrays else "image"} if "sample" in table.declared else {}
    table, was = table.renamed(names), {new: old for old, new in names.items()}
    parts = ("subject", *CHANNELS, "role", "template", "fold", "set", attack_column(table.columns))
    table.note_columns({part: was.get(part, part) for part in parts if part and part in table})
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
