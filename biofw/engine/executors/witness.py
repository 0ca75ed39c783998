"""A small process that outlives this one, and names the plugin in which this one has crashed."""

import atexit
import os
import subprocess
import sys
import tempfile
from contextlib import suppress

from biofw import calls

# It sleeps until its input closes, as it does when this process ends. It has the log as its "output".
_SCRIPT = """
import os, sys
os.read(0, 1)
import runpy
calls = runpy.run_path(sys.argv[1])
with open(1, "rb") as log:
    log.seek(0)
    if found := calls["unfinished_calls"](log.read()):
        print(f"Error: The process ended {calls['blame'](found)}. {sys.argv[2]}", file=sys.stderr)
"""
CAUSES = "The plugin crashed or called exit, or the process was killed, as it is when memory runs out."

_witnesses: list["subprocess.Popen[bytes]"] = []


def start_witness() -> None:
    """Start this process's witness, unless it has one. A run does without, where none can be started."""
    if calls.Logs.current is not None or not sys.executable:
        return
    with suppress(OSError), tempfile.TemporaryFile() as file:
        log = calls.CallLog(file)
        command = [sys.executable, "-I", "-S", "-c", _SCRIPT, calls.__file__, CAUSES]
        # In a session or group of its own, Ctrl-C does not reach it.
        group = getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0)
        _witnesses.append(
            subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=file, start_new_session=True, creationflags=group
            )
        )
        calls.Logs.current = log


@atexit.register
def _dismiss() -> None:
    for witness in _witnesses:
        witness.kill()
        witness.communicate()


def _leave_to_parent() -> None:
    """A forked process must neither keep its parent's witness asleep, nor dismiss it."""
    while _witnesses:
        witness = _witnesses.pop()
        assert witness.stdin
        witness.stdin.close()
        witness.returncode = 0  # it is no child of this process


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_leave_to_parent)
