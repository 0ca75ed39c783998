"""Builds a plugin's class around a plain function, whose further arguments become the class's fields."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, make_dataclass
from functools import partial
from typing import Any

import numpy as np

from biofw.arrays import Array, Floats
from biofw.components.interfaces import Training
from biofw.components.kinds import Kind
from biofw.components.parameters import values_of
from biofw.components.traits import OPTIONAL_ARGUMENTS
from biofw.errors import AcquisitionError, PluginError

Function = Callable[..., Any]
Parameters = Mapping[str, inspect.Parameter]
_KINDS: dict[Kind, tuple[str, list[str]]] = {
    "preprocessor": ("preprocess", ["image"]),
    "extractor": ("extract", ["image"]),
    "projector": ("fit", ["training"]),
    "matcher": ("compare", ["probe", "gallery"]),
    "fuser": ("fuse", ["scores"]),
    "reader": ("read", ["path"]),
    "format": ("read_list", ["path"]),
    "metric": ("measure", ["roc"]),
}
"""The method that a function of each kind becomes, and the arguments that it takes first."""


@dataclass(frozen=True)
class FunctionProjection:
    """A projection that is made of plain functions."""

    project_gallery: Callable[[Array], Array]
    project_probe: Callable[[Array], Array]


def class_from(function: Function, kind: Kind, traits: Mapping[str, Any]) -> type:
    """Return a frozen dataclass that has the interface of `kind` and the `traits`, and calls `function`."""
    name = getattr(function, "__name__", type(function).__name__)
    declared, leading = _named(function), _KINDS[kind][1]
    if len(declared) < len(leading):
        raise PluginError(f"The {kind} {name} must take {' and '.join(leading)} first.")
    if kind == "fuser" and any(p.default is p.empty and p.kind != p.KEYWORD_ONLY for p in declared[1:]):
        raise PluginError(f"The fuser {name} gets all branches in one array: write {name}(scores).")
    further = {parameter.name: parameter for parameter in declared[len(leading) :]}
    optional = set() if traits.get("batch") else further.keys() & OPTIONAL_ARGUMENTS.get(kind, ())
    if "context" in further.keys() - optional:
        raise PluginError(f"{name} cannot take a context: only a step on one sample at a time has one.")
    for clash in further.keys() & traits.keys():
        raise PluginError(f"{name} declares {clash}, so none of its parameters can have that name.")

    def reduce(self: object) -> tuple[object, ...]:
        return _restore, (function, kind, traits, values_of(self))

    namespace = {
        **_methods(function, kind, traits, further, optional),
        **{key: staticmethod(value) if callable(value) else value for key, value in traits.items()},
        "__doc__": inspect.getdoc(function),
        "__reduce__": reduce,
    }
    fields = [_field(parameter) for key, parameter in further.items() if key not in optional]
    cls = make_dataclass(name, fields, namespace=namespace, frozen=True, kw_only=True)
    cls.__qualname__ = getattr(function, "__qualname__", name)
    return cls


def parameter_fields(function: Function) -> list[tuple[str, Any, Any]]:
    """Return a dataclass's field for each of a function's named arguments."""
    return [_field(parameter) for parameter in _named(function)]


def _named(function: Function) -> list[inspect.Parameter]:
    return [
        p for p in _signature(function).parameters.values() if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)
    ]


def _signature(function: Function) -> inspect.Signature:
    try:
        return inspect.signature(function, eval_str=True)
    except NameError:  # an annotation imported for type checkers alone
        return inspect.signature(function)
    except ValueError as error:
        raise PluginError(f"{function!r} has no signature: wrap it in a function of your own.") from error


def _field(parameter: inspect.Parameter) -> tuple[str, Any, Any]:
    hint = Any if parameter.annotation is parameter.empty else parameter.annotation
    if parameter.default is parameter.empty:
        return parameter.name, hint, field()
    return parameter.name, hint, field(default_factory=lambda: parameter.default)


def _methods(
    function: Function, kind: Kind, traits: Mapping[str, Any], parameters: Parameters, optional: set[str]
) -> dict[str, Any]:
    def bound(self: object) -> Callable[..., Any]:
        # Defaults stay out: some library functions refuse their own.
        given = {key: value for key, value in vars(self).items() if value is not parameters[key].default}
        return partial(function, **given)

    def call(self: object, *data: object, **extras: object) -> Any:
        return bound(self)(*data, **extras)

    # The traits are read from this signature, so it names the optional arguments that the function takes.
    extras = [inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY) for name in sorted(optional)]
    positional = list(inspect.signature(call).parameters.values())[:2]
    vars(call)["__signature__"] = inspect.Signature([*positional, *extras])

    def fit(self: object, training: Training) -> FunctionProjection:
        maps = call(self, training)
        sides = maps if isinstance(maps, tuple) else (maps, maps)
        if len(sides) != 2 or not all(map(callable, sides)):
            raise TypeError(f"it must return a function of features, or two, not {type(maps).__name__}")
        return FunctionProjection(*sides)

    def compare_each(self: object, probes: Array, gallery: Array) -> Floats:
        score, scores = bound(self), np.zeros((len(probes), len(gallery)))
        failed = np.zeros(scores.shape, bool)
        for row, probe in enumerate(probes):
            for column, template in enumerate(gallery):
                try:
                    scores[row, column] = _number(score(probe.copy(), template.copy()))
                except AcquisitionError:
                    failed[row, column] = True
        return np.ma.array(scores, mask=failed) if failed.any() else scores

    method = _KINDS[kind][0] + "_trials" * bool(traits.get("per_trial"))
    method += "_ranks" * bool(traits.get("per_probe"))
    if traits.get("batch"):
        return {"extract_batch" if kind == "extractor" else method: call}
    return {method: {"projector": fit, "matcher": compare_each}.get(kind, call)}


def _number(score: Any) -> float:
    try:
        return float(score)
    except TypeError:
        raise TypeError(f"it must return one number for a pair, not {type(score).__name__}") from None


def _restore(function: Function, kind: Kind, traits: Mapping[str, Any], values: dict[str, Any]) -> object:
    return class_from(function, kind, traits)(**values)
