"""Checks that a folder's files have one reading, and writes out the choices where they have several."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath

from biofw import InputError, Pattern, Readers, bullets, counted, some, tidy

HANDFUL = 10
"""Fewer subfolders than this may be sessions, and one with more samples than this may hold many people."""

Rows = Mapping[str, tuple[str, ...]]
"""The fields that a pattern read from each file, by the file's path within the folder."""

_SIDECARS = (".npy", ".cr2", ".dng", ".nef", ".arw", ".pef", ".srw")
_FIRST_WORD = re.compile(r"([^\W_]+)([-_. ]).*\.")  # a separator other than the extension's dot


def check_bare_folder(folder: Path, names: Sequence[str]) -> None:
    """Refuse a folder given without a pattern, unless the paths in `names` plainly read as subject/file."""
    if doubt := _doubt(names):
        readings = list(_readings(names)) or [
            "--pattern '{subject}_*', for names such as ann_1.jpg",
            "--pattern 'U{subject:d}S*', for names such as U1S2.txt",
        ]
        raise InputError(
            f"{folder} needs a pattern that says where the subject is, because {doubt}:{bullets(readings)}\n"
            "Other fields become columns, as in '{session}/{subject}/*' or '{role}/{subject}/*'.\n"
            "Where a person is several subjects, such as two eyes, write '{person}/{subject}/*'."
        )


def _doubt(names: Sequence[str]) -> str | None:
    """Return the reason why the subfolders may not be the subjects, if there is one."""
    if deep := next((name for name in names if name.count("/") > 1), None):
        return f"{deep} lies deeper than subject/file"
    sizes = Counter(name.partition("/")[0] for name in names if "/" in name)
    loose = [name for name in names if "/" not in name]
    if len(loose) >= len(sizes):
        return f"it has samples outside any subfolder ({some(loose)})"
    if len(sizes) == 1:
        return f"it has only one subfolder of samples ({some(list(sizes))})"
    if len(sizes) >= HANDFUL:
        return None
    few = f"its {len(sizes)} subfolders ({some(list(sizes))}) may not be people"
    if max(sizes.values()) > HANDFUL:
        return f"{few}, as one holds {max(sizes.values()):,} samples"
    words = [match[1] for match in _first_words(names)]
    if len(sizes) < len(set(words)) < len(words):
        return f"{few}, as the file names begin with {len(set(words))} different words"
    return None


def _first_words(names: Sequence[str]) -> list[re.Match[str]]:
    return [match for name in names if (match := _FIRST_WORD.match(name.rpartition("/")[2]))]


def _readings(names: Sequence[str]) -> Iterator[str]:
    """Describe each way to group the files into subjects, by running the pattern that would do it."""
    depth = max(name.count("/") for name in names)
    of_folders = ["*/" * level + "{subject}/**" for level in range(depth)] + ["{subject:path}/*"]
    of_files = ["{subject}.*"] if depth == 1 else []
    for mark, _ in Counter(match[2] for match in _first_words(names)).most_common(1):
        of_files += [f"{{subject:w}}{mark}*", f"{{subject}}{mark}{{n:d}}.*", f"{{subject:path}}{mark}*"]
    seen = set()
    for text in of_folders + of_files:
        pattern = Pattern.parse(text)
        try:
            rows = {name: row for name in names if (row := pattern.read(tidy(name)))}
        except InputError:  # it fits some name in two ways
            continue
        subjects: dict[str, int] = {}
        grouping = tuple(
            (name, subjects.setdefault(tidy(row[0]), len(subjects))) for name, row in rows.items()
        )
        if 1 < len(subjects) < len(rows) + (text in of_folders) and grouping not in seen:
            seen.add(grouping)
            skips = f", and skips {counted(len(names) - len(rows), 'file')}" if len(rows) < len(names) else ""
            yield f"--pattern '{text}' gives {describe_subjects([*subjects])}{skips}"


def describe_subjects(subjects: Sequence[str]) -> str:
    """Count the distinct subjects, and name the first few."""
    distinct = list(dict.fromkeys(map(tidy, subjects)))
    return f"{counted(len(distinct), 'subject')} ({some(distinct)})"


def find_sidecars(rows: Rows, readers: Mapping[str, str]) -> list[str]:
    """Return the arrays and cameras' raw files that lie beside a picture of the same stem."""
    return [
        name
        for names in _namesakes(rows)
        if any(readers[name] == "pictures" and not name.lower().endswith(_SIDECARS) for name in names)
        for name in names
        if name.lower().endswith(_SIDECARS)
    ]


def check_one_kind(
    folder: Path, rows: Rows, readers: Mapping[str, str], pattern: str, known: Readers
) -> None:
    """Refuse files that need different readers, and one capture that is there in two formats."""
    examples = {readers[name]: name for name in reversed(list(rows)) if readers[name] != Readers.UNREADABLE}
    if len(examples) > 1:
        commonest = Counter(readers[name] for name in rows if readers[name] in examples).most_common(1)[0][0]
        kinds = " and ".join(f"{reader} ({name})" for reader, name in sorted(examples.items()))
        raise InputError(
            f"{folder} holds {kinds}, which cannot be compared. {_choice(pattern, examples[commonest])}, "
            "or pair them in a manifest."
        )
    for names in _namesakes(rows):
        if any(map(known.by_suffix, names)):  # otherwise the endings are names, as in `subject01.happy`
            raise InputError(
                f"In {folder}, {names[0]} and {names[1]} look like one capture. "
                f"{_choice(pattern, names[0])}. If they are two samples, rename one, or end the pattern in a "
                "field, such as '.{kind:w}'."
            )


def _namesakes(rows: Rows) -> list[list[str]]:
    """Return the groups of files that differ only in their ending, and that no field tells apart."""
    groups = defaultdict(list)
    for name, fields in rows.items():
        stem, dot, ending = name.rpartition(".")
        groups[stem if dot and "/" not in ending else name, fields].append(name)
    return [names for names in groups.values() if len(names) > 1]


def _choice(pattern: str, name: str) -> str:
    suffix = PurePosixPath(name).suffix
    if not pattern.endswith("*"):
        return f"Choose one kind by ending the pattern in '{suffix}'"
    return f"Choose one kind with a pattern, such as '{pattern.removesuffix('.*')}{suffix}'"
