"""Times functions and commands, and holds what a benchmark reports."""

import importlib
import math
import os
import subprocess
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]


class UnavailableError(Exception):
    """A peer or a data set is missing. The message says which."""


@dataclass(frozen=True)
class Setting:
    quick: bool
    scratch: Path


@dataclass(frozen=True)
class Timing:
    seconds: float
    peak_bytes: int | None = None
    output: str = ""


@dataclass(frozen=True)
class Row:
    work: str
    ours: Timing
    peer: str
    theirs: Timing | None
    agree: bool
    least_ratio: float | None = None
    most_bytes: float | None = None
    most_extra_seconds: float | None = None

    @property
    def ratio(self):
        return self.theirs and self.theirs.seconds / self.ours.seconds

    def targets(self):
        """Each target in words, and whether it is met."""
        if self.least_ratio and self.theirs:
            yield f"{self.least_ratio:.3g}x", self.ratio >= self.least_ratio
        if self.most_bytes:
            yield f"{self.most_bytes / 1e6:.0f} MB", self.ours.peak_bytes <= self.most_bytes
        if self.most_extra_seconds:
            extra = self.ours.seconds - self.theirs.seconds
            yield f"+{self.most_extra_seconds:g} s", extra <= self.most_extra_seconds


def need(module):
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise UnavailableError(f"{module} is not installed (pip install --group peers)") from error


def real_data(name):
    folder = Path(os.environ.get("BIOFW_TEST_DATA", ""), name).resolve()
    if "BIOFW_TEST_DATA" not in os.environ or not folder.is_dir():
        raise UnavailableError(f"set BIOFW_TEST_DATA to a folder that holds {name}/")
    return folder


def race(*functions, items=1, rounds=7, clock=time.thread_time):
    """Each function's best time for an item, after a call to warm up. They take turns, to share noise."""
    best = [math.inf] * len(functions)
    for turn in range(rounds + 1):
        for index, function in enumerate(functions):
            started = clock()
            function()
            if turn:
                best[index] = min(best[index], clock() - started)
    return [Timing(seconds / items) for seconds in best]


def in_turns(rounds, *sides):
    """Each side's best timing. They take turns, to share the machine's noise."""
    timings = [[side() for side in sides] for _ in range(rounds)]
    return [min(own, key=lambda timing: timing.seconds) for own in zip(*timings, strict=True)]


def run(command, folder, rounds=1, **environment):
    """The best of some runs of a command. Its memory is the most that all its processes held at once."""
    variables = (
        os.environ | {"PYTHONPATH": str(ROOT)} | {name: str(value) for name, value in environment.items()}
    )
    timings = [_run_once([str(word) for word in command], folder, variables) for _ in range(rounds)]
    return min(timings, key=lambda timing: timing.seconds)


def _run_once(command, folder, variables):
    psutil, ended, held = need("psutil"), threading.Event(), [0]

    def watch():
        while not ended.wait(0.04):
            with suppress(psutil.NoSuchProcess):
                family = [process, *process.children(recursive=True)]
                held.append(sum(member.memory_info().rss for member in family))

    started = time.perf_counter()
    process = psutil.Popen(
        command, cwd=folder, env=variables, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    )
    threading.Thread(target=watch, daemon=True).start()
    output, errors = process.communicate()
    seconds = time.perf_counter() - started
    ended.set()
    if process.returncode:
        raise RuntimeError(f"{' '.join(command)} failed:\n{errors}")
    return Timing(seconds, max(held), output)
