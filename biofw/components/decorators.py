"""The decorators that make a plugin of a function or a class, and register it.

Each returns what it was given, so that its author can still call and test that as usual.
"""

import inspect
import keyword
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from functools import partial
from pathlib import Path
from typing import Any, Protocol, TypeVar, overload

from biofw.components.functions import class_from
from biofw.components.hooks import DEFINITIONS, Definition, NamedProtocol, NamedSystem
from biofw.components.kinds import Kind, decorator_of, default_name, kind_of, namespace_of
from biofw.components.networks import Feeding, network_class
from biofw.components.traits import DECLARABLE
from biofw.errors import PluginError, unknown

Target = TypeVar("Target", bound=Callable[..., Any])


class Decorator(Protocol):
    """The type of a decorator that returns what it was given."""

    def __call__(self, target: Target, /) -> Target: ...


class Declaration(Protocol):
    """The type of a decorator that may be written with keywords or without."""

    @overload
    def __call__(self, target: Target, /, **traits: Any) -> Target: ...
    @overload
    def __call__(self, **traits: Any) -> Decorator: ...


def _with_or_without_keywords(decorator: Callable[..., Any]) -> Declaration:
    return decorator


@_with_or_without_keywords
def preprocessor(target: Any = None, /, **traits: Any) -> Any:
    """Register `f(image, **parameters)`, which returns another array, or a class with `preprocess`.

    Keywords: `name`, `cache`, `accepts_holes`, `needs_white`, `rgb`, `variable_length` and `strengths`.
    `strength_unit` names the unit of the strengths.
    """
    return _decorate(target, "preprocessor", traits)


@_with_or_without_keywords
def extractor(target: Any = None, /, **traits: Any) -> Any:
    """Register `f(image, **parameters)`, which returns features, or a class with `extract`.

    With `batch=True`, the function takes a stack of samples and returns a stack of features. Other keywords:
    `name`, `cache`, `accepts_holes`, `needs_white`, `rgb` and `variable_length`.
    """
    return _decorate(target, "extractor", traits)


@_with_or_without_keywords
def network(
    target: Any = None, /, *, name: str | None = None, rgb: bool = True, cache: bool = False, **feeding: Any
) -> Any:
    """Register a PyTorch module as an extractor, or `f(**parameters)`, which makes one, once in each run.

    The module is called in eval mode, without gradients, on (samples, channels, height, width), and has the
    further parameters `device` and `batch_size`. It gets (pixels - `mean`) / `scale`, of pixels from 0 to
    255: in RGB order, in `bgr` order, or with `rgb=False` in grey. With `mirror=True`, each embedding is
    averaged with that of the mirrored picture. Other keywords: `name` and `cache`.
    """
    for key in feeding.keys() - (known := [field.name for field in fields(Feeding)]):
        raise PluginError(f"@biofw.network: {unknown('keyword', key, ['name', 'rgb', 'cache', *known])}")

    def define(source: Any, module: str) -> tuple[str, type]:
        cls = network_class(source, Feeding(**feeding), {"rgb": rgb, "cache": cache})
        if cache and cls.__name__ == "network":
            raise PluginError(
                "A module's weights may change, so only a function that loads one can be cached."
            )
        cls.__module__ = module
        return name or cls.__name__, cls

    return _register(target, "extractor", define)


@_with_or_without_keywords
def projector(target: Any = None, /, **traits: Any) -> Any:
    """Register `f(training, **parameters)`, or a class with `fit`.

    The function returns a map of stacked features, or two: the gallery's and the probes'. Keywords: `name`,
    `cache`, `variable_length` and `releases_gil`.
    """
    return _decorate(target, "projector", traits)


@_with_or_without_keywords
def matcher(target: Any = None, /, **traits: Any) -> Any:
    """Register `f(probe, gallery, **parameters)`, which returns a score, or a class with `compare`.

    `direction` is required: "distance" or "similarity". With `batch=True`, the function takes two stacks and
    returns a (probes, gallery) matrix. Other keywords: `name`, `variable_length` and `releases_gil`.
    """
    return _decorate(target, "matcher", traits)


@_with_or_without_keywords
def fuser(target: Any = None, /, **traits: Any) -> Any:
    """Register `f(scores, **parameters)`, or a class with `fuse`.

    It takes (branches, probes, gallery) and returns (probes, gallery). Keywords: `name`, `gallery_dependent`
    and `releases_gil`.
    """
    return _decorate(target, "fuser", traits)


