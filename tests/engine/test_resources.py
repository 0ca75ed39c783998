import errno
import os
import sys

import numpy as np
import proclimits
import pytest

import biofw
from biofw.engine import plan
from biofw.engine.cache.store import Cache
from biofw.engine.executors import resources, workers
from biofw.report import templating
from tests.people import figures, images

MB = 10**6
linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's cgroups and /proc")


@pytest.fixture(autouse=True)
def outside_slurm(monkeypatch):
    for name in [name for name in os.environ if name.startswith("SLURM_")]:
        monkeypatch.delenv(name)


@pytest.fixture
def cgroup(tmp_path, monkeypatch):
    """Stands in for the kernel's files on a node of 64 cores. As under SLURM, the limits are a level up."""

    def limit(version, memory, cores):
        job = (root := tmp_path / "cgroup") / "slurm" / "job_7"
        (job / "step_0").mkdir(parents=True)
        if version == 2:
            own, mount = "0::/slurm/job_7/step_0", "cgroup2 cgroup2 rw"
            files = {"memory.max": memory, "memory.current": memory, "memory.stat": "inactive_file 0"}
            files["cpu.max"] = f"{cores * 100_000:.0f} 100000"
        else:
            own, mount = "4:cpu,memory:/slurm/job_7/step_0", "cgroup cgroup rw,cpu,memory"
            files = {"memory.limit_in_bytes": memory, "memory.usage_in_bytes": memory}
            files["memory.stat"] = "total_inactive_file 0"
            files |= {"cpu.cfs_quota_us": f"{cores * 100_000:.0f}", "cpu.cfs_period_us": 100_000}
        for name, text in files.items():
            (job / name).write_text(f"{text}\n")
        mounts = f"30 25 0:26 / {root} rw - {mount}"
        for name, text in {
            "PROC_SELF_CGROUP": own,
            "PROC_SELF_MOUNTINFO": mounts,
            "SYS_CPU_ONLINE": "0-63",
        }.items():
            (tmp_path / name).write_text(text)
            monkeypatch.setattr(f"proclimits._cgroup._{name}", tmp_path / name)
        monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(64)))
        proclimits.clear_cache()

    yield limit
    proclimits.clear_cache()


@pytest.fixture
def room(monkeypatch):
    """Leaves a run so many megabytes."""
    monkeypatch.setattr(resources, "bytes_held", lambda: 100 * MB)

    def leave(megabytes):
        memory = resources.Memory((100 + megabytes) * MB, "the container or job")
        monkeypatch.setattr(workers, "usable_memory", lambda: memory)

    return leave


@pytest.fixture
def calls():
    calls = []

    @biofw.extractor
    def wide(image, values=1):
        calls.append(values)
        return np.resize(image.astype(np.float32), values)

    return calls


@linux
@pytest.mark.parametrize("version", [1, 2])
def test_the_limits_of_a_cgroup_hold(cgroup, version):
    cgroup(version, 900 * MB, cores=2.5)
    assert workers.Workers().jobs == 3
    assert workers.Workers(8).jobs == 8
    assert str(workers.Workers().memory) == "the container or job has 900 MB"


@linux
def test_cached_files_that_fill_a_cgroup_refuse_nothing(cgroup):
    cgroup(2, resources.bytes_held() + 400 * MB, cores=1)
    assert figures(biofw.evaluate(images(), "pixels | l1"))


@pytest.mark.parametrize(
    ("variables", "limit"),
    [
        ({"CPUS_ON_NODE": "1", "MEM_PER_NODE": "512"}, 512 << 20),
        ({"CPUS_ON_NODE": "3", "MEM_PER_CPU": "100"}, 300 << 20),
        ({"CPUS_ON_NODE": "1", "MEM_PER_NODE": "0"}, None),  # the whole node
        ({"MEM_PER_NODE": "512"}, None),  # a shell on the login node
    ],
)
def test_the_limits_of_a_slurm_job_without_cgroups_hold(monkeypatch, variables, limit):
    memory, cores = resources.usable_memory(), resources.usable_cores()
    for name, value in variables.items():
        monkeypatch.setenv(f"SLURM_{name}", value)
    assert resources.usable_memory() == ((limit, "the SLURM job") if limit else memory)
    assert resources.usable_cores() == min(cores, int(variables.get("CPUS_ON_NODE", cores)))


