"""Runs the conformance suite on what a command line names: a plugin, a line, a file or a package."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from biofw.components.plugin_files import plugin_path
from biofw.components.registry import Entry, Registry
from biofw.errors import InputError, PluginError
from biofw.protocols.load import load_protocol
from biofw.protocols.protocol import Protocol
from biofw.systems.syntax import calls, read_line
from biofw.testing.suite import ON_SAMPLES, Report, check_entry, check_line, check_written


def check_target(
    target: str, plugins: Sequence[Path], samples: Sequence[str] = (), **reading: Any
) -> Iterator[Report | str]:
    """Yield a report for each plugin that `target` stands for, or why one cannot be checked.

    `samples` are the author's own data: files or folders for readers and list formats, and a protocol of any
    kind for components. `reading` are that protocol's options, as for `load_protocol`.
    """
    is_file = target.endswith(".py")
    registry = Registry.load([*plugins, target] if is_file else plugins)
    for missing in (it for it in samples if it not in registry.entries["protocol"] and not Path(it).exists()):
        raise InputError(f"--samples: there is no file, folder or protocol {missing}.")
    checker = _Checker(registry, samples, reading)
    named = [entry for entry in registry.all() if entry.name == target]
    members = named or _members(plugin_path(target).name if is_file else target, registry)
    members = members or _members(f"biofw-{target}", registry)  # as `plugins new` names a folder's package
    if not members and Path(target, "pyproject.toml").is_file():
        raise InputError(f"{target} is a package's folder. Install it, and give the package's name.")
    if not members:
        yield from checker.line(target)
    elif len(members) > 1:
        yield from checker.each(members)
    elif members[0].kind == "system" and samples:
        yield from checker.line(members[0].name)
    else:
        yield checker.entry(members[0], checker.paths)


@dataclass
class _Checker:
    registry: Registry
    samples: Sequence[str]
    reading: Mapping[str, Any] = field(default_factory=dict)

    @property
    def paths(self) -> list[Path]:
        """The author's files and folders. A protocol's name stands for its data."""
        given = (
            self.reading.get("data") if it in self.registry.entries["protocol"] else it for it in self.samples
        )
        return [Path(it) for it in given if it]

    @cached_property
    def protocol(self) -> Protocol:
        """The author's data, or else the demo's."""
        return load_protocol(self.samples[0] if self.samples else "demo", self.registry, **self.reading)

    def line(self, text: str) -> list[Report]:
        first, *others = calls(read_line(text).tree)
        kind = getattr(
            self.registry.components.get(first.name), "kind", "system" * (first.name in self._systems)
        )
        if others or (self.samples and kind in (*ON_SAMPLES, "system")):
            return check_line(text, self.registry, self.protocol)
        return [check_written(text, self.registry, samples=self.paths or None)]

    def entry(self, entry: Entry, paths: Sequence[Path]) -> Report:
        if entry.kind not in ON_SAMPLES:
            return check_entry(entry, self.registry, samples=paths or None)
        attempts = [*self._lines_to(entry), entry.name] if self.samples else [None, *self._lines_to(entry)]
        outcomes: list[Report | InputError | PluginError] = []
        for line in attempts:
            try:
                outcomes.append(report := self._attempt(entry, line))
                if "shape" not in report.failures:  # it runs on what it was given
                    return report
            except (InputError, PluginError) as error:
                outcomes.append(error)
        if isinstance(outcomes[0], Report):
            return outcomes[0]
        raise outcomes[0]

    def each(self, entries: Sequence[Entry]) -> Iterator[Report | str]:
        """Of the samples, folders go to readers and protocols, and files to list formats."""
        refused, own_protocols = 0, [entry.name for entry in entries if entry.kind == "protocol"]
        folders, files = ([path for path in self.paths if path.is_dir() == kind] for kind in (True, False))
        if own_protocols and folders and not any(self.reading.values()):  # the folder is that one's data
            with suppress(InputError):
                self.protocol = load_protocol(own_protocols[0], self.registry, data=folders[0])
        for entry in entries:
            own = {"reader": folders, "protocol": folders, "format": files}.get(entry.kind or "", [])
            try:
                yield self.entry(entry, own)
            except InputError as error:
                refused += 1
                yield f"{entry.name}: not checked. {error}"
            except PluginError as error:
                yield Report(entry.name, entry.kind, {"loading": str(error)})
        if refused == len(entries):
            raise InputError("None of the components could be checked.")

    @property
    def _systems(self) -> Mapping[str, Entry]:
        return self.registry.entries["system"]

    def _attempt(self, entry: Entry, line: str | None) -> Report:
        if line is None:
            return check_entry(entry, self.registry)
        return check_line(line, self.registry, self.protocol, only=entry.name)[0]

    def _lines_to(self, entry: Entry) -> Iterator[str]:
        """Yield the lines that may lead to a component: its author's named systems, and then extractors."""
        if entry.package == "biofw":
            return
        own = [other for other in self.registry.all() if other.package == entry.package]
        for system in (other for other in own if other.kind == "system"):
            with suppress(InputError):
                if re.search(rf"\b{entry.name}\b", self.registry.get(system.name, "system").system):
                    yield system.name
        if entry.kind in ("projector", "matcher"):
            yield from (f"{other.name} | {entry.name}" for other in own if other.kind == "extractor")


def _members(package: str, registry: Registry) -> list[Entry]:
    for entry in registry.broken:
        if _canonical(entry.package) == _canonical(package):
            raise PluginError(f"{entry.package} could not be loaded: {entry.unavailable}")
    return [entry for entry in registry.all() if _canonical(entry.package) == _canonical(package)]


def _canonical(package: str) -> str:
    """Return a package's name as pip compares it."""
    return re.sub(r"[-_.]+", "-", package).lower()
