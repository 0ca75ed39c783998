"""Chooses the list format of a file or folder, and calls it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from biofw.components.plugin_errors import plugin_errors
from biofw.components.registry import Registry
from biofw.components.steps import Step
from biofw.data.reading import read_errors
from biofw.data.sheets import Sheet, read_sheet
from biofw.data.tables import Table
from biofw.errors import InputError

IsHeader = Callable[[list[str]], object]


@dataclass(frozen=True)
class Formats:
    """The list formats that a run may use."""

    registry: Registry

    def read(
        self, path: Path, chosen: Step | None, headers: Sequence[IsHeader], of_scores: bool = False
    ) -> list[Table] | Sheet:
        """Read a list in the `chosen` format, or else by its header, or else as a format recognises it.

        The first of `headers` that some line satisfies counts. If none of this works, return the file's text.
        """
        chosen = chosen or self.by_suffix(path, of_scores=of_scores)
        text = None if chosen or (path.is_dir() and not of_scores) else read_sheet(path)
        if sheet := text and next(filter(None, map(text.with_header, headers)), None):
            return [Table.from_sheet(sheet, None if of_scores else path.name)]
        if chosen := chosen or self.recognising(path, of_scores=of_scores):
            tables = read_lists(chosen, path, text)
            tables[0].notes.append(f"{path.name} was read in the format {chosen.name}.")
            return tables
        if text is None:
            raise InputError(f"{path} is a folder, and no list format recognises it. Name one with --format.")
        return text

    def by_suffix(self, path: Path, *, of_scores: bool = False) -> Step | None:
        """Return the format that claims files of this name, whatever they hold, if one does."""
        name = path.name.lower()
        return self._only(
            [one for one in self._all(of_scores) if name.endswith(tuple(one.traits.suffixes))], path
        )

    def recognising(self, path: Path, *, of_scores: bool = False) -> Step | None:
        """Return the format that recognises a file or folder as its own, if one does."""
        found = []
        for one in self._all(of_scores):
            if one.traits.recognises:
                with plugin_errors(one.name, f"on {path}"):
                    try:
                        found += [one] * bool(one.traits.recognises(path))
                    except (OSError, ValueError):  # such as text that turns out to be a folder, or bytes
                        continue
        return self._only(found, path)

    def _all(self, of_scores: bool) -> list[Step]:
        return [one for one in self.registry.build_all("format") if one.traits.scores or not of_scores]

    def _only(self, found: list[Step], path: Path) -> Step | None:
        if len(found) > 1:
            options = " or ".join(f"--format {one.name}" for one in found)
            raise InputError(f"{path} is in more than one known format. Say which, with {options}.")
        return found[0] if found else None


def read_lists(chosen: Step, path: Path, sheet: Sheet | None = None) -> list[Table]:
    """Call a list format, and return its tables: one of samples, one of trials, or both in that order.

    `sheet` is the file's text, if that has been read already.
    """
    extras = {"sheet": sheet or read_sheet(path)} if chosen.traits.takes else {}
    with read_errors(path, chosen.name):
        found = chosen.component.read_list(path, **extras)
        tables = found if isinstance(found, tuple) else [found]
        return [one if isinstance(one, Table) else Table.from_memory(one, path.name) for one in tables]
