"""Finds plugins: in installed packages, in plugin files, and decorated in this process."""

import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, is_dataclass, replace
from hashlib import sha256
from importlib.metadata import EntryPoint, entry_points
from importlib.util import find_spec
from pathlib import Path
from pkgutil import resolve_name
from types import ModuleType
from typing import Any, get_args

import pluggy

from biofw.components import hooks
from biofw.components.hooks import DEFINITIONS, NamedProtocol, NamedSystem, Reference
from biofw.components.kinds import METHODS, Kind, Namespace, default_name, kind_of, namespace_of, summary_of
from biofw.components.parameters import build, has_defaults, parameters
from biofw.components.plugin_files import (
    forget_plugin_files,
    load_plugin_file,
    modules_of,
    plugin_files,
    plugin_path,
)
from biofw.components.traits import Step
from biofw.errors import InputError, PluginError, bullets, did_you_mean, plugin_error, plugin_errors, some

_HOOKS: dict[str, Namespace] = {f"biofw_{namespace}s": namespace for namespace in get_args(Namespace)}

_USES: dict[Kind | None, str] = {
    "reader": "which files choose by their suffix",
    "format": "for --format",
    "metric": "for --metric",
}

Source = Reference | type | NamedSystem | NamedProtocol


@dataclass(frozen=True)
class Entry:
    """What is known of one plugin before it is imported."""

    name: str
    kind: Kind | None
    """None for a package or a file that could not be loaded."""
    summary: str
    package: str
    version: str = ""
    unavailable: str | None = None
    """The reason why it cannot be used, if there is one."""
    source: Source | None = None
    installed: bool = False
    """Whether it comes from an installed package, and not from a plugin file or this program."""


