"""The versions of the libraries that can move a figure, for the run's record and the cache's keys."""

import sys
from pathlib import Path

_DECODERS = ("pillow", "imagecodecs", "tifffile")
_LIBRARIES = ("numpy", "numba", "scipy", *_DECODERS, "scikit_image", "scikit_learn", "onnxruntime")


def library_versions() -> dict[str, str]:
    """Return the version of each that is installed, from its folder's name, which is the quickest way."""
    installed: dict[str, str] = {}
    for folder in sys.path:
        for info in Path(folder).glob("*.dist-info"):
            name, _, version = info.stem.partition("-")
            installed.setdefault(name.lower(), version)
    return {name.replace("_", "-"): installed[name] for name in _LIBRARIES if name in installed}
