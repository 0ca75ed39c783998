"""Writes the pages of the manual that come from docstrings. `make docs` runs it."""

import ast
import inspect
import re
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name

import biofw
import biofw.testing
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

_API_INTRODUCTION = """\
<!-- Generated from the docstrings by `make docs`. -->

# API reference

The public Python names. Most scripts need only [`evaluate`](#evaluate), [`measure`](#measure) and
[`Result`](#result), and most [plugins](plugins.md) only a decorator."""

_PUBLIC = {
    "biofw": [name for name in biofw.__all__ if name != "testing"],
    "biofw.api.result": ["SystemFigures"],
    "biofw.testing": biofw.testing.__all__,
    "biofw.metrics.rates": ["Roc", "auc", "eer", "fnmr_at_fmr", "roc"],
    "biofw_plugins.projectors.sklearn_adapter": ["fit_transformer"],
}
_ONLY_THESE_MEMBERS = {"Roc": {"from_scores", "eer", "auc", "curve"}}
_SPECIAL_METHODS = {"__getitem__", "__iter__", "__len__", "__contains__"}
_WIDTH = 100

Member = ast.FunctionDef | ast.ClassDef | ast.Assign | ast.AnnAssign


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
    parts = [f"### {entry.name}", _markdown(documentation(cls), {one.name for one in parameters(cls)})]
    if entry.kind == "matcher":
        parts.append(f"Its score is a {cls.direction}.")
    if entry.source.extra:
        parts.append(f"It needs the extra `{entry.source.extra}`.")
    if lines := parameter_lines(cls):
        parts.append("\n".join(["```text", *lines, "```"]))
    return "\n\n".join(parts)


def _markdown(docstring: str, names: set[str]) -> str:
    """The docstring, with a list item for each line that explains parameters."""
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


def api_page() -> str:
    """Return the page of the public names, as Markdown, with their annotations as the source has them."""
    index, sections = ["| Module | Names |", "|---|---|"], []
    anchors: list[str] = []
    for module, names in _PUBLIC.items():
        sections.append(f"## {module}")
        links = []
        for name in names:
            repeats = anchors.count(name.lower())  # as `Metric` and `metric` do
            anchors.append(name.lower())
            links.append(f"[`{name}`](#{name.lower()}{f'-{repeats}' if repeats else ''})")
            sections += [f"### {name}", *_described(*_definition(module, name))]
        index.append(f"| `{module}` | {', '.join(links)} |")
    return "\n\n".join([_API_INTRODUCTION, "\n".join(index), *filter(None, sections)]) + "\n"


def _definition(module: str, name: str) -> tuple[Member, str]:
    """Return the statement that defines a name, wherever it is imported from, and its docstring."""
    source = Path(inspect.getfile(import_module(module)))
    tree = ast.parse(source.with_suffix(".pyi" if module == "biofw" else ".py").read_text("utf-8"))
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and name in (alias.name for alias in node.names):
            return _definition(f"{'biofw.' * node.level}{node.module}", name)
    return next((node, docstring) for found, node, docstring in _members(tree) if found == name)


def _members(parent: ast.Module | ast.ClassDef | ast.FunctionDef) -> Iterator[tuple[str, Member, str]]:
    """Yield each definition's name, statement and docstring. An attribute's is the text that follows it."""
    for node, after in zip(parent.body, [*parent.body[1:], ast.Pass()], strict=True):
        if isinstance(node, ast.FunctionDef) and node.name == "__init__":  # its documented attributes
            yield from (member for member in _members(node) if member[2])
        elif isinstance(node, ast.FunctionDef | ast.ClassDef):
            if "overload" not in map(ast.unparse, node.decorator_list):
                yield node.name, node, ast.get_docstring(node) or ""
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            target = node.target if isinstance(node, ast.AnnAssign) else node.targets[0]
            yield ast.unparse(target), node, ast.get_docstring(ast.Module([after], [])) or ""


def _described(node: Member, docstring: str) -> list[str]:
    arguments = {one.arg for one in ast.walk(node) if isinstance(one, ast.arg)}
    parts = [f"```text\n{_wrapped(node)}\n```", _markdown(docstring, arguments)]
    if isinstance(node, ast.ClassDef):
        only = _ONLY_THESE_MEMBERS.get(node.name)
        items = [
            f"- `{_signature(member)}`{': ' if text else ''}{_markdown(' '.join(text.split()), set())}"
            for name, member, text in _members(node)
            if (name in only if only else not name.startswith("_") or name in _SPECIAL_METHODS)
        ]
        parts.append("\n".join(items))
    return parts


def _signature(node: Member) -> str:
    if isinstance(node, ast.ClassDef):
        return f"class {node.name}({', '.join(map(ast.unparse, node.bases))})".removesuffix("()")
    if not isinstance(node, ast.FunctionDef):
        if attribute := re.match(r"self\.(\w+)", ast.unparse(node)):
            return attribute[1]
        return re.sub(r"field\(default_factory=(\w+)\)", r"\1()", ast.unparse(node))
    decorators = [ast.unparse(one) for one in node.decorator_list]
    returns = ast.unparse(node.returns) if node.returns else "Any"
    if any(one.endswith("property") for one in decorators):
        return f"{node.name}: {returns}"
    arguments = re.sub(r"^(self|cls)\b(, )?", "", ast.unparse(node.args)).replace("=", " = ")
    return f"{'classmethod ' * ('classmethod' in decorators)}{node.name}({arguments}) -> {returns}"


def _wrapped(node: Member) -> str:
    """Return a signature, with a line for each argument if it is long."""
    signature = _signature(node)
    if len(signature) <= _WIDTH or not isinstance(node, ast.FunctionDef):
        return signature
    head, _, rest = signature.partition("(")
    arguments, _, returns = rest.rpartition(") -> ")
    lines = re.split(r", (?=\*|/|\w+: )", arguments)
    return "\n".join([f"{head}(", *(f"    {line}," for line in lines), f") -> {returns}"])


PAGES = {"components.md": reference_page, "api.md": api_page}

if __name__ == "__main__":
    for file_name, page in PAGES.items():
        Path(__file__).with_name(file_name).write_text(page(), "utf-8")
