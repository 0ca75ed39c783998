"""Writes a new plugin package from the templates beside this file."""

import keyword
import re
from pathlib import Path
from string import Template

from biofw.components.registry import Registry
from biofw.errors import InputError, unknown
from biofw.metrics.catalogue import is_built_in
from biofw.systems.builder import WORDS

MAX_NAME_LENGTH = 64

_TEMPLATES = Path(__file__).with_name("templates")
_FILES = {
    "init.py.in": "src/biofw_$name/__init__.py",
    "kinds/$kind.py.in": "src/biofw_$name/components.py",
    "tests.py.in": "tests/test_$name.py",
    "pyproject.toml.in": "pyproject.toml",
    "README.md.in": "README.md",
}
# Words of the system line, names that the templates use, and those of biofw's own packages after "biofw_".
_RESERVED = {*WORDS, "biofw", "np", "plugins", "protocols"}


_TRY: dict[str, str] = {
    "preprocessor": 'biofw evaluate -s lbp_hist -s "$name | lbp_hist"',
    "extractor": 'biofw evaluate -s lbp_hist -s "resize(64, 64) | $name | l1"',
    "projector": 'biofw evaluate -s dct -s "resize(64, 64) | block_dct | $name | l1"',
    "matcher": 'biofw evaluate -s dct -s "resize(64, 64) | block_dct | $name"',
    "fuser": 'biofw evaluate -s dct -s "$name(dct, lbp_dct)"',
    "reader": "biofw evaluate FOLDER -s euclidean",
    "format": "biofw evaluate LIST --format $name",
    "metric": "biofw evaluate --metric $name",
    "protocol": "biofw evaluate $name --data FOLDER",
    "system": "biofw evaluate -s lbp_hist -s $name",
}


def write_package(name: str, parent: Path, kind: str = "extractor") -> Path:
    """Write a package with one plugin, as the folder `name` in `parent`. Return its module's path."""
    if kind not in _TRY:
        raise unknown("kind", kind, _TRY)
    component = _component_name(name)
    values = {"name": component, "package": f"biofw-{component}".replace("_", "-"), "kind": kind}
    values["command"] = Template(_TRY[kind]).substitute(values)
    folder = parent / name
    paths = {
        Template(source).substitute(values): folder / Template(target).substitute(values)
        for source, target in _FILES.items()
    }
    try:
        folder.mkdir()
        for source, path in paths.items():
            text = (_TEMPLATES / source).read_text("utf-8")
            if source == "tests.py.in" and kind != "extractor":  # its second test is of an extractor
                text = text.rpartition("\n\ndef ")[0]
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(Template(text).substitute(values), "utf-8")
    except FileExistsError:
        raise InputError(f"{folder} exists already. Choose another name, or move it away.") from None
    except OSError as error:
        raise InputError(f"Cannot write {folder}: {error.strerror}.") from None
    return paths[f"kinds/{kind}.py.in"]


def _component_name(name: str) -> str:
    """`biofw-my-edges` holds the component `my_edges`."""
    if not re.fullmatch(r"[A-Za-z]([\w-]*[A-Za-z0-9])?", name, re.ASCII) or len(name) > MAX_NAME_LENGTH:
        raise InputError(
            f"{name!r} cannot name a plugin. Use up to {MAX_NAME_LENGTH} letters, digits, - and _, "
            "starting with a letter, as in edge_histogram."
        )
    component = name.lower().replace("-", "_").removeprefix("biofw_")
    if is_built_in(component):
        raise InputError(f"{component} is a figure that every run has. Choose another name.")
    if not component.isidentifier() or keyword.iskeyword(component) or component in _RESERVED:
        raise InputError(f"{component} cannot stand in a system line. Choose another name.")
    if any(entry.name == component and entry.package == "biofw" for entry in Registry.load().all()):
        raise InputError(f"The name {component} is taken; see biofw plugins show {component}.")
    return component
