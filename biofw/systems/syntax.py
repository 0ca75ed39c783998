"""Reads a system line into a syntax tree. Nothing in a line is ever run."""

import ast
import textwrap
import warnings
from typing import NamedTuple

from biofw.components.kinds import Namespace
from biofw.components.registry import Registry
from biofw.components.traits import Step
from biofw.errors import InputError

MAX_LINE_LENGTH = 100_000
MAX_NESTING = 100


class Line(NamedTuple):
    """A system line, parsed."""

    label: str | None
    """The name in `name = system`."""
    tree: ast.expr


class Call(NamedTuple):
    """One step as it is written, with or without brackets."""

    name: str
    args: list[ast.expr]
    kwargs: dict[str, ast.expr]

    def values(self) -> list[object]:
        """Return its positional values."""
        return [_value(self.name, node) for node in self.args]

    def keyword_values(self) -> dict[str, object]:
        """Return its keyword values."""
        return {key: _value(self.name, node) for key, node in self.kwargs.items()}


def read_line(text: str) -> Line:
    """Parse a system line, or raise `InputError` if it is none."""
    if len(text) > MAX_LINE_LENGTH:
        raise InputError(f"A system line may have {MAX_LINE_LENGTH:,} characters; this has {len(text):,}.")
    one_line = " ".join(line.strip() for line in text.splitlines()).strip()
    too_deep = InputError(f"A system may nest or chain its steps at most {MAX_NESTING} deep.")
    try:
        with warnings.catch_warnings(action="ignore"):  # about backslashes in paths
            statements = ast.parse(one_line).body
    except (RecursionError, MemoryError):
        raise too_deep from None
    except (SyntaxError, ValueError) as error:
        if "too many nested" in str(error):
            raise too_deep from None
        if "cannot assign" in str(error):
            raise InputError(f"{_quote(one_line)}: a system's name has only letters, digits and _.") from None
        raise InputError(f"Cannot read {_quote(one_line)}: {getattr(error, 'msg', error)}.") from None
    match statements:
        case [ast.Expr(tree)]:
            line = Line(None, tree)
        case [ast.Assign([ast.Name(label)], tree)]:
            line = Line(label, tree)
        case _:
            raise InputError(f"{_quote(one_line)} is no system. Write a name, or steps joined by |.")
    level: list[ast.AST] = [tree]
    for _ in range(MAX_NESTING):
        level = [child for node in level for child in ast.iter_child_nodes(node)]
    if level:
        raise too_deep
    return line


def calls(tree: ast.expr) -> list[Call]:
    """Return the steps of `a | b(1) | c`, in order."""
    match tree:
        case ast.BinOp(left, ast.BitOr(), right):
            return calls(left) + calls(right)
        case ast.Name(name):
            return [Call(name, [], {})]
        case ast.Call(ast.Name(name), args, keywords) if all(keyword.arg for keyword in keywords):
            kwargs = {str(keyword.arg): keyword.value for keyword in keywords}
            if len(kwargs) < len(keywords):
                raise InputError(f"{name} got two values for one parameter.")
            return [Call(name, args, kwargs)]
    raise InputError(
        f"{_quote(ast.unparse(tree))} is no step. Write a name or name(parameters), and join steps with |."
    )


def build_call(text: str, registry: Registry, namespace: Namespace) -> Step:
    """Return the plugin that a text such as `min_dcf(prior=0.05)` calls for, with its parameters checked."""
    tree = read_line(text).tree
    call, *more = calls(tree.elts[0] if isinstance(tree, ast.Tuple) and tree.elts else tree)
    if more or isinstance(tree, ast.Tuple):
        raise InputError(f"Name one {namespace} at a time, as in {call.name}(...), and not {_quote(text)}.")
    return registry.build(call.name, call.values(), call.keyword_values(), namespace)


def _value(step: str, node: ast.expr) -> object:
    try:
        return ast.literal_eval(node)
    except (ValueError, TypeError, OverflowError):
        written = ast.unparse(node)
        is_word = isinstance(node, ast.Name)
        hint = f'write "{written}" in quotes' if is_word else "write a number, text or tuple"
        raise InputError(f"{step}: {_quote(written)} is not a plain value; {hint}.") from None


def _quote(text: str) -> str:
    return repr(textwrap.shorten(text, 200) if " " in text[:190] else text[:200])
