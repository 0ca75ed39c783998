"""Cells and names as text: their order and their identity."""

import re
from collections.abc import Sequence
from unicodedata import normalize

import numpy as np

from biofw.arrays import Floats, Ints

_DIGITS = re.compile(r"([0-9]{1,100})")
_WHOLE_NUMBER = re.compile(r"0*(0|[1-9][0-9]*)(?:[.,]0+)?")
_NUMBER = re.compile(r"[-+]?[0-9]{1,15}(\.[0-9]*)?([eE][-+][0-9]{1,2})?")
_STRAIGHT = str.maketrans("\u2018\u2019\u02bc\u00b4`\u201c\u201d", "'''''\"\"")


def natural_key(text: str) -> list[str | int]:
    """Return a key that sorts `s2` before `S10`. Text and numbers alternate, so any two compare."""
    parts: list[str | int] = _DIGITS.split(text.casefold())
    parts[1::2] = map(int, parts[1::2])
    return parts


def tidy(text: str) -> str:
    """Return text without outer spaces, and with its accents composed, as they are outside macOS."""
    return normalize("NFC", text.strip())


def loose(name: str) -> str:
    """Return one key for all the spellings that people, or spreadsheets, turn into each other.

    It ignores letter case, accents, curly quotes, spaces, and the zeros of `01` and `1.0`.
    """
    letters = normalize("NFKD", name.translate(_STRAIGHT)).casefold()
    key = "".join(letter for letter in letters if not (letter.isspace() or "\u0300" <= letter <= "\u036f"))
    return number[1] if (number := _WHOLE_NUMBER.fullmatch(key)) else key


def plain(cell: str) -> str:
    """Return tidy text, with a whole number in one form: `1.0`, `01` and `1E+00` are all `1`."""
    cell = tidy(cell)
    return str(int(float(cell))) if _NUMBER.fullmatch(cell) and float(cell).is_integer() else cell


def encode(cells: Sequence[str]) -> tuple[list[str], Ints]:
    """Return the distinct cells in order of first appearance, and each cell's index among them."""
    index = {cell: number for number, cell in enumerate(dict.fromkeys(cells))}
    return list(index), np.fromiter(map(index.__getitem__, cells), np.int64, len(cells))


def normalise(header: str) -> str:
    """Return a column's name in its one form: `Light Angle` and `light-angle` are both `light_angle`."""
    return re.sub(r"[\W_]+", "_", normalize("NFKC", header).casefold()).strip("_")


def as_floats(values: Sequence[str]) -> Floats:
    """Return each text as a number, or as NaN if it is none."""

    def number(value: str) -> float:
        try:
            return float(value)
        except ValueError:
            return np.nan

    return np.fromiter(map(number, values), float, len(values))
