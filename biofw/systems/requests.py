"""Turns what a user asked for into named systems, one for each value of a sweep, and into degradations."""

import ast
import copy
import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from biofw.components.hooks import NamedSystem
from biofw.components.parameters import parameters, values_of
from biofw.components.registry import Registry
from biofw.components.traits import Step, traits_of
from biofw.errors import InputError
from biofw.systems.builder import Builder
from biofw.systems.syntax import calls, read_line
from biofw.systems.system_tree import System

MAX_SWEEP_SYSTEMS = 500


@dataclass(frozen=True)
class Request:
    """A system that the user asked for, under its name in the results."""

    name: str
    system: System
    optional: bool = False
    """One of the baselines, to be skipped where the protocol does not suit it."""
    sweeps: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """For each sweep that it is a candidate of, its swept values."""
    suits: Sequence[str] = ()
    """The modalities that it is made for, if it is a named system that says so."""


def parse_systems(lines: Iterable[str] | Mapping[str, str], registry: Registry) -> list[Request]:
    """Return the systems of some lines, in order. A mapping gives each line's name."""
    named = list(lines.items()) if isinstance(lines, Mapping) else [(None, line) for line in lines]
    builder = Builder(registry)
    requests: dict[str, Request] = {}
    for name, text in named:
        if not isinstance(text, str):
            raise InputError(f'A system is a name or a line of text, such as "row_means | l1", not {text!r}.')
        if text.strip() == "baselines":
            keys = [key for key, it in named_systems(registry).items() if it.baseline]
            found = [Request(key, builder.system(read_line(key).tree), optional=True) for key in keys]
        else:
            found = _parse(name, text, builder)
        for request in found:
            first = requests.setdefault(request.name, request)
            if first.system != request.system:
                raise InputError(f'Two systems are called {request.name}. Name one, as in "mine = ...".')
            optional, sweeps = first.optional and request.optional, {**first.sweeps, **request.sweeps}
            suits = named_systems(registry).get(request.name, NamedSystem("")).suits
            requests[request.name] = replace(first, optional=optional, sweeps=sweeps, suits=suits)
    return list(requests.values())


def named_systems(registry: Registry) -> dict[str, NamedSystem]:
    """Return the named systems that can run."""
    sources = {name: it.source for name, it in registry.entries["system"].items() if not it.unavailable}
    return {name: source for name, source in sources.items() if isinstance(source, NamedSystem)}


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
    requests = []
    for (tree, values), system in zip(variants, systems, strict=True):
        settings = ", ".join(f"{key.rpartition('.')[2]}={value}" for key, value in values.items())
        own_name = f"{label}[{settings}]" if label else ast.unparse(tree)
        requests.append(Request(own_name, system, sweeps={title: values}))
    return requests


@dataclass(frozen=True)
class Degradation:
    """One preprocessor at several strengths."""

    name: str
    parameter: str
    steps: Mapping[Step, float]
    """Each step, and its strength."""
    unit: str
    optional: bool = False
    """One of `all`, to be left out where the samples do not suit it."""

    @property
    def suits(self) -> Sequence[str]:
        """The modalities that it is made for."""
        return next(iter(self.steps)).traits.suits or ("image",)


def parse_degradations(lines: Iterable[str], registry: Registry) -> list[Degradation]:
    """Build each line: `all`, a name whose plugin lists its `strengths`, or `blur(sweep(1, 2, 4))`."""
    available = [it for it in registry.of_kind("preprocessor") if not registry.components[it].unavailable]
    every = (name for name in available if traits_of(registry.get(name), "preprocessor").strengths)
    lines = list(lines)
    texts = dict.fromkeys(text for line in lines for text in (every if line.strip() == "all" else [line]))
    return [replace(_degradation(text, registry), optional=text not in lines) for text in texts]


def _degradation(text: str, registry: Registry) -> Degradation:
    call, *more = calls(read_line(text).tree)
    cls = registry.get(call.name)
    if more or registry.components[call.name].kind != "preprocessor" or not parameters(cls):
        raise InputError(f"A degradation is one preprocessor with a strength, and {text!r} is not.")
    if not (call.args or call.kwargs):
        if not (strengths := traits_of(cls, "preprocessor").strengths):
            raise InputError(f"{call.name} lists no strengths. Give some, as in {call.name}(sweep(1, 2, 4)).")
        text = f"{call.name}(sweep({', '.join(map(str, strengths))}))"
    variants = expand(read_line(text).tree, registry)
    if len(variants[0].values) > 1:
        raise InputError(f"A degradation sweeps one parameter, its strength, but {text!r} sweeps several.")
    parameter = next((key.partition(".")[2] for key in variants[0].values), parameters(cls)[0].name)
    steps = [Builder(registry).chain(variant.tree).steps[0] for variant in variants]
    strengths_of: dict[Step, Any] = {step: values_of(step.component)[parameter] for step in steps}
    for value in (value for value in strengths_of.values() if not isinstance(value, int | float)):
        raise InputError(f"The strength of {call.name}, {parameter}, must be a number, not {value!r}.")
    unit = steps[0].traits.strength_unit if parameter == parameters(cls)[0].name else ""
    return Degradation(call.name, parameter, strengths_of, unit)


class Variant(NamedTuple):
    """A line with one value in place of each sweep."""

    tree: ast.expr
    values: dict[str, str]
    """What each sweep stands for in it, such as {"lbp.radius": "2"}."""


def expand(tree: ast.expr, registry: Registry) -> list[Variant]:
    """Return a variant for every combination of values. A line without a sweep is its only variant."""
    # A named sweep that a line uses twice is still one sweep.
    found = list({id(sweep): (key, sweep) for key, sweep in _sweeps(tree, "step", registry)}.values())
    count = math.prod(len(sweep.args) for _, sweep in found)
    if count > MAX_SWEEP_SYSTEMS:
        raise InputError(f"A sweep may make {MAX_SWEEP_SYSTEMS} systems, but this one makes {count:,}.")
    keys = [key for key, _ in found]
    keys = [f"{key}#{keys[:i].count(key) + 1}" if keys.count(key) > 1 else key for i, key in enumerate(keys)]
    variants = []
    for choice in itertools.product(*(sweep.args for _, sweep in found)):
        # deepcopy takes what its memo holds for a node in place of that node.
        chosen = {id(sweep): value for (_, sweep), value in zip(found, choice, strict=True)}
        values = dict(zip(keys, map(ast.unparse, choice), strict=True))
        variants.append(Variant(copy.deepcopy(tree, chosen), values))
    return variants


def _sweeps(node: ast.AST, key: str, registry: Registry) -> Iterator[tuple[str, ast.Call]]:
    match node:
        case ast.Call(ast.Name("sweep"), values, keywords):
            if keywords or not values or any(any(_sweeps(value, key, registry)) for value in values):
                raise InputError("sweep takes the values to try, as in radius=sweep(1, 2, 3).")
            if len(set(map(ast.dump, values))) < len(values):
                raise InputError(f"{ast.unparse(node)} lists a value twice.")
            yield key, node
        case ast.Call(ast.Name(step), values, keywords):
            entry = registry.components.get(step)
            takes_values = entry is not None and entry.kind != "fuser"
            names = [parameter.name for parameter in parameters(registry.get(step))] if takes_values else []
            for name, value in zip(itertools.chain(names, itertools.repeat("part")), values, strict=False):
                yield from _sweeps(value, f"{step}.{name}", registry)
            for keyword in keywords:
                yield from _sweeps(keyword.value, f"{step}.{keyword.arg}", registry)
        case _:
            for child in ast.iter_child_nodes(node):
                yield from _sweeps(child, key, registry)
