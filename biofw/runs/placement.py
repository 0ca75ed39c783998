"""Where a run folder goes, and how it appears whole or not at all."""

import os
import shutil
import stat
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from itertools import chain, count
from pathlib import Path

from biofw.errors import InputError
from biofw.files import INCOMPLETE

DEFAULT_PARENT = Path("runs")
RESULTS = "results.json"
DATA = "data"


def holds_run(folder: Path) -> bool:
    """Tell whether a folder is a run folder."""
    return (folder / RESULTS).is_file() and (folder / DATA).is_dir()


def check_writable(out: Path | None) -> None:
    """Refuse a place where a run could not be saved, and leave nothing behind."""
    with _refusing(out):
        home = _home(_wanted(out, "run")).absolute()
        existing = next(folder for folder in (home, *home.parents) if os.path.lexists(folder))
        Path(tempfile.mkdtemp(prefix=INCOMPLETE, dir=existing)).rmdir()


def place_run(out: Path | None, label: str, fill: Callable[[Path], None]) -> Path:
    """Have `fill` write a hidden folder, and give that the first free name. Nothing is overwritten."""
    with _refusing(out):
        wanted = _wanted(out, label)
        home = _home(wanted)
        home.mkdir(parents=True, exist_ok=True)
        staging = Path(tempfile.mkdtemp(prefix=INCOMPLETE, dir=home))
        try:
            fill(staging)
            for path in staging.rglob("*"):
                _make_private(path)
            if home == wanted and _move_up(staging):
                return wanted
            others = (wanted.with_name(f"{wanted.name}-{number}") for number in count(2))
            return next(folder for folder in chain([wanted], others) if _rename(staging, folder))
        finally:
            shutil.rmtree(staging, ignore_errors=True)


@contextmanager
def _refusing(out: Path | None) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        where, cause = out or DEFAULT_PARENT, error.strerror or error
        raise InputError(f"Cannot save the run in {where}: {cause}. Choose another with --out.") from None


def _wanted(out: Path | None, label: str) -> Path:
    if out is not None and (not out.exists() or _is_empty(out) or holds_run(out)):
        return out.resolve() if out.name in ("", "..") else out
    return (out or DEFAULT_PARENT) / f"{datetime.now():%Y%m%d-%H%M%S}-{label}"


def _home(wanted: Path) -> Path:
    """Where to build. An empty folder may be a mount point or a shell's own, so it is never replaced."""
    return wanted if wanted.is_dir() and _is_empty(wanted) else wanted.parent


def _is_empty(folder: Path) -> bool:
    return all(path.name.startswith(INCOMPLETE) for path in folder.iterdir())


def _rename(source: Path, target: Path) -> bool:
    """False if `target` is taken. A rename never replaces a folder with contents, so no race is lost."""
    if os.path.lexists(target):
        return False
    try:
        source.rename(target)
    except OSError:
        if os.path.lexists(target):
            return False
        raise
    return True


def _move_up(staging: Path) -> bool:
    """Into its parent. The data go first and claim the folder; the results go last and complete it."""
    folder = staging.parent
    if not _rename(staging / DATA, folder / DATA):
        return False
    for path in sorted(staging.iterdir(), key=lambda path: path.name == RESULTS):
        path.rename(folder / path.name)
    if not folder.stat().st_mode & stat.S_ISVTX:  # a sticky folder is everyone's
        _make_private(folder)
    return True


def _make_private(path: Path) -> None:
    """FAT, many network shares and mounted buckets refuse: there, the mount says who may read."""
    with suppress(OSError):
        path.chmod(0o700 if path.is_dir() else 0o600)