def test_a_job_that_cannot_fit_is_refused_before_the_work(room, calls):
    room(300)
    with pytest.raises(
        biofw.InputError, match=r"features would take .* has 400 MB, of which 300 MB are left"
    ):
        biofw.evaluate(images(subjects=24), "wide(1000000) | l1", jobs=1)
    assert len(calls) < 10


def test_the_copies_that_training_makes_count(room, calls):
    room(150)
    samples = images(subjects=24, trained=12)
    assert figures(biofw.evaluate(samples, "wide(30000) | l1"))
    with pytest.raises(biofw.InputError, match="training on them"):
        biofw.evaluate(samples, "wide(30000) | pca | l1")


@pytest.mark.usefixtures("calls")
@pytest.mark.parametrize(("megabytes", "expected"), [(140, (1, 2)), (300, (2, 1)), (5000, (8, 1))])
def test_little_memory_means_fewer_workers_and_smaller_batches(room, monkeypatch, megabytes, expected):
    room(megabytes)
    seen, batches = [], plan.Plan.batches

    def watched(self):
        seen.append((self.workers.jobs, len([*batches(self)])))
        return batches(self)

    monkeypatch.setattr(plan.Plan, "batches", watched)
    biofw.evaluate(images(subjects=24), ["wide(10000) | l1", "wide(10001) | l1"], jobs=8)
    assert seen == [expected]


def test_a_run_that_outgrows_its_forecast_stops_with_a_message(room, calls, monkeypatch):
    room(300)
    monkeypatch.setattr(workers, "_SECONDS_BETWEEN_LOOKS", 0)
    monkeypatch.setattr(resources, "bytes_held", lambda: (100 + 8 * len(calls)) * MB)
    with pytest.raises(biofw.BiofwError, match=r"Memory is running out: .* has 400 MB"):
        biofw.evaluate(images(subjects=24), "wide(4) | l1", jobs=1)
    assert len(calls) < 96


@linux
def test_the_memory_held_is_that_of_arrays_and_not_of_mapped_files(tmp_path):
    np.save(tmp_path / "stack.npy", np.ones(40 * MB, np.uint8))
    before = resources.bytes_held()
    mapped, made = np.load(tmp_path / "stack.npy", mmap_mode="r"), np.ones(40 * MB, np.uint8)
    assert mapped.sum() == made.sum()
    assert resources.bytes_held() - before < 60 * MB < resources.bytes_held()


@pytest.mark.parametrize(("code", "exists"), [(errno.EPERM, False), (errno.ENOTSUP, True)])
def test_a_file_system_that_refuses_chmod_holds_runs_and_the_cache(
    tmp_path, private_cache, monkeypatch, code, exists
):
    def refuse(*arguments, **options):
        raise OSError(code, os.strerror(code))

    for name in ("chmod", "fchmod", "utime", "link"):
        monkeypatch.setattr(os, name, refuse, raising=False)
    monkeypatch.setattr("biofw.engine.cache.store.SECONDS_FOR_A_BYTE", 0)
    templating._environment.cache_clear()
    if exists:
        (tmp_path / "run").mkdir()
    result = biofw.evaluate(images(), "lbp | l1", out=tmp_path / "run")
    assert figures(biofw.load(tmp_path / "run")) == figures(result)
    entries = [path.stem for path in private_cache.rglob("*.npz")]
    assert entries
    assert all(map(Cache.open().get, entries))
