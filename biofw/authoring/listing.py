"""The tables of all plugins, for `biofw plugins`. None of the lazy ones is imported."""

import tomllib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import get_args

from rich.console import Console
from rich.table import Table
from rich.text import Text

from biofw.components.hooks import NamedProtocol
from biofw.components.kinds import Kind
from biofw.components.registry import Entry, Registry

CLASS_KINDS: list[Kind] = [kind for kind in get_args(Kind) if kind not in ("protocol", "system")]
"""The kinds whose plugins are classes."""

_ROOM_FOR_ALL_COLUMNS = 120


def listing(registry: Registry) -> str:
    """Return the tables that list every plugin, of every kind."""
    console = Console()
    if not console.is_terminal:
        console.width = 1000  # a line for each component, for grep
    entries = [entry for kind in CLASS_KINDS for entry in of_kind(registry.all(), kind)]
    layout = _one_table if console.width >= _ROOM_FOR_ALL_COLUMNS else _table_for_each_package
    named = [
        _table(
            [title, "Package", "Summary"],
            [(e.name, e.package, _summary(e)) for e in registry.all() if e.kind == kind],
        )
        for title, kind in (("Protocol", "protocol"), ("Named system", "system"))
    ]
    with console.capture() as printed:
        for table in (*layout(entries + registry.broken), *named):
            console.print(table, "")
    lines = [line.rstrip() for line in printed.get().splitlines()]
    return "\n".join([*lines, "For parameters and details: biofw plugins show NAME"])


def of_kind(entries: Iterable[Entry], kind: Kind) -> list[Entry]:
    """Return the entries of one kind, sorted by name."""
    return sorted((entry for entry in entries if entry.kind == kind), key=lambda entry: entry.name)


def _one_table(entries: Sequence[Entry]) -> Iterator[Table]:
    rows = [(e.name, e.kind or "", e.package, e.version, _summary(e)) for e in entries]
    yield _table(["Plugin", "Kind", "Package", "Version", "Summary"], rows)


def _table_for_each_package(entries: Sequence[Entry]) -> Iterator[Table]:
    for package, version in dict.fromkeys((entry.package, entry.version) for entry in entries):
        rows = [(e.name, e.kind or "", _summary(e)) for e in entries if e.package == package]
        yield _table([f"{package} {version}", "Kind", "Summary"], rows)


def _summary(entry: Entry) -> str | Text:
    if (
        isinstance(entry.source, NamedProtocol)
        and not entry.summary
        and isinstance(entry.source.settings, Path)
    ):
        with suppress(OSError, ValueError):
            return str(tomllib.loads(entry.source.settings.read_text("utf-8-sig")).get("description", ""))
    return Text(f"unavailable: {entry.unavailable}", "red") if entry.unavailable else entry.summary


def _table(headers: Sequence[str], rows: Iterable[Sequence[str | Text]]) -> Table:
    table = Table(box=None, pad_edge=False)
    for header in headers:
        table.add_column(Text(header), overflow="fold", no_wrap=header == headers[0])
    for row in rows:
        table.add_row(*(Text(cell) if isinstance(cell, str) else cell for cell in row))
    return table
