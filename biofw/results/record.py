"""What it takes to repeat a run."""

import platform
import sys
from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path

from biofw import __version__
from biofw.results.document import Record

_LIBRARIES = ("numpy", "numba", "scipy", "pillow", "scikit_image", "scikit_learn", "onnxruntime", "tifffile")


def make_record(command: Sequence[str], seed: int, packages: Mapping[str, str] = {}) -> Record:
    """`packages` gives the version of each plugin package that the run used."""
    return Record(
        created=datetime.now().astimezone().isoformat(timespec="seconds"),
        command=list(command),
        seed=seed,
        versions={"biofw": __version__, "python": platform.python_version(), **_libraries(), **packages},
        platform=f"{platform.system()} {platform.release()} {platform.machine()}",
    )


def _libraries() -> dict[str, str]:
    """Read from the names of `name-version.dist-info` folders: parsing their metadata is far slower."""
    installed: dict[str, str] = {}
    for folder in sys.path:
        for info in Path(folder).glob("*.dist-info"):
            name, _, version = info.stem.partition("-")
            installed.setdefault(name.lower(), version)
    return {name.replace("_", "-"): installed[name] for name in _LIBRARIES if name in installed}
