"""PyTorch modules as extractors, and tensors as input, on the CPU."""

import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose

import biofw
from biofw.components.registry import Registry
from biofw.testing import assert_conforms

torch = pytest.importorskip("torch")

IMAGES = np.random.default_rng(0).integers(0, 256, (40, 6, 5, 3), np.uint8)
COLUMNS = {"subject": np.arange(40) // 2, "image": IMAGES}
NCHW = np.moveaxis(IMAGES, 3, 1).astype(np.float32)


def small_network():
    """It gives other features in training mode."""
    torch.manual_seed(0)
    layers = (
        torch.nn.Conv2d(3, 2, 3),
        torch.nn.BatchNorm2d(2),
        torch.nn.Dropout(),
        torch.nn.AdaptiveAvgPool2d(2),
    )
    return torch.nn.Sequential(*layers)


def features(name, images=IMAGES):
    return Registry.load().build(name).component.extract_batch(images)


def test_a_function_loads_its_module_once_for_all_the_lines_that_use_it():
    loads = []

    @biofw.network(mean=127.5, scale=127.5)
    def mine(seed: int = 0):
        loads.append(seed)
        return small_network()

    result = biofw.evaluate(COLUMNS, ["mine(1) | l1", "resize(4, 4) | mine(1) | l1"], batch_size=8, jobs=1)
    assert loads == [1]
    assert 'mine(seed=1, device="cpu", batch_size=8)' in result.document["systems"][0]["system"]
    assert_conforms(mine)


def test_weights_that_no_file_sets_are_the_same_wherever_they_are_made():
    @biofw.network
    def untrained():
        return torch.nn.Conv2d(3, 2, 3)

    first = features("untrained")
    state = torch.manual_seed(1).get_state()
    assert np.array_equal(features("untrained"), first)
    assert torch.equal(torch.get_rng_state(), state)


def test_a_module_in_training_is_run_in_eval_mode_and_left_as_it_was():
    module = small_network()
    module[2].eval()
    biofw.network(module, name="live", mean=(1, 2, 3), scale=100)
    found = features("live")
    assert [part.training for part in module] == [True, True, False, True]
    assert module[1].num_batches_tracked == 0
    expected = module.eval()(torch.tensor(NCHW - np.float32([1, 2, 3])[:, None, None]) / 100)
    assert_allclose(found, expected.detach().flatten(1), atol=1e-6)


def test_each_run_sees_the_weights_of_its_time():
    module = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(90, 4))
    biofw.network(module, name="live")
    first = biofw.evaluate(COLUMNS, "live | l1")
    torch.nn.init.zeros_(module[1].weight)
    assert (
        first[0].metrics["auc"]["value"]
        != biofw.evaluate(COLUMNS, "live | l1")[0].metrics["auc"]["value"]
        == 0.5
    )


@pytest.mark.parametrize(
    ("options", "images", "expected"),
    [
        ({}, IMAGES, NCHW),
        ({"bgr": True}, IMAGES, NCHW[:, ::-1]),
        ({"mirror": True}, IMAGES, (NCHW + NCHW[..., ::-1]) / 2),
        ({"rgb": False, "scale": 2}, IMAGES[..., 0], NCHW[:, 0] / 2),
    ],
)
def test_what_the_module_gets(options, images, expected):
    biofw.network(torch.nn.Identity(), name="same", **options)
    assert_allclose(features("same", images), expected.reshape(40, -1))


def test_a_module_of_half_precision():
    biofw.network(small_network(), name="full", scale=255)
    biofw.network(small_network().bfloat16(), name="half", scale=255)
    assert_allclose(features("half"), features("full"), atol=0.02)


def test_a_device_that_is_not_there_is_named():
    biofw.network(small_network(), name="live")
    with pytest.raises(biofw.InputError, match="PyTorch cannot use the device 'cuda:99'"):
        biofw.evaluate(COLUMNS, "live | l1", device="cuda:99")


def test_weights_in_memory_cannot_be_cached():
    with pytest.raises(biofw.PluginError, match="weights may change"):
        biofw.network(small_network(), cache=True)


def test_a_step_may_return_a_tensor_with_gradients():
    weights = torch.ones(1, dtype=torch.bfloat16, requires_grad=True)
    biofw.extractor(lambda images: torch.tensor(images).bfloat16() * weights, name="tracked", batch=True)
    columns = COLUMNS | {"image": IMAGES[..., 0]}
    tracked, plain = biofw.evaluate(columns, ["tracked | l1", "pixels | l1"])
    assert tracked.metrics["eer"]["value"] == plain.metrics["eer"]["value"]


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float8_e4m3fn", "float64"])
@pytest.mark.parametrize("arrange", [lambda stack: stack, list], ids=["stack", "rows"])
def test_tensors_of_any_type_are_columns(dtype, arrange):
    whole = np.random.default_rng(0).integers(1, 9, (40, 6)).astype(np.float32)
    tensor = torch.tensor(whole, requires_grad=True).to(getattr(torch, dtype))
    subjects = arrange(torch.tensor(COLUMNS["subject"]))
    given = biofw.evaluate({"subject": subjects, "embedding": arrange(tensor)}, "l1")
    assert (
        given[0].metrics
        == biofw.evaluate({"subject": COLUMNS["subject"], "embedding": whole}, "l1")[0].metrics
    )


def test_tensors_are_scores():
    scores = torch.tensor([3.0, 1, 2, 0], requires_grad=True).bfloat16()
    by_label = biofw.measure(scores, labels=torch.tensor([True, True, False, False]))
    apart = biofw.measure(genuine=scores[:2], impostor=scores[2:])
    assert by_label[0].metrics["auc"]["value"] == apart[0].metrics["auc"]["value"] == 0.75


AFTER_TRAINING = """
import numpy as np, torch, biofw
from biofw.engine.executors import workers
workers.SECONDS_WORTH_PROCESSES = 0
torch.set_num_threads(2)
module = torch.nn.Linear(4096, 256)
module(torch.rand(64, 4096)).sum().backward()
biofw.network(module, name="live")
biofw.evaluate({"subject": np.arange(64) // 2, "embedding": torch.rand(64, 4096)}, "live | l1", jobs=2)
"""


def test_workers_do_not_wait_for_the_threads_that_trained():
    subprocess.run([sys.executable, "-c", AFTER_TRAINING], check=True, timeout=120)
