"""Expands `sweep(a, b, ...)` in a system line into a line for each combination of values."""

import ast
import copy
import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

from biofw.components.parameters import parameters
from biofw.components.registry import Registry
from biofw.errors import InputError

MAX_SWEEP_SYSTEMS = 500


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
