import sys
import types

import pytest

from biofw.engine.cache import store
from biofw.engine.extract import extraction
from biofw.engine.fit import projection
from tests.engine.cache.bench import Bench


@pytest.fixture(autouse=True)
def everything_is_slow(monkeypatch):
    monkeypatch.setattr(store, "SECONDS_FOR_A_BYTE", 0)
    monkeypatch.setattr(projection, "QUICK_FIT_SECONDS", 0)


@pytest.fixture(autouse=True)
def unaudited(monkeypatch):
    """The audit would hide most faults of a key."""
    monkeypatch.setattr(extraction, "AUDITED_SAMPLES", 0)


@pytest.fixture
def run(tmp_path, monkeypatch):
    bench, calls = Bench(tmp_path), types.ModuleType("calls")
    calls.note = bench.calls.append
    monkeypatch.setitem(sys.modules, "calls", calls)
    monkeypatch.chdir(tmp_path)
    return bench


@pytest.fixture
def site(tmp_path, monkeypatch):
    """A folder of installed packages."""
    (folder := tmp_path / "site").mkdir()
    monkeypatch.syspath_prepend(folder)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield folder
    sys.modules.pop("library", None)
