import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from biofw.components.hooks import DEFINITIONS

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def private_cache(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("BIOFW_CACHE_DIR", str(folder))
    return folder


@pytest.fixture(autouse=True)
def private_definitions():
    """What a test decorates is gone after it."""
    before = dict(DEFINITIONS)
    yield
    example = {key: found for key, found in DEFINITIONS.items() if key[0].startswith("biofw_edge_energy")}
    DEFINITIONS.clear()
    DEFINITIONS.update(before | example)  # a package is imported only once


@pytest.fixture(scope="session")
def real_data(request):
    folder = os.environ.get("BIOFW_TEST_DATA")
    if not folder:
        pytest.skip("set BIOFW_TEST_DATA to the folder of real faces and score files")
    return (request.config.invocation_params.dir / Path(folder)).resolve()


@pytest.fixture
def cli(tmp_path):
    """Runs the biofw command in tmp_path, and checks its exit status."""

    def run(*arguments, status=0, **options):
        command = [sys.executable, "-m", "biofw", *map(str, arguments)]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False, **options)
        assert done.returncode == status, done.stdout + done.stderr
        return done

    return run