def reader(*suffixes: str, **traits: Any) -> Decorator:
    """Register `f(path)`, or a class with `read`, for the samples whose file names end in these suffixes.

    It returns an array, or an array and a mapping of facts that reach `context.metadata`. Keywords: `name`,
    `cache`, `recognises`, `modality` and `precedence`.
    """
    if not all(isinstance(suffix, str) and suffix.startswith(".") for suffix in suffixes):
        raise PluginError('@biofw.reader takes the suffixes of its files, as in @biofw.reader(".dat").')
    register: Decorator = _decorate(None, "reader", {**traits, "suffixes": suffixes or None})
    return register


@_with_or_without_keywords
def list_format(target: Any = None, /, **traits: Any) -> Any:
    """Register `f(path, **parameters)`, or a class with `read_list`, which `--format` then names.

    It returns columns with known names: a row for each sample, or for each trial. Keywords: `name`,
    `suffixes`, `recognises` and `scores`.
    """
    return _decorate(target, "format", traits)


@_with_or_without_keywords
def metric(target: Any = None, /, **traits: Any) -> Any:
    """Register `f(roc, **parameters)`, which returns one number, or a class with `measure`.

    `better` is required: "lower" or "higher". With `per_trial=True`, the function takes the trials and
    returns a value for each. With `per_probe=True`, it takes the ranks of each probe's mates, and returns a
    value for each probe. Other keywords: `name`, `label`, `unit`, `limits`, `thresholds` and `pointwise`.
    biofw adds the interval and the paired tests.
    """
    return _decorate(target, "metric", traits)


@_with_or_without_keywords
def protocol(target: Any = None, /, *, name: str | None = None) -> Any:
    """Register `f()`, which returns the path of a protocol file, or a mapping with the keys of one.

    The first line of the function's docstring is the protocol's summary.
    """

    def describe(settings: Any, summary: str) -> NamedProtocol:
        return NamedProtocol(Path(settings) if isinstance(settings, str) else settings, summary)

    return _decorate_value(target, "protocol", name, describe)


@_with_or_without_keywords
def system(
    target: Any = None, /, *, name: str | None = None, baseline: bool = False, suits: Sequence[str] = ()
) -> Any:
    """Register `f()`, which returns a system line, as a named system.

    The first line of the function's docstring is its summary. With `baseline=True`, `-s baselines` runs it:
    on the modalities that it `suits`, if it names any.
    """
    modalities = (suits,) if isinstance(suits, str) else tuple(suits)
    return _decorate_value(target, "system", name, partial(NamedSystem, baseline=baseline, suits=modalities))


def _decorate(target: Any, kind: Kind, given: dict[str, Any]) -> Any:
    traits = {key: value for key, value in given.items() if value is not None}
    name = traits.pop("name", None)
    for key in traits.keys() - DECLARABLE[kind]:
        raise PluginError(f"{decorator_of(kind)}: {unknown('keyword', key, ['name', *DECLARABLE[kind]])}")

    def define(target: Any, module: str) -> tuple[str, type]:
        if kind == "fuser" and not hasattr(target, "gallery_dependent"):
            traits.setdefault("gallery_dependent", False)
        if isinstance(target, type):
            for key, value in traits.items():
                setattr(target, key, staticmethod(value) if callable(value) else value)
            cls = target if "__dataclass_fields__" in vars(target) else dataclass(frozen=True)(target)
        else:
            cls = class_from(target, kind, traits)
            cls.__module__ = module
        if (found := kind_of(cls)) != kind:
            raise PluginError(f"{cls.__name__} is decorated as a {kind}, but has the methods of a {found}.")
        return name or (default_name(cls) if cls is target else cls.__name__), cls

    return _register(target, kind, define)


def _decorate_value(target: Any, kind: Kind, name: str | None, describe: Callable[[Any, str], Any]) -> Any:
    def define(function: Any, _: str) -> tuple[str, Any]:
        summary = (inspect.getdoc(function) or "").partition("\n")[0]
        return name or function.__name__, describe(function(), summary)

    return _register(target, kind, define)


def _register(target: Any, kind: Kind, define: Callable[[Any, str], tuple[str, Any]]) -> Any:
    # The caller's module, not the target's: a library's function belongs to the plugin that wraps it.
    module = _calling_module()

    def register(target: Target) -> Target:
        name, source = define(target, module)
        if kind != "protocol" and (not name.isidentifier() or keyword.iskeyword(name)):
            raise PluginError(f'{name!r} cannot stand in a system line: give the {kind} a name="...".')
        DEFINITIONS[module, namespace_of(kind), name] = Definition(target, source)
        return target

    if target is not None and not callable(target):
        raise PluginError(f"{decorator_of(kind)} takes its options by keyword, as in name={target!r}.")
    return register if target is None else register(target)


def _calling_module() -> str:
    frame = inspect.currentframe()
    while frame is not None and frame.f_globals.get("__name__") == __name__:
        frame = frame.f_back
    return "__main__" if frame is None else str(frame.f_globals.get("__name__", "__main__"))
