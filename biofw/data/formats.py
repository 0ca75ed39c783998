"""Chooses the list format of a file or folder, and calls it."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from biofw.components.registry import Registry
from biofw.components.traits import Step
from biofw.data.reading import Readers, read_errors
from biofw.data.sheets import Sheet, read_sheet
from biofw.data.tables import Table
from biofw.errors import InputError, plugin_errors

IsHeader = Callable[[list[str]], object]


def read_any(
    path: Path, chosen: Step | None, headers: Sequence[IsHeader], registry: Registry, of_scores: bool = False
) -> list[Table] | Sheet:
    """Read a list in the `chosen` format, or else by its suffix, its header, or a format that recognises it.

    The first of `headers` that some line satisfies counts. If none of this works, return the file's text.
    """
    formats = [one for one in registry.build_all("format") if one.traits.scores or not of_scores]
    claiming = [one for one in formats if path.name.lower().endswith(tuple(one.traits.suffixes))]
    chosen = chosen or _only(claiming, path)
    text = None if chosen or (path.is_dir() and not of_scores) else read_sheet(path)
    if sheet := text and next(filter(None, map(text.with_header, headers)), None):
        return [Table.from_sheet(sheet, None if of_scores else path.name)]
    if chosen := chosen or recognising(path, formats):
        tables = read_lists(chosen, path, registry, text)
        tables[0].notes.append(f"{path.name} was read in the format {chosen.name}.")
        return tables
    if text is None:
        raise InputError(f"{path} is a folder, and no list format recognises it. Name one with --format.")
    return text


def recognising(path: Path, formats: Sequence[Step]) -> Step | None:
    """Return the one of some list formats that recognises a file or folder as its own, if one does."""
    found = []
    for one in formats:
        # Text may turn out to be a folder, or bytes.
        with plugin_errors(one.name, f"on {path}"), suppress(OSError, ValueError):
            found += [one] if one.traits.recognises and one.traits.recognises(path) else []
    return _only(found, path)


def _only(found: list[Step], path: Path) -> Step | None:
    if len(found) > 1:
        options = " or ".join(f"--format {one.name}" for one in found)
        raise InputError(f"{path} is in more than one known format. Say which, with {options}.")
    return found[0] if found else None


def read_lists(chosen: Step, path: Path, registry: Registry, sheet: Sheet | None = None) -> list[Table]:
    """Call a list format, and return its tables: one of samples, one of trials, or both in that order.

    `sheet` is the file's text, if that has been read already.
    """
    takes = chosen.traits.takes
    extras = {name: sheet or read_sheet(path) if name == "sheet" else Readers.of(registry) for name in takes}
    with read_errors(path, chosen.name):
        found = chosen.component.read_list(path, **extras)
        tables = found if isinstance(found, tuple) else [found]
        return [one if isinstance(one, Table) else Table.from_memory(one, path.name) for one in tables]
