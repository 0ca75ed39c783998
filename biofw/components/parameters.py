"""A component's parameters: describing them, checking values for them and printing them."""

import copyreg
import dataclasses
import json
import math
import types
import typing
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path, PurePath
from typing import Annotated, Any, Literal, NamedTuple, get_args, get_origin

import msgspec

from biofw.errors import InputError, plugin_errors, unknown

_UNIONS = (typing.Union, types.UnionType)
_BOUNDS = {"ge": ">=", "gt": ">", "le": "<=", "lt": "<"}


# Bounds in annotations travel with a plugin to other processes, and msgspec cannot pickle them.
copyreg.pickle(msgspec.Meta, lambda meta: (partial(msgspec.Meta, **dict(meta.__rich_repr__())), ()))


class Parameter(NamedTuple):
    """One parameter of a plugin, in words."""

    name: str
    annotation: str
    default: str | None
    """As a system line spells it; None where a value is required."""


def parameters(cls: type) -> list[Parameter]:
    """Describe each parameter of a plugin's class."""
    hints = _hints(cls)
    return [Parameter(field.name, _describe(hints[field.name]), _default(field)) for field in _fields(cls)]


def has_defaults(cls: type) -> bool:
    """Tell whether a plugin's class can be built with no values."""
    return all(_default(field) is not None for field in _fields(cls))


def build(name: str, cls: type, args: Sequence[object] = (), kwargs: Mapping[str, object] = {}) -> Any:
    """Return an instance of a plugin's class, from values that a user wrote, which are checked."""
    hints = _hints(cls)
    values = _bind(name, cls, args, kwargs)
    checked = {key: _convert(name, key, value, hints[key]) for key, value in values.items()}
    for field in _fields(cls):
        if field.name not in checked:  # converted alike, so that writing a default out changes nothing
            with suppress(InputError):
                checked[field.name] = _convert(name, field.name, _default_value(field), hints[field.name])
    with plugin_errors(name, input_errors=ValueError):
        return cls(**checked)


def values_of(component: object) -> dict[str, object]:
    """Return the value of each of a plugin's parameters, by name."""
    return {field.name: getattr(component, field.name) for field in _fields(type(component))}


def literal(value: object) -> str | None:
    """Return a value as a system line spells it, or None if a line cannot hold it."""
    if isinstance(value, str | PurePath):
        return json.dumps(str(value), ensure_ascii=False)
    if isinstance(value, float):
        return repr(float(value)) if math.isfinite(value) else None
    if value is None or type(value) in (bool, int):
        return repr(value)
    if isinstance(value, dict):
        pairs = [(literal(key), literal(item)) for key, item in value.items()]
        text = ", ".join(f"{key}: {item}" for key, item in pairs)
        return f"{{{text}}}" if all(map(all, pairs)) else None
    if isinstance(value, tuple | list):
        items = [literal(item) for item in value]
        text = ", ".join(map(str, items)) + ("," if len(items) == 1 else "")
        return f"({text})" if all(items) else None
    return None


def _fields(cls: Any) -> list[dataclasses.Field[Any]]:
    return [field for field in dataclasses.fields(cls) if field.init]


def _hints(cls: type) -> dict[str, Any]:
    try:
        return typing.get_type_hints(cls, include_extras=True)
    except NameError:  # a name imported for type checkers alone
        return {field.name: Any for field in _fields(cls)}


def _default_value(field: dataclasses.Field[Any]) -> object:
    return field.default if field.default_factory is dataclasses.MISSING else field.default_factory()


def _default(field: dataclasses.Field[Any]) -> str | None:
    value = _default_value(field)
    return None if value is dataclasses.MISSING else literal(value) or repr(value)


def _bind(name: str, cls: type, args: Sequence[object], kwargs: Mapping[str, object]) -> dict[str, object]:
    fields = {field.name: field for field in _fields(cls)}
    if len(args) > len(fields):
        takes = f"at most {len(fields)} values ({', '.join(fields)})" if fields else "no parameters"
        raise InputError(f"{name} takes {takes}, but got {len(args)}.")
    values = dict(zip(fields, args, strict=False))
    for key, value in kwargs.items():
        if key not in fields and hasattr(cls, key):
            raise InputError(f"{name}: {key} is no parameter. A class's parameters are its annotated fields.")
        if key not in fields:
            raise InputError(f"{name}: {unknown('parameter', key, fields)}")
        if key in values:
            raise InputError(f"{name} got two values for {key}.")
        values[key] = value
    if missing := [key for key, field in fields.items() if key not in values and _default(field) is None]:
        raise InputError(f"{name} needs a value for {' and '.join(missing)}.")
    return values


def _convert(name: str, key: str, value: object, hint: Any) -> object:
    if literal(value) is None:
        raise InputError(f"{name}: {key} must be made of finite numbers, texts and tuples, not {value!r}.")
    # A union's members one by one: msgspec refuses some unions, and 0.23 crashes on bounds within them.
    members = get_args(hint) if get_origin(hint) in _UNIONS else [hint]
    converted = []
    for member in members:
        try:
            converted.append(msgspec.convert(value, member, dec_hook=_construct))
        except msgspec.ValidationError:
            continue
        except TypeError:  # an annotation that cannot be checked
            converted.append(value)
    if not converted:
        raise InputError(f"{name}: {key} must be {_describe(hint)}, but got {literal(value)}.")
    return min(converted, key=lambda result: type(result) is not type(value))


def _construct(cls: type, value: object) -> object:
    return Path(value).expanduser() if cls is Path and isinstance(value, str) else value


def _describe(hint: Any) -> str:
    origin, members = get_origin(hint), get_args(hint)
    if origin is Annotated:
        limits = [(sign, getattr(meta, key, None)) for meta in members[1:] for key, sign in _BOUNDS.items()]
        bounds = [f"{sign} {bound}" for sign, bound in limits if bound is not None]
        return f"{_describe(members[0])} {' and '.join(bounds)}".strip()
    if origin is Literal:
        return " or ".join(str(literal(member)) for member in members)
    if origin in _UNIONS:
        return " or ".join(map(_describe, members))
    if origin is not None and members:
        return f"{_describe(origin)}[{', '.join(map(_describe, members))}]"
    special = {type(None): "None", Ellipsis: "...", Any: "any"}
    return special.get(hint) or str(getattr(hint, "__name__", hint))
