"""The one list of what people call a table's columns, and of the labels that they write in them.

It serves manifests, pair lists and score files alike. Underscores in a name do not count. Side a, or 1, is
the gallery.
"""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Literal

from biofw.data.text import normalise

_words = str.split

SIDES = ("gallery", "probe")
CHANNELS = ("image", "range", "depth", "embedding")
"""The columns that hold samples without being declared to."""
SIDE_PREFIXES = {
    "gallery": _words("bio_ref reference ref gallery template enrol enroll enrollment model"),
    "probe": ("probe", "query", "test"),
}

_SUBJECTS = [
    who + ending
    for who in ("subject", "person", "identity", "individual", "participant", "client", "speaker", "user")
    for ending in ("_id", "", "_name", "_no", "_number")
]
_FILES = ["img", "path", "file", "filename", "filepath"] + [
    image + what for image in ("image", "img") for what in ("path", "file", "filename")
]
_SAMPLES = ["template_id", "reference_id", "image", *_FILES, "", "sample", *CHANNELS[1:]]
_SAMPLES += ["template", "key", "id", "name"]
_SURE_LABELS = _words("""label labels genuine is_genuine mated is_mated same is_same same_person same_subject
    match is_match is_target y_true truth ground_truth gt true_label""")
_VAGUE_LABELS = ["target", "y", "actual", "trial_type", "pair_type", "type", "class"]
_ATTACKS = ["attack", "attack_type", "probe_attack", "probe_attack_type"]
_SCORE_WORDS = {"score", "scores", "similarity", "sim", "cosine", "llr", "prob", "probability", "confidence"}
_DISTANCE_WORDS = {"distance", "distances", "dist", "dissimilarity"}
_VAGUE_SCORES = ("y_pred", "pred", "prediction", "value")
FAILURES = ("", "nan", "-nan", "na", "n/a", "#n/a", "<na>", "null", "none")
"""The spellings of a comparison that gave no score."""
_SCORE = re.compile(r"[-+\N{MINUS SIGN}]?(\d*[.,]?\d[\d.,]*(e[-+]?\d+)?|inf(inity)?)", re.IGNORECASE)
_SUFFIXED = re.compile(r"(.+?)(?:_([ab])|_?([12]))")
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


@dataclass(frozen=True)
class Columns:
    """Which column of a table of trials plays each part, where one does."""

    gallery: str | None
    probe: str | None
    gallery_subject: str | None
    probe_subject: str | None
    labels: list[str]
    """Those that are called as labels are, the likeliest first."""
    attack: str | None
    scores: list[str]

    @classmethod
    def of(cls, names: Collection[str], declared: Collection[str] = ()) -> "Columns":
        """Find the parts among normalised column names. Those that are `declared` come first."""

        def ranked(known: Sequence[str]) -> list[str]:
            return sorted(_ranked(names, tuple(known)), key=lambda name: name not in declared)

        scores = ["score"] if "score" in names else score_columns(names) or ranked(_VAGUE_SCORES)
        first = {part: next(iter(ranked(known)), None) for part, known in _trial_columns().items()}
        return cls(**first, labels=ranked((*_SURE_LABELS, *_VAGUE_LABELS)), scores=scores)

    @property
    def by_part(self) -> dict[str, str]:
        """The column of each part that has one, but for the scores."""
        parts = {**vars(self), "label": next(iter(self.labels), None)}
        return {part: name for part, name in parts.items() if isinstance(name, str)}

    @property
    def of_people(self) -> list[str]:
        """The columns that name the two sides and their subjects."""
        return [name for name in (self.gallery, self.probe, self.gallery_subject, self.probe_subject) if name]


def is_pair_header(names: Sequence[str]) -> bool:
    """Tell whether columns of these names give the two sides of a pair."""
    columns = Columns.of(names)
    return bool(columns.gallery and columns.probe)


def subject_columns(names: Collection[str]) -> list[str]:
    """Return those of a table's columns that are called as a sample's subject is."""
    return _ranked(names, tuple(_SUBJECTS))


