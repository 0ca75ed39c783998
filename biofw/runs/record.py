"""What it takes to repeat a run."""

import platform
from collections.abc import Mapping, Sequence
from datetime import datetime

from biofw import __version__
from biofw.runs.document import Record
from biofw.versions import library_versions


def make_record(command: Sequence[str], seed: int, packages: Mapping[str, str] = {}) -> Record:
    """Return a run's record. `packages` gives the version of each plugin package that it used."""
    return Record(
        created=datetime.now().astimezone().isoformat(timespec="seconds"),
        command=list(command),
        seed=seed,
        versions={
            "biofw": __version__,
            "python": platform.python_version(),
            **library_versions(),
            **packages,
        },
        platform=f"{platform.system()} {platform.release()} {platform.machine()}",
    )
