"""Turns what a user asked for into a list of systems, each with a name of its own."""

import ast
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from biofw.components.hooks import NamedSystem
from biofw.components.registry import Registry
from biofw.errors import InputError
from biofw.systems.builder import Builder
from biofw.systems.sweeps import expand
from biofw.systems.syntax import read_line
from biofw.systems.system_tree import System


@dataclass(frozen=True)
class Request:
    """A system that the user asked for, under its name in the results."""

    name: str
    system: System
    optional: bool = False
    """One of the baselines, to be skipped where the protocol does not suit it."""
    sweeps: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """For each sweep that it is a candidate of, its swept values."""


def parse_systems(lines: Iterable[str] | Mapping[str, str], registry: Registry) -> list[Request]:
    """Return the systems of some lines, in order. A mapping gives each line's name."""
    named = list(lines.items()) if isinstance(lines, Mapping) else [(None, line) for line in lines]
    builder = Builder(registry)
    requests: dict[str, Request] = {}
    for name, text in named:
        if not isinstance(text, str):
            raise InputError(f'A system is a name or a line of text, such as "row_means | l1", not {text!r}.')
        if text.strip() == "baselines":
            found = [
                Request(key, builder.system(read_line(key).tree), optional=True)
                for key, entry in builder.registry.entries["system"].items()
                if isinstance(entry.source, NamedSystem) and entry.source.baseline
            ]
        else:
            found = _parse(name, text, builder)
        for request in found:
            first = requests.setdefault(request.name, request)
            if first.system != request.system:
                raise InputError(f'Two systems are called {request.name}. Name one, as in "mine = ...".')
            optional, sweeps = first.optional and request.optional, {**first.sweeps, **request.sweeps}
            requests[request.name] = replace(first, optional=optional, sweeps=sweeps)
    return list(requests.values())


def _parse(name: str | None, text: str, builder: Builder) -> list[Request]:
    line = read_line(text)
    label = name or line.label
    written_out = builder.with_sweeps(line.tree)
    variants = expand(written_out, builder.registry)
    systems = [builder.system(variant.tree) for variant in variants]
    title, swept = label or " ".join(text.split()), bool(variants[0].values)
    if line.label:
        builder.define(line.label, written_out, swept=swept)
    elif name is not None and name.isidentifier() and name not in builder.names():
        builder.define(name, written_out, swept=swept)
    if not swept:
        return [Request(title, systems[0])]
    return [
        Request(_candidate_name(label, values, tree), system, sweeps={title: values})
        for (tree, values), system in zip(variants, systems, strict=True)
    ]


def _candidate_name(label: str | None, values: Mapping[str, str], tree: ast.expr) -> str:
    settings = ", ".join(f"{key.rpartition('.')[2]}={value}" for key, value in values.items())
    return f"{label}[{settings}]" if label else ast.unparse(tree)
