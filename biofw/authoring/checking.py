"""Runs the conformance suite on what a command line names: a plugin, a file or a package."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from biofw.components.plugin_files import plugin_path
from biofw.components.registry import Entry, Registry
from biofw.errors import InputError, PluginError
from biofw.testing.harness import OWN_SAMPLES
from biofw.testing.suite import Report, check_entry, check_written


def check_target(
    target: str, plugins: Sequence[Path], samples: Sequence[Path] = ()
) -> Iterator[Report | str]:
    """Yield a report for each plugin that `target` stands for, or why one cannot be checked.

    `samples` are the author's own files or folders, for readers, list formats and protocols.
    """
    is_file = target.endswith(".py")
    registry = Registry.load([*plugins, target] if is_file else plugins)
    named = [entry for entry in registry.all() if entry.name == target]
    members = named or _members(plugin_path(target).name if is_file else target, registry)
    members = members or _members(f"biofw-{target}", registry)  # as `plugins new` names a folder's package
    if not members and Path(target, "pyproject.toml").is_file():
        raise InputError(f"{target} is a package's folder. Install it, and give the package's name.")
    if not members:
        yield check_written(target, registry, samples=samples or None)
    elif len(members) == 1:
        yield check_entry(members[0], registry, samples=samples or None)
    else:
        yield from _check_each(members, registry, samples)


def _members(package: str, registry: Registry) -> list[Entry]:
    for entry in registry.broken:
        if _canonical(entry.package) == _canonical(package):
            raise PluginError(f"{entry.package} could not be loaded: {entry.unavailable}")
    return [entry for entry in registry.all() if _canonical(entry.package) == _canonical(package)]


def _check_each(
    entries: Sequence[Entry], registry: Registry, samples: Sequence[Path]
) -> Iterator[Report | str]:
    """Of the samples, folders go to readers and protocols, and files to list formats."""
    refused = 0
    for entry in entries:
        folders, files = ([path for path in samples if path.is_dir() == kind] for kind in (True, False))
        own = {"reader": folders, "protocol": folders, "format": files}.get(entry.kind or "")
        try:
            report = check_entry(entry, registry, samples=own or None)
            if samples and own is None:
                report.notes.append(f"--samples does not apply to it. {OWN_SAMPLES}")
            yield report
        except InputError as error:
            refused += 1
            yield f"{entry.name}: not checked. {error}"
        except PluginError as error:
            yield Report(entry.name, entry.kind, {"loading": str(error)})
    if refused == len(entries):
        raise InputError("None of the components could be checked.")


def _canonical(package: str) -> str:
    """Return a package's name as pip compares it."""
    return re.sub(r"[-_.]+", "-", package).lower()
