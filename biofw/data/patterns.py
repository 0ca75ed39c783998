"""File-name patterns such as `{subject}_{session:d}.*`, which read columns from a path."""

import re
from dataclasses import dataclass
from typing import Literal, NamedTuple

from biofw.data.paths import slashed
from biofw.data.text import normalise
from biofw.errors import InputError

MAX_OPEN_PARTS = 8
"""Wildcards and fields of text. The time to rule out a name can grow with its length to this power."""

_TOKEN = re.compile(r"(\{[^{}]*\}|(?<![^/])\*\*/|\*+)")
_FIELD = re.compile(r"\{\s*([^\W\d][\w ]*)(?::(d|w|path|[1-9][0-9]?))?\}")
_NOT_WITHIN_A_NUMBER = r"(?!(?<=[0-9])[0-9])"
_HELP = (
    "A field is {name}, {name:d} for a number, {name:w} for letters and digits, {name:3} for 3 characters, "
    "or {name:path} to cross folders."
)


class _Part(NamedTuple):
    kind: Literal["fixed", "folders", "number", "open"]
    longest: str
    shortest: str


@dataclass(frozen=True)
class Pattern:
    """A pattern, compiled to regular expressions."""

    text: str
    fields: list[str]
    depth: int | None
    """How many of a path's last parts are read, or None for a pattern that crosses folders and reads all."""
    readings: list[re.Pattern[str]]
    """With each part as long as it can be, and as short. A name is ambiguous if they differ."""

    @classmethod
    def parse(cls, text: str) -> "Pattern":
        """Compile a pattern's text, or raise `InputError` if it is faulty."""
        fields: list[str] = []
        path = slashed(text)
        parts: list[_Part] = []
        for token in filter(None, _TOKEN.split(path)):
            part = _translate(token, fields, text)
            if parts and {parts[-1].kind, part.kind} <= {"number", "open"}:
                if parts[-1].kind == part.kind:
                    raise InputError(f"In the pattern {text!r}, nothing shows where {token} begins. {_HELP}")
                parts.append(_fixed(_NOT_WITHIN_A_NUMBER))
            parts.append(part)
        if "subject" not in fields:
            raise InputError(f"The pattern {text!r} needs a {{subject}} field, as in '{{subject}}_*.jpg'.")
        kinds, *readings = zip(*parts, strict=True)
        if kinds.count("open") + kinds.count("folders") > MAX_OPEN_PARTS:
            raise InputError(f"The pattern {text!r} has over {MAX_OPEN_PARTS} wildcards and fields of text.")
        compiled = [re.compile("".join(reading), re.IGNORECASE | re.DOTALL) for reading in readings]
        crosses_folders = "**" in path or ":path}" in path
        return cls(text, fields, None if crosses_folders else path.count("/") + 1, compiled)

    def read(self, name: str) -> tuple[str, ...] | None:
        """Return the fields in a path from the folder's top, or None if the path does not fit."""
        tail = name if self.depth is None else "/".join(name.split("/")[-self.depth :])
        one, other = (reading.fullmatch(tail) for reading in self.readings)
        if not one or not other:
            return None
        for field, first, second in zip(self.fields, one.groups(), other.groups(), strict=True):
            if first != second:
                raise InputError(
                    f"The pattern {self.text!r} fits {name} in two ways: its {field} could be {first!r} or "
                    f"{second!r}. Give a field a type. {_HELP}"
                )
        return one.groups()


def _translate(token: str, fields: list[str], text: str) -> _Part:
    if token == "**/":  # any number of folders, even none
        return _Part("folders", "(?:.*/)?", "(?:.*?/)??")
    if token.startswith("**"):
        return _Part("open", ".*", ".*?")
    if token == "*":
        return _Part("open", "[^/]*", "[^/]*?")
    if "{" not in token and "}" not in token:
        return _fixed(re.escape(token))
    field = _FIELD.fullmatch(token)
    if not field:
        raise InputError(f"Cannot read {token!r} in the pattern {text!r}. {_HELP}")
    name, kind = normalise(field[1]), field[2] or ""
    if name in fields:
        return _fixed(f"(?P=f{fields.index(name)})")
    group = f"?P<f{len(fields)}>"
    fields.append(name)
    if kind.isdecimal():
        return _fixed(f"({group}[^/]{{{kind}}})")
    body = {"d": "[+-]?[0-9]+", "w": r"[^\W_]+", "path": ".+", "": "[^/]+"}[kind]
    return _Part("number" if kind == "d" else "open", f"({group}{body})", f"({group}{body}?)")


def _fixed(expression: str) -> _Part:
    return _Part("fixed", expression, expression)
