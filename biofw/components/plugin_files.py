"""Loads a plugin from a plain Python file, always as it is on disk now."""

import importlib
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.util import spec_from_file_location
from pathlib import Path
from types import ModuleType

import xxhash

from biofw.components.hooks import DEFINITIONS
from biofw.errors import InputError

IMPORTED_AT = time.time()
"""No plugin was imported before this, so one whose file is older is running as it is on disk."""

_imported_before: dict[Path, set[str]] = {}
"""For each plugin file, the modules that are not its to load anew."""
_appended: list[str] = []


def plugin_path(given: str | Path) -> Path:
    """Return the absolute path of a plugin file, or raise `InputError` if there is none."""
    path = Path(given).expanduser().resolve()
    if not path.is_file():
        raise InputError(f"The plugin file {given} does not exist.")
    return path


def plugin_files() -> list[Path]:
    """Return the plugin files that are loaded."""
    return list(_imported_before)


def plugin_modules() -> dict[str, ModuleType]:
    """Return the modules of the plugin files, and those beside them that they have imported so far."""
    return {name: module for path in _imported_before for name, module in modules_of(path).items()}


def modules_of(plugin: Path) -> dict[str, ModuleType]:
    """Return the same for one plugin file."""
    before, loaded = _imported_before[plugin], dict(sys.modules)
    tops = {it for it in loaded.keys() - before if "." not in it and _is_beside(it, loaded[it], plugin)}
    return {name: module for name, module in loaded.items() if name.partition(".")[0] in tops}


def forget_plugin_files() -> None:
    """Drop what earlier runs loaded, so that an edit takes effect in a process that lives on."""
    modules = plugin_modules()
    for name in modules:
        del sys.modules[name]
    for key in [key for key in DEFINITIONS if key[0] in modules]:
        del DEFINITIONS[key]
    _imported_before.clear()
    while _appended:
        with suppress(ValueError):
            sys.path.remove(_appended.pop())
    importlib.invalidate_caches()


@contextmanager
def no_bytecode() -> Iterator[None]:
    """Write no bytecode in the block, since that can hide an edit made within the same second."""
    before, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        yield
    finally:
        sys.dont_write_bytecode = before


def copy_plugin_files(folder: Path) -> dict[Path, Path]:
    """Copy each plugin file and its modules for a machine that cannot see them. Return the copies."""
    copies = {path: folder / f"plugin-{number}" / path.name for number, path in enumerate(_imported_before)}
    for path, copy in copies.items():
        for file in [Path(module.__file__) for module in modules_of(path).values() if module.__file__]:
            if not (target := copy.parent / file.relative_to(path.parent)).exists():
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, target)
    return copies


def load_plugin_file(path: Path, copy: Path | None = None) -> ModuleType:
    """Run a plugin file as a new module, or its `copy` if the file is not on this machine."""
    name = f"biofw_file_{xxhash.xxh32_hexdigest(bytes(path))}"
    if copy is not None and not path.exists():
        path = copy
    module = ModuleType(name)
    module.__file__, module.__spec__ = str(path), spec_from_file_location(name, path)
    _imported_before[path] = set(sys.modules)
    sys.modules[name] = module
    folder = str(path.parent)
    sys.path.insert(0, folder)
    try:
        with no_bytecode():
            exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
    finally:
        sys.path.remove(folder)
        if folder not in sys.path:
            sys.path.append(folder)  # for imports inside functions
            _appended.append(folder)
    return module


def _is_beside(name: str, module: ModuleType, plugin: Path) -> bool:
    attributes = getattr(module, "__dict__", {})
    places = {attributes.get("__file__"), *attributes.get("__path__", ())}
    return not places.isdisjoint(map(str, (plugin, plugin.with_name(f"{name}.py"), plugin.with_name(name))))
