"""Short, distinct names for files and folders."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path


def short_names(paths: Sequence[Path]) -> list[str]:
    """Return the fewest last parts of each path that tell them all apart. A repeated path is numbered."""
    parts = [path.absolute().parts for path in paths]
    depth = 1
    while len({it[-depth:] for it in parts}) < len(set(parts)):
        depth += 1
    return numbered([Path(*it[-depth:]).as_posix() for it in parts])


def numbered(names: Sequence[str], form: str = "{}-{}") -> list[str]:
    """Return the names with `-2`, `-3` and so on after each repetition."""
    taken: Counter[str] = Counter()
    for name in names:
        distinct = name
        while distinct in taken:
            taken[name] += 1
            distinct = form.format(name, taken[name])
        taken[distinct] = 1
    return list(taken)


def slug(text: str) -> str:
    """Return a few safe characters of a user's text, by which they can recognise a file."""
    return re.sub(r"[^a-z0-9_]+", "-", text.lower())[:40].strip("-") or "run"