@dataclass
class Registry:
    """Every plugin that a run may name."""

    entries: dict[Namespace, dict[str, Entry]] = field(
        default_factory=lambda: {namespace: {} for namespace in get_args(Namespace)}
    )
    broken: list[Entry] = field(default_factory=list)
    """The packages and files that could not be loaded."""
    step_options: Mapping[str, object] = field(default_factory=dict)
    """Values for the preprocessors and extractors that have such a parameter, unless their line gives one."""
    _built: dict[tuple[type, Step], Step] = field(default_factory=dict)
    _seen: set[int] = field(default_factory=set)

    @classmethod
    def load(cls, files: Iterable[str | Path] = (), *, tolerant: bool = False) -> "Registry":
        """Find all plugins, those of the plugin `files` too, which are read anew.

        A faulty plugin file raises an error or, if `tolerant`, is listed as broken.
        """
        forget_plugin_files()
        registry = cls.of_packages()
        for path in dict.fromkeys(map(plugin_path, files)):
            registry._add_file(path, tolerant)
        registry._add_the_rest()
        return registry

    @classmethod
    def of_packages(cls) -> "Registry":
        """Find the plugins of the installed packages alone."""
        registry = cls()
        for point in entry_points(group="biofw"):
            registry._add_package(point)
        return registry

    @property
    def components(self) -> dict[str, Entry]:
        """The preprocessors, extractors, projectors, matchers and fusers, by name."""
        return self.entries["component"]

    def all(self) -> list[Entry]:
        """Return the entries of every namespace."""
        return [entry for named in self.entries.values() for entry in named.values()]

    def of_kind(self, kind: Kind) -> list[str]:
        """Return the names of the plugins of one kind."""
        return [name for name, entry in self.entries[namespace_of(kind)].items() if entry.kind == kind]

    def get(self, name: str, namespace: Namespace = "component") -> Any:
        """Return a plugin's class, which is imported if need be, or its `NamedSystem` or `NamedProtocol`."""
        if name not in (known := self.entries[namespace]):
            choices = "" if namespace == "component" else f"The {namespace}s are {some([*known], 20)}. "
            raise self.unknown(name, known, choices)
        entry = known[name]
        if entry.unavailable:
            raise InputError(f"{name} is unavailable: {entry.unavailable}")
        if not isinstance(entry.source, Reference):
            return entry.source
        with plugin_errors(name, "to import"):
            found = source_of(resolve_name(entry.source.target))
        if (kind := _describe(found)[0]) != entry.kind:
            raise PluginError(f"{entry.package} registers {name} as a {entry.kind}, but it is a {kind}.")
        return found

    def build(self, name: str, args: Any = (), kwargs: Any = (), namespace: Namespace = "component") -> Step:
        """Return a plugin with the parameters that a user wrote, which are checked."""
        cls = self.get(name, namespace)
        if (kind := kind_of(cls)) not in ("preprocessor", "extractor"):
            return Step(name, kind, build(name, cls, args, dict(kwargs)))
        unset = {parameter.name for parameter in parameters(cls)[len(args) :]}
        options = {key: value for key, value in self.step_options.items() if key in unset}
        step = Step(name, kind, build(name, cls, args, options | dict(kwargs)))
        return self._built.setdefault((cls, step), step)  # one instance, so that it loads its model once

    def build_all(self, namespace: Namespace) -> list[Step]:
        """Return each reader, or each list format, that is available and needs no value for a parameter."""
        built = []
        for name, entry in self.entries[namespace].items():
            try:
                if not entry.unavailable and has_defaults(self.get(name, namespace)):
                    built.append(self.build(name, namespace=namespace))
            except PluginError:
                # Like a broken package, an installed plugin that cannot be imported does not stop the others.
                if not entry.installed:
                    raise
        return built

    def unknown(self, name: str, known: Iterable[str], choices: str = "") -> InputError:
        """Return the error for an unknown name. `choices` says what would fit, for want of a similar name."""
        known = list(known)
        if other := next((entry for entry in self.all() if entry.name == name and entry.kind in _USES), None):
            return InputError(f"{name} cannot stand here: it is a {other.kind}, {_USES[other.kind]}.")
        summaries = {entry.name: entry.summary.casefold().split() for entry in self.components.values()}
        described = [key for key in known if len(name) > 3 and name.casefold() in summaries.get(key, ())]
        hint = did_you_mean(name, known, described[:2]) or (
            f"{choices}`biofw plugins` lists all names. Your own need a decorator, and --plugin FILE.py."
        )
        failed = [f"{entry.package}: {entry.unavailable}" for entry in self.broken]
        broken = f" These plugins could not be loaded:{bullets(failed)}" if failed else ""
        return InputError(f"Unknown name {name!r}. {hint}{broken}")

    def forget(self, name: str) -> None:
        """Drop what was decorated last under a name that clashes, so that a notebook can go on."""
        for key in [key for key in DEFINITIONS if key[2] == name][-1:]:
            del DEFINITIONS[key]

    def _add_package(self, point: EntryPoint) -> None:
        metadata = point.dist.metadata if point.dist else None
        package, version = (metadata["Name"], metadata["Version"]) if metadata else (point.module, "")
        top = point.module.partition(".")[0]
        try:
            plugin = point.load()
            offered = [(point.name, plugin)]
            if isinstance(plugin, ModuleType) or _hooks_of(plugin):
                offered = _offered(plugin, lambda module: module.partition(".")[0] == top)
            self._add(offered, package, version, installed=True)
        except (Exception, SystemExit) as error:
            self.broken.append(Entry(point.name, None, "", package, version, _one_line(error)))

    def _add_file(self, path: Path, tolerant: bool) -> None:
        try:
            module = load_plugin_file(path)
            offered = _offered(module, modules_of(path).__contains__) or _classes_in(module)
            if not offered:
                raise InputError("it defines no component. Is a decorator such as @biofw.extractor missing?")
            for named in self.entries.values():  # the file may have been imported or installed too
                for name in [name for name, entry in named.items() if _file_of(entry.source) == path]:
                    del named[name]
            clashes = self._add(offered, path.name, f"sha256:{sha256(path.read_bytes()).hexdigest()[:12]}")
        except (Exception, SystemExit) as error:
            if not tolerant:
                raise plugin_error(path.name, error) from error
            self.broken.append(Entry(path.stem, None, "", path.name, "", _one_line(error)))
            return
        if clashes and not tolerant:
            raise InputError(f"The name is taken: {clashes[0]} If it is installed now, leave out --plugin.")

    def _add_the_rest(self) -> None:
        references = (entry.source for entry in self.all() if isinstance(entry.source, Reference))
        referred_to = {reference.target.partition(":")[0] for reference in references}
        for (module, namespace, name), (_, source) in list(DEFINITIONS.items()):
            if id(source) in self._seen or module in referred_to or _file_of(source) in plugin_files():
                continue
            package = "this program" if module == "__main__" else module
            if taken := self.entries[namespace].get(name):
                self.forget(name)
                raise InputError(f"The name is taken: {_clash(name, taken.package, package)}")
            self._add([(name, source)], package)

    def _add(
        self, offered: Iterable[tuple[str, object]], package: str, version: str = "", installed: bool = False
    ) -> list[str]:
        """Return a message for each name that is taken, and so no longer of use to either plugin."""
        clashes = []
        entries = [_entry(name, source_of(it), package, version, installed) for name, it in offered]
        for entry in entries:
            assert entry.kind is not None
            self._seen.add(id(entry.source))
            named = self.entries[namespace_of(entry.kind)]
            first = named.setdefault(entry.name, entry)
            if first.source != entry.source:
                clashes.append(_clash(entry.name, first.package, package))
                named[entry.name] = replace(first, unavailable=clashes[-1])
        return clashes


