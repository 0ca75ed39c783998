"""The tables of all plugins, for `biofw plugins`. None of the lazy ones is imported."""

import shutil
import sys
import textwrap
import tomllib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import get_args

from biofw.components.hooks import NamedProtocol
from biofw.components.kinds import Kind
from biofw.components.registry import Entry, Registry

CLASS_KINDS: list[Kind] = [kind for kind in get_args(Kind) if kind not in ("protocol", "system")]
"""The kinds whose plugins are classes."""

_ROOM_FOR_ALL_COLUMNS = 120
_LEAST_ROOM_FOR_TEXT = 30


def listing(registry: Registry) -> str:
    """Return the tables that list every plugin, of every kind."""
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else 10_000  # one line each, for grep
    entries = [entry for kind in CLASS_KINDS for entry in of_kind(registry.all(), kind)] + registry.broken
    rows = [(it.name, it.kind or "", it.package, it.version, _summary(it)) for it in entries]
    tables: list[list[Sequence[str]]] = [[("Plugin", "Kind", "Package", "Version", "Summary"), *rows]]
    if width < _ROOM_FOR_ALL_COLUMNS:
        tables = [
            [(" ".join(package), "Kind", "Summary"), *((*it[:2], it[4]) for it in rows if it[2:4] == package)]
            for package in dict.fromkeys(row[2:4] for row in rows)
        ]
    for title, kind in (("Protocol", "protocol"), ("Named system", "system")):
        named = ((it.name, it.package, _summary(it)) for it in registry.all() if it.kind == kind)
        tables.append([(title, "Package", "Summary"), *named])
    ending = "For parameters and details: biofw plugins show NAME"
    return "\n\n".join([*(in_columns(table, width) for table in tables), ending])


def in_columns(rows: Sequence[Sequence[str]], width: int) -> str:
    """Return rows of text as aligned columns, of which the last wraps to keep within `width`."""
    widths = [max(map(len, column)) + 2 for column in zip(*rows, strict=True)][:-1]
    room, lines = max(width - sum(widths), _LEAST_ROOM_FOR_TEXT), []
    for *cells, text in rows:
        parts = textwrap.wrap(text, room, break_long_words=False, break_on_hyphens=False)
        lines.append("".join(map(str.ljust, cells, widths)) + ("\n" + " " * sum(widths)).join(parts))
    return "\n".join(map(str.rstrip, lines))


def of_kind(entries: Iterable[Entry], kind: Kind) -> list[Entry]:
    """Return the entries of one kind, sorted by name."""
    return sorted((entry for entry in entries if entry.kind == kind), key=lambda entry: entry.name)


def _summary(entry: Entry) -> str:
    settings = entry.source.settings if isinstance(entry.source, NamedProtocol) else None
    if isinstance(settings, Path) and not entry.summary:
        with suppress(OSError, ValueError):
            return str(tomllib.loads(settings.read_text("utf-8-sig")).get("description", ""))
    return f"unavailable: {entry.unavailable}" if entry.unavailable else entry.summary
