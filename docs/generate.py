"""Writes the pages of the manual that come from docstrings. `make docs` runs it."""

from pathlib import Path
from pkgutil import resolve_name

from biofw.authoring.description import documentation, parameter_lines
from biofw.authoring.listing import CLASS_KINDS, of_kind
from biofw.components.hooks import NamedSystem, Reference
from biofw.components.parameters import parameters
from biofw.components.registry import Entry, Registry

_INTRODUCTION = """\
<!-- Generated from the docstrings by `make docs`. -->

# Components

The bundled components, readers, list formats, metrics and named systems. `biofw plugins show NAME` prints
the same for any installed one. [Systems](systems.md) says how to join them, and [Plugins](plugins.md)
how to write your own."""


def reference_page() -> str:
    """Return the page of the bundled plugins, as Markdown."""
    bundled = [entry for entry in Registry.load().all() if entry.package == "biofw"]
    by_kind = {f"{kind.title()}s": of_kind(bundled, kind) for kind in CLASS_KINDS}
    index = [
        f"| {title} | {', '.join(f'[`{entry.name}`](#{entry.name})' for entry in entries)} |"
        for title, entries in by_kind.items()
    ]
    sections = [_INTRODUCTION, "\n".join(["| Kind | Components |", "|---|---|", *index])]
    for title, entries in by_kind.items():
        sections += [f"## {title}", *map(_section, entries)]
    return "\n\n".join([*sections, "## Named systems", _systems(bundled)]) + "\n"


def _section(entry: Entry) -> str:
    assert isinstance(entry.source, Reference)
    cls = resolve_name(entry.source.target)
    parts = [f"### {entry.name}", _markdown(documentation(cls), cls)]
    if entry.kind == "matcher":
        parts.append(f"Its score is a {cls.direction}.")
    if entry.source.extra:
        parts.append(f"It needs the extra `{entry.source.extra}`.")
    if lines := parameter_lines(cls):
        parts.append("\n".join(["```text", *lines, "```"]))
    return "\n\n".join(parts)


def _markdown(docstring: str, cls: type) -> str:
    """The docstring, with a list item for each line that explains parameters."""
    names = {parameter.name for parameter in parameters(cls)}
    lines = []
    for line in docstring.splitlines():
        head, colon, text = line.partition(": ")
        explains = colon and set(head.split(", ")) <= names
        lines.append(f"- `{head}`: {text}" if explains else line)
    # Formulas hold stars, which Markdown would read as emphasis outside code spans.
    pieces = "\n".join(lines).split("`")
    pieces[::2] = [piece.replace("*", r"\*") for piece in pieces[::2]]
    return "`".join(pieces)


def _systems(bundled: list[Entry]) -> str:
    rows = ["| Name | In `baselines` | Summary | Line |", "|---|---|---|---|"]
    for name, named in ((it.name, it.source) for it in bundled if isinstance(it.source, NamedSystem)):
        line = " ".join(named.system.split()).replace("|", r"\|")
        rows.append(f"| `{name}` | {'yes' if named.baseline else ''} | {named.summary} | `{line}` |")
    return "\n".join(rows)


if __name__ == "__main__":
    Path(__file__).with_name("components.md").write_text(reference_page(), "utf-8")
