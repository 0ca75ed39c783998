"""Makes users' text fit to show and to pass on."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import PureWindowsPath
from typing import Any, TypeVar

from biofw.runs.document import Run

T = TypeVar("T")

_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_ROOT = r"(?:file://|~[\w.-]*|[A-Za-z]:)?[/\\]+"
# A folder's name may hold spaces, but does not run on past a file's extension or a clause's end.
_FOLDER = r"""(?:(?!\.\w+\s|[:;]\s|['"][,)\s]|\s['"/\\])[^/\\])+[/\\]+"""
# Not within a word, a relative path, an address or a closing tag.
_START = r"""(?<![^\s='"`(\[{,;>])|(?<=:)(?!//)|(?<=<)(?!/\w+>)"""
_PATH = re.compile(rf"""(?:{_START}){_ROOT}(?=[^\s/\\])(?:{_FOLDER})*[^\s/\\'"`,;:)\]]*""")


def printable(document: T) -> T:
    """Return the document without control characters, which a terminal would obey and XML forbids."""
    return _map_text(document, printable_text)


def printable_text(text: str) -> str:
    """Do the same for one text."""
    return _UNPRINTABLE.sub(lambda match: " " if match[0].isspace() else "\ufffd", text)


def shareable(run: Run) -> Run:
    """Return the run with printable text, and with each absolute path cut down to its last part."""
    paths_by_name: dict[str, dict[str, int]] = defaultdict(dict)

    def shorten(match: re.Match[str]) -> str:
        name = PureWindowsPath(f"x/{match[0]}").name  # this flavour splits at both kinds of slash
        paths = paths_by_name[name]
        number = paths.setdefault(match[0], len(paths) + 1)  # so that different names stay different
        return f"…{number if number > 1 else ''}/{name}"

    def clean(text: str) -> str:
        return _PATH.sub(shorten, printable_text(text))

    return replace(run, document=_map_text(run.document, clean), pictures=_map_text(run.pictures, clean))


def _map_text(root: T, change: Callable[[str], str]) -> T:
    changed: dict[str, str] = {}

    def visit(value: Any) -> Any:
        if isinstance(value, str):
            if value not in changed:
                changed[value] = change(value)
            return changed[value]
        if type(value) in (float, int):  # most values, and the test for a mapping is slow
            return value
        if isinstance(value, Mapping):
            return {visit(key): visit(item) for key, item in value.items()}
        return [visit(item) for item in value] if isinstance(value, list | tuple) else value

    result: T = visit(root)
    return result
