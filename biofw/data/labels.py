"""What people write in a column of labels, or of attacks."""

from typing import Literal

from biofw.data.text import normalise

TrialClass = Literal["genuine", "impostor", "attack"]

_WORDS: dict[TrialClass, str] = {
    "genuine": """true t yes y genuine gen g target tgt same match matched mate mated client positive pos
        wahr vrai verdadero""",
    "impostor": """false f no n impostor imposter imp i nontarget non different diff notsame nonmatch nomatch
        mismatch mismatched nonmate nonmated negative neg falsch faux falso""",
    "attack": "attack spoof",
}
_NUMBERS: dict[float, TrialClass] = {1: "genuine", 0: "impostor", -1: "impostor"}
_CLASSES = {word: meaning for meaning, words in _WORDS.items() for word in words.split()}


def class_of(label: str) -> TrialClass | None:
    """Return the class of trial that a label stands for, or None if it is no label."""
    number = label.strip().replace(",", ".").replace("\N{MINUS SIGN}", "-")
    try:
        return _NUMBERS.get(float(number))
    except ValueError:
        return _CLASSES.get(normalise(label).replace("_", ""))


def is_species(cell: str) -> bool:
    """Tell whether a cell of the column `attack` names a species of attack, and so no bona fide sample."""
    return normalise(cell).replace("_", "") not in ("", "bonafide", "0", "false", "no", "none")
