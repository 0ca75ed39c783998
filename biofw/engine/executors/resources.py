"""The cores and the memory that this process may use: its machine's, its container's or its SLURM job's."""

import math
import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import proclimits


class Memory(NamedTuple):
    """The most memory that a run may take, in bytes."""

    limit: float
    of: str
    """Whose limit it is, for messages."""

    def free(self) -> float:
        """Return what this process has left of it."""
        return self.limit - bytes_held()

    def __str__(self) -> str:
        return f"{self.of} has {size(self.limit)}"


def size(count: float) -> str:
    """Return a number of bytes as a message gives it."""
    return f"{count / 1e6:,.0f} MB" if count < 1e10 else f"{count / 1e9:,.0f} GB"


def usable_cores() -> int:
    """Return how many workers can run at once. A quota of 1.5 cores keeps two busy."""
    own = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return math.ceil(min(filter(None, [own, proclimits.get_cpu_limit(), _slurm("CPUS_ON_NODE")]), default=1))


def usable_memory() -> Memory:
    """Return the tightest limit on memory."""
    budget, cores = proclimits.get_memory_budget(), _slurm("CPUS_ON_NODE")
    # SLURM need not use cgroups: it may watch a job and kill it. It names no cores on a login node.
    megabytes = cores and (_slurm("MEM_PER_NODE") or _slurm("MEM_PER_CPU") * cores)
    limits = [
        Memory(proclimits.get_machine_memory_bytes() or math.inf, "the machine"),
        Memory(megabytes << 20 or math.inf, "the SLURM job"),
        Memory(budget.limit if budget else math.inf, "the container or job"),
    ]
    return min(limits, key=lambda memory: memory.limit)


def bytes_held() -> int:
    """Return the memory that this process holds and the system cannot take back, or 0 where it is not known.

    A cgroup's own count will not do: it includes cached files, and so grows with each run on the same data.
    """
    with suppress(OSError):
        resident, of_files = map(int, Path("/proc/self/statm").read_bytes().split()[1:3])
        return (resident - of_files) * os.sysconf("SC_PAGE_SIZE")
    return 0


def _slurm(name: str) -> int:
    value = os.environ.get(f"SLURM_{name}", "")
    return int(value) if value.isdecimal() else 0
