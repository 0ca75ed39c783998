"""Notes the plugin calls that are under way in a mapped file, which outlives a process that crashes."""

import mmap
import os
import threading
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

_LINES, _LINE_BYTES = 64, 512


class CallLog:
    """A line for each call under way. Writing one takes no system call."""

    def __init__(self, file: BinaryIO) -> None:
        file.write(bytes(_LINES * _LINE_BYTES))  # a full disk must fail here, and not under the mapping
        file.flush()
        self.lines = mmap.mmap(file.fileno(), _LINES * _LINE_BYTES)
        self.free = list(range(0, len(self.lines), _LINE_BYTES))

    @classmethod
    def at(cls, path: Path) -> "CallLog | None":
        """Return a log in a new file, or None if there can be none. The work does not depend on it."""
        with suppress(OSError), path.open("w+b") as file:
            return cls(file)
        return None


class Logs(threading.local):
    """`current` is the log of this thread, if it was given one, and otherwise that of the process."""

    current: CallLog | None = None


logs = Logs()

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: setattr(Logs, "current", None))


class Call:
    """Keeps a call in the log while the block runs. `doing` is a phrase such as "on s1/2.pgm"."""

    __slots__ = ("_log", "_start", "_text")

    def __init__(self, plugin: str, doing: str = "") -> None:
        self._text = f"{plugin} {doing}"

    def __enter__(self) -> None:
        self._log = log = logs.current
        if log is not None:
            try:
                self._start = start = log.free.pop()
            except IndexError:  # more threads than lines
                self._log = None
                return
            text = self._text.encode(errors="replace")[: _LINE_BYTES - 1] + b"\0"
            log.lines[start : start + len(text)] = text

    def __exit__(self, *error: object) -> None:
        if (log := self._log) is not None:
            log.lines[self._start] = 0
            log.free.append(self._start)


def unfinished_calls(log: bytes) -> list[str]:
    """Return each call that a log's process has not returned from, as a plugin's name and what it did."""
    lines = (log[start : start + _LINE_BYTES] for start in range(0, len(log), _LINE_BYTES))
    return [line.partition(b"\0")[0].decode(errors="replace").strip() for line in lines if line[0]]


def blame(calls: list[str]) -> str:
    """Return the words for the calls that were under way when a process ended."""
    shown = ", or in ".join(sorted(set(calls))[:8])
    return f"in the plugin {shown}"
