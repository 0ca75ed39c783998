"""A set and a plugin file that record what a run computes, and ways to change them."""

import importlib
import os
import sys
import textwrap

import numpy as np

import biofw
from biofw.engine.cache import store
from tests.people import images, score_matrix, write_plugin, write_set

SAMPLES, FEW = 96, 16
"""How many samples the set has, and more calls than trying, timing and auditing a step take."""

PLUGIN = """
    import os
    from pathlib import Path

    from calls import note

    def gain():
        return float(os.environ.get("GAIN", 1))

    @biofw.extractor(cache=True)
    def mine(image, power=1):
        note("e")
        return image ** power * gain() * 1

    @biofw.preprocessor
    def undeclared(image):
        return image * gain()

    @biofw.extractor(cache=True)
    def modelled(image, model: Path):
        note("e")
        files = model.glob("*.txt") if model.is_dir() else [model]
        return image * sum(float(file.read_text()) for file in files)

    @biofw.extractor(cache=True)
    def lit(image, context):
        note("e")
        return image * float(context.metadata["light"]) + context.seed % 7

    @biofw.projector(cache=True)
    def fitted(training):
        note("f")
        mean = training.gallery.mean()
        return lambda features: features / mean
"""


class Bench:
    """A set on disk and a plugin file. A call gives the scores, and leaves what ran in `calls`."""

    def __init__(self, folder):
        self.folder, self.calls = folder, []
        columns = images(subjects=24, trained=3)
        columns["image"][13] = 0  # the first probe, which every step is tried on, shows no gain
        self.protocol = write_set(folder / "set", columns)
        self.plugin = write_plugin(folder / "mine.py", PLUGIN)

    def add(self, source):
        self.plugin.write_text(self.plugin.read_text() + textwrap.dedent(source))

    def __call__(self, system="mine | l1", **options):
        self.calls.clear()
        self.result = biofw.evaluate(self.protocol, system, plugins=self.plugin, jobs=1, **options)
        self.notes = " ".join(self.result[0].document["notes"])
        return score_matrix(self.result)

    def follows(self, change, system="mine | l1", **options):
        """Assert that the scores after a change are new, and are those of a run without the cache."""
        before = self(system)
        change()
        true = self(system, cache=False, **options)
        assert not np.array_equal(true, before)
        np.testing.assert_array_equal(self(system, **options), true)

    def is_cached(self, system="mine | l1"):
        """Tell whether this run, with the cache as it is now, extracts next to nothing."""
        self(system)
        return self.calls.count("e") < FEW


def install(site, source):
    """Install the module `library` at version 1.0, long ago, and import it as a new process would."""
    (site / "library-1.0.dist-info").mkdir(exist_ok=True)
    os.utime(write_plugin(site / "library.py", source), (0, 0))
    sys.modules.pop("library", None)
    importlib.invalidate_caches()
    return importlib.import_module("library")


def replace_in(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def entries():
    return store.Cache.open().sizes()