def file_columns(names: Collection[str]) -> list[str]:
    """Return those of a table's columns that will do for `image`."""
    return _ranked(names, tuple(_FILES))


def sample_column(names: Collection[str]) -> str | None:
    """Return the column that names each row's sample, in a table of samples, if there is one."""
    return next(iter(_ranked(names, ("sample", "image", *_FILES, *CHANNELS[1:], "name", "names"))), None)


def has_meaning(name: str) -> bool:
    """Tell whether a column of this name holds a word or a number that biofw acts on."""
    found = Columns.of([name])
    return name in ("role", "fold", "set", "template") or any([*found.by_part, *found.scores])


def attack_column(names: Collection[str]) -> str | None:
    """Return the column that gives the species of attacks, if there is one."""
    return next(iter(_ranked(names, tuple(_ATTACKS))), None)


def is_sure_label(name: str) -> bool:
    """Tell whether only labels are called so, unlike `type`, which metadata may be called too."""
    return bool(_ranked([name], tuple(_SURE_LABELS)))


def names_distances(name: str) -> bool:
    """Tell whether a column's name says that its scores are distances."""
    return not _DISTANCE_WORDS.isdisjoint(name.split("_"))


def score_columns(names: Collection[str]) -> list[str]:
    """Return those of a table's columns that are called as scores are."""
    words = _SCORE_WORDS | _DISTANCE_WORDS
    named = [it for it in names if it.endswith("score") or not words.isdisjoint(it.split("_"))]
    # A face detector's score, an image's quality or a camera's distance is no comparison score.
    return [it for it in named if not it.startswith(("det", "probe_", "bio_ref_")) and "quality" not in it]


def side_of(name: str) -> tuple[str, str] | None:
    """Split a name such as `age_a` or `probe_age` into its side and the rest, if it has a side."""
    if suffixed := _SUFFIXED.fullmatch(name):
        return SIDES[(suffixed[2] or suffixed[3]) in "b2"], suffixed[1]
    for side, prefixes in SIDE_PREFIXES.items():
        for prefix in prefixes:
            if name.startswith(f"{prefix}_"):
                return side, name.removeprefix(f"{prefix}_")
    return None


@cache
def _trial_columns() -> dict[str, list[str]]:
    def sided(side: str, nouns: list[str]) -> list[str]:
        suffixes = "1ax" if side == "gallery" else "2by"
        return [
            name
            for noun in nouns
            for name in [*(it + noun for it in SIDE_PREFIXES[side]), *(noun + it for it in suffixes if noun)]
        ]

    return {
        "gallery": [*sided("gallery", _SAMPLES), "model_label"],
        "probe": ["probe_key", *sided("probe", _SAMPLES), "test_label"],
        "gallery_subject": [*sided("gallery", _SUBJECTS), "claimed_id"],
        "probe_subject": [*sided("probe", _SUBJECTS), "real_id", *_SUBJECTS],
        "attack": _ATTACKS,
    }


def _ranked(names: Collection[str], known: tuple[str, ...]) -> list[str]:
    """Return the names that are among the known ones, in the order of those."""
    places = _places(known)
    found = [name for name in names if name.replace("_", "") in places]
    return sorted(found, key=lambda name: places[name.replace("_", "")])


@cache
def _places(known: tuple[str, ...]) -> dict[str, int]:
    return {name.replace("_", ""): place for place, name in reversed(list(enumerate(known)))}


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


def is_score(cell: str) -> bool:
    """Tell whether a cell holds a number, in any of the ways that people write one, or a failure."""
    return bool(_SCORE.fullmatch(cell)) or (cell != "" and cell.lower() in FAILURES)


def are_fractions(cells: Sequence[str]) -> bool:
    """Tell whether some cells are all numbers or failures, and not all whole."""
    return all(map(is_score, filter(None, cells))) and any(re.search(r"[.,]\d*[1-9]", cell) for cell in cells)
