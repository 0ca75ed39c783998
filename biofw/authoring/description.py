"""Explains one plugin in plain text, for `biofw plugins show`."""

import inspect
import textwrap

from biofw.components.kinds import namespace_of, summary_of
from biofw.components.parameters import parameters
from biofw.components.registry import Entry, Registry
from biofw.components.traits import DECLARABLE, Traits, traits_of
from biofw.protocols.load import named_spec
from biofw.systems.builder import Builder
from biofw.systems.syntax import read_line


def describe(name: str, registry: Registry) -> str:
    """Return the documentation of each plugin of this name. A protocol and a list format may share one."""
    if not (entries := [entry for entry in registry.all() if entry.name == name]):
        raise registry.unknown(name, [entry.name for entry in registry.all()])
    explain = {"system": _system, "protocol": _protocol}
    sections = (explain.get(entry.kind or "", _class)(entry, registry) for entry in entries)
    return "\n\n".join(text for section in sections for text in section if text)


def documentation(cls: type) -> str:
    """Return a plugin's own docstring."""
    return inspect.cleandoc(cls.__doc__ or "") if summary_of(cls) else ""


def parameter_lines(cls: type) -> list[str]:
    """Return a line for each parameter, with its default and the values that it allows."""
    allowed = {
        f"{name} (required)" if default is None else f"{name} = {default}": annotation
        for name, annotation, default in parameters(cls)
    }
    return [f"{setting:{max(map(len, allowed))}}    {values}" for setting, values in allowed.items()]


def _class(entry: Entry, registry: Registry) -> list[str]:
    assert entry.kind is not None
    cls = registry.get(entry.name, namespace_of(entry.kind))
    traits, lines = traits_of(cls, entry.kind), parameter_lines(cls)
    detail = {"matcher": traits.direction, "metric": f"{traits.better} is better"}.get(entry.kind)
    detail = detail or " ".join(traits.suffixes)
    declared = [
        name for name in DECLARABLE[entry.kind] if getattr(cls, name, 0) is True and not getattr(Traits, name)
    ]
    return [
        f"{entry.name}: {entry.kind}{detail and f' ({detail})'}, from {_origin(entry)}",
        documentation(cls),
        "Parameters:\n" + textwrap.indent("\n".join(lines), "  ") if lines else "It has no parameters.",
        f"It declares: {', '.join(declared)}." if declared else "",
    ]


def _system(entry: Entry, registry: Registry) -> list[str]:
    named = registry.get(entry.name, "system")
    return [
        f"{entry.name}: named system" + (", one of the baselines" if named.baseline else ""),
        named.summary,
        f"Line:\n  {' '.join(named.system.split())}",
        f"With every parameter:\n  {Builder(registry).system(read_line(entry.name).tree)}",
    ]


def _protocol(entry: Entry, registry: Registry) -> list[str]:
    spec = named_spec(entry.name, registry)
    return [
        f"{entry.name}: protocol, from {_origin(entry)}",
        spec.description,
        spec.needs and f"--data: {spec.needs}",
        f"Without -s, it runs: {', '.join(spec.systems)}" if spec.systems else "",
    ]


def _origin(entry: Entry) -> str:
    return f"{entry.package} {entry.version}".rstrip()
