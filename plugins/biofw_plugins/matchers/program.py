"""A base class that makes a matcher of an external program.

It is for a plugin file, and is no step that a line can name: a protocol file may hold lines, and must not be
able to run a command.
"""

import subprocess
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import ClassVar

import numpy as np

from biofw import Array, PluginError, Ragged
from biofw_plugins.matchers.pairwise import Pairwise


class Program(Pairwise):
    """Writes the samples to files, runs `command`, and reads the scores that it prints.

    A subclass sets `command` and `direction`, and may replace `write`, `suffix` and `timeout`.
    """

    command: ClassVar[Sequence[str]]
    """The program and its arguments. No shell reads them. With "{probe}" and "{gallery}" it is run for each
    pair. With "{pairs}" it is run once for many: that file has the paths of a probe and of a gallery sample
    on alternate lines. It prints a line for each pair, which begins with the score, or with nan to fail."""
    suffix: ClassVar[str] = ".txt"
    """How the names of the samples' files end."""
    timeout: ClassVar[float] = 3600
    """The seconds after which one run of the program is given up."""

    def write(self, path: Path, sample: Array) -> None:
        """Save one sample's features as the program reads them. By default, they are rows of numbers."""
        np.savetxt(path, sample, "%.9g")

    def _scores(self, probes: Ragged, gallery: Ragged, rows: Array, columns: Array) -> Array:
        with TemporaryDirectory(prefix="biofw-") as folder:
            files = self._saved(probes, folder, "probe"), self._saved(gallery, folder, "gallery")
            pairs = [(files[0][row], files[1][column]) for row, column in zip(rows, columns, strict=True)]
            if not any("{pairs}" in str(word) for word in self.command):
                return np.array([self._run(1, probe=one, gallery=other)[0] for one, other in pairs])
            listing = Path(folder, "pairs.lis")
            listing.write_text("".join(f"{one}\n{other}\n" for one, other in pairs))
            return np.array(self._run(len(pairs), pairs=str(listing)))

    def _saved(self, samples: Ragged, folder: str, side: str) -> list[str]:
        paths = [Path(folder, f"{side}-{number}{self.suffix}") for number in range(len(samples))]
        for path, sample in zip(paths, samples, strict=True):
            self.write(path, sample)
        return [*map(str, paths)]

    def _run(self, count: int, **paths: str) -> list[float]:
        words = [*map(str, self.command)]
        for name, path in paths.items():
            words = [word.replace(f"{{{name}}}", path) for word in words]
        program = f"The program {words[0]}"
        try:
            done = subprocess.run(
                words, input="", capture_output=True, errors="replace", timeout=self.timeout, check=False
            )
        except OSError as error:
            raise PluginError(f"{program} cannot be started: {error.strerror}.") from None
        except subprocess.TimeoutExpired:
            raise PluginError(f"{program} did not end within its timeout of {self.timeout:g} s.") from None
        if done.returncode:
            raise PluginError(
                f"{program} ended with status {done.returncode}:\n{done.stderr[-2000:]}".strip()
            )
        firsts = [line.split()[0] for line in done.stdout.splitlines() if line.strip()]
        try:
            if len(firsts) == count:
                return [*map(float, firsts)]
        except ValueError:
            pass
        wanted = f"a line that begins with a score for each of {count:,} pairs"
        raise PluginError(
            f"{program} must print {wanted}, but printed {len(firsts):,}: {done.stdout[:200]!r}"
        )
