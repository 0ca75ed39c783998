"""PyTorch on a real GPU. All of it skips without one."""

import os
import sys

import numpy as np
import pytest

import biofw
from biofw.engine.executors import workers

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")

RANDOM = np.random.default_rng(0)
SUBJECTS = np.arange(400) // 4
IMAGES = (RANDOM.integers(0, 96, (100, 8, 8, 3))[SUBJECTS] + RANDOM.integers(0, 160, (400, 8, 8, 3))).astype(
    "u1"
)
COLUMNS = {"subject": SUBJECTS, "image": IMAGES}


def small_network():
    torch.manual_seed(0)
    return torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(192, 64), torch.nn.BatchNorm1d(64))


def eer(columns, line, **options):
    return biofw.evaluate(columns, line, **options)[0].metrics["eer"]["value"]


def test_the_figures_are_those_of_the_cpu():
    biofw.network(small_network, name="net", scale=255)
    on_gpu = eer(COLUMNS, "net | l1", device="cuda", batch_size=64)
    assert on_gpu == pytest.approx(eer(COLUMNS, "net | l1"), abs=1e-4)


@pytest.mark.parametrize("device", [None, "cpu"])
@pytest.mark.parametrize("fork", [True, False])
def test_workers_stay_off_the_gpu_of_a_module_in_training(fork, device, monkeypatch, tmp_path):
    monkeypatch.setattr(workers, "CAN_FORK", fork and workers.CAN_FORK)
    monkeypatch.setattr(workers, "HANG_AFTER_FORK", frozenset())  # which other tests have imported
    monkeypatch.setattr(workers, "SECONDS_WORTH_PROCESSES", 0)
    monkeypatch.setattr(workers, "SECONDS_WORTH_NEW_INTERPRETERS", 0)

    @biofw.preprocessor(rgb=True)
    def spy(image):
        on_gpu = "torch" in sys.modules and sys.modules["torch"].cuda.is_initialized()
        (tmp_path / f"{on_gpu}-{os.getpid()}").touch()
        return image

    module = small_network().cuda()
    module(torch.rand(8, 192, device="cuda")).sum().backward()
    biofw.network(module, name="live", scale=255)
    state = torch.cuda.get_rng_state()
    spread = eer(COLUMNS, "spy | live | l1", jobs=2, device=device)
    assert spread == pytest.approx(eer(COLUMNS, "live | l1", jobs=1), abs=1e-4)
    assert [path.name for path in tmp_path.glob("True-*")] == [f"True-{os.getpid()}"]
    assert [*tmp_path.glob("False-*")]
    assert module.training
    assert module[1].weight.is_cuda
    assert torch.equal(torch.cuda.get_rng_state(), state)


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
def test_tensors_on_the_gpu_are_columns(dtype):
    whole = IMAGES.reshape(400, -1).astype("f4")
    tensor = torch.tensor(whole, device="cuda", requires_grad=True).to(getattr(torch, dtype))
    given = {"subject": torch.tensor(SUBJECTS, device="cuda"), "embedding": tensor}
    assert eer(given, "l1") == eer({"subject": SUBJECTS, "embedding": whole}, "l1")


def test_a_gpu_that_is_not_there_is_named():
    biofw.network(small_network, name="net")
    with pytest.raises(biofw.InputError, match=r"cannot use the device 'cuda:\d+'"):
        eer(COLUMNS, "net | l1", device=f"cuda:{torch.cuda.device_count()}")


def test_too_large_a_batch_is_named():
    class Greedy(torch.nn.Module):
        def forward(self, images):
            images.new_empty(2**40 if len(images) > 16 else 1)
            return images

    biofw.network(Greedy(), name="greedy")
    with pytest.raises(biofw.InputError, match="smaller --batch-size than 64"):
        eer(COLUMNS, "greedy | l1", device="cuda", batch_size=64)
    assert eer(COLUMNS, "greedy | l1", device="cuda", batch_size=16) < 0.5
