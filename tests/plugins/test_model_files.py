import hashlib
import os
from dataclasses import replace

import pytest

import biofw
from biofw_plugins.model_files import SFACE, PublishedModel

hub = pytest.importorskip("huggingface_hub")
constants = pytest.importorskip("huggingface_hub.constants")


@pytest.fixture(autouse=True)
def empty_hub_cache(tmp_path, monkeypatch):
    monkeypatch.delenv("BIOFW_MODELS", raising=False)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))


def test_a_folder_must_hold_the_published_file_and_a_named_file_may_be_any(tmp_path, monkeypatch):
    (file := tmp_path / SFACE.name).write_bytes(b"my own")
    monkeypatch.setenv("BIOFW_MODELS", str(tmp_path))
    assert SFACE.find(file) == file
    for named in tmp_path, None:
        assert replace(SFACE, sha256=hashlib.sha256(b"my own").hexdigest()).find(named) == file
        with pytest.raises(biofw.InputError, match=r"damaged or was replaced.* that file's own path"):
            SFACE.find(named)
    file.unlink()
    with pytest.raises(biofw.InputError, match=f"There is no file .*{SFACE.name}"):
        SFACE.find(None)


def test_a_download_is_checked(tmp_path, monkeypatch):
    (file := tmp_path / "download").write_bytes(b"weights")
    monkeypatch.setattr(hub, "hf_hub_download", lambda *_: str(file))
    assert replace(SFACE, sha256=hashlib.sha256(b"weights").hexdigest()).find(None) == file
    with pytest.raises(biofw.InputError, match="damaged or was replaced"):
        SFACE.find(None)


def test_offline_it_says_how_to_do_without(monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(biofw.InputError, match=r"Cannot download .* name that in BIOFW_MODELS"):
        SFACE.find(None)


@pytest.mark.skipif(
    "BIOFW_TEST_HUB" not in os.environ, reason="set BIOFW_TEST_HUB to download 1 kB from the Hub"
)
def test_a_file_is_downloaded_from_the_hub_once(monkeypatch):
    digest = "7135149f7cffa1a573466c6e4d8423ed73b62fd2332c575bf738a0d033f70df7"
    path = PublishedModel("Xenova/all-MiniLM-L6-v2", "config.json", digest).find(None)
    monkeypatch.setattr(hub, "hf_hub_download", None)
    with pytest.raises(biofw.InputError, match=f"{path} is damaged .* its SHA-256 is {digest}"):
        PublishedModel("Xenova/all-MiniLM-L6-v2", "config.json", "0" * 64).find(None)