def source_of(plugin: object) -> Source:
    """Return what stands for a plugin that is given as a class, a decorated function or a record."""
    if isinstance(plugin, Source):
        return plugin
    for definition in reversed(DEFINITIONS.values()):
        if definition.target is plugin:
            return definition.source
    raise PluginError(f"{plugin!r} is no component. Decorate it, for example with @biofw.extractor.")


def _hooks_of(plugin: object) -> list[str]:
    # A package that is called like a hook, as biofw_protocols is, may have been imported by the plugin.
    return [name for name in _HOOKS if callable(getattr(plugin, name, None))]


def _offered(plugin: object, owns: Callable[[str], bool]) -> list[tuple[str, object]]:
    """List what a plugin's hooks return and, where it has no hook, what was decorated in its own modules."""
    manager = pluggy.PluginManager("biofw")
    manager.add_hookspecs(hooks)
    manager.register(plugin, name="plugin")
    offered: list[tuple[str, object]] = []
    for hook in (implemented := _hooks_of(plugin)):
        if not (results := getattr(manager.hook, hook)()):
            raise PluginError(f"{hook} must be marked with @biofw.hookimpl, and return a dictionary.")
        offered += results[0].items()
    hooked = {_HOOKS[hook] for hook in implemented}
    decorated = {
        (namespace, name): definition.source
        for (module, namespace, name), definition in DEFINITIONS.items()
        if owns(module) and namespace not in hooked
    }
    return offered + [(name, source) for (_, name), source in decorated.items()]


def _classes_in(module: ModuleType) -> list[tuple[str, object]]:
    """A file without decorators offers its dataclasses that have a component's method."""
    methods = [method for method, kind in METHODS.items() if namespace_of(kind) == "component"]
    return [
        (default_name(cls), cls)
        for cls in vars(module).values()
        if isinstance(cls, type) and is_dataclass(cls) and sys.modules.get(cls.__module__) is module
        if any(hasattr(cls, method) for method in methods)
    ]


def _describe(source: Source) -> tuple[Kind, str]:
    """Return a plugin's kind and summary."""
    if isinstance(source, type):
        return kind_of(source), summary_of(source)
    if isinstance(source, Reference):
        return source.kind, source.summary
    return "system" if isinstance(source, NamedSystem) else "protocol", source.summary


def _entry(name: str, source: Source, package: str, version: str, installed: bool) -> Entry:
    missing = None
    if isinstance(source, Reference) and source.requires and find_spec(source.requires) is None:
        remedy = f"the extra [{source.extra}] of {package}" if source.extra else "it"
        missing = f"it needs {source.requires}. Install {remedy}."
    return Entry(name, *_describe(source), package, version, missing, source, installed)


def _file_of(source: object) -> Path | None:
    modules = [key[0] for key, definition in DEFINITIONS.items() if definition.source is source]
    module = sys.modules.get(source.__module__ if isinstance(source, type) else "".join(modules[:1]))
    return Path(file).resolve() if (file := getattr(module, "__file__", None)) else None


def _clash(name: str, package: str, other: str) -> str:
    return f"both {package} and {other} define {name}. Rename one of them."


def _one_line(error: BaseException) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split())}"
