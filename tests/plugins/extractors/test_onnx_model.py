import pickle

import numpy as np
import pytest

import biofw
from biofw_plugins.extractors import files

onnx = pytest.importorskip("onnx")
pytest.importorskip("onnxruntime")

from biofw_plugins.extractors.onnx_model import Onnx  # noqa: E402

IMAGES = np.random.default_rng(0).integers(0, 256, (21, 5, 4)).astype(np.float32)


def save_model(path, shape, size, seed=0, dtype=onnx.TensorProto.FLOAT, **options):
    """A model that flattens its input to `size` values and multiplies them by the returned weights."""
    weights = np.random.default_rng(seed).normal(size=(size, 6)).astype(np.float32)
    make, floats = onnx.helper, onnx.TensorProto.FLOAT
    graph = make.make_graph(
        [
            make.make_node("Cast", ["input"], ["cast"], to=floats),
            make.make_node("Flatten", ["cast"], ["flat"]),
            make.make_node("MatMul", ["flat", "weights"], ["embedding"]),
        ],
        "linear",
        [make.make_tensor_value_info("input", dtype, shape)],
        [make.make_tensor_value_info(name, floats, None) for name in ("embedding", "flat")],
        [onnx.numpy_helper.from_array(weights, "weights")],
    )
    onnx.save(
        make.make_model(graph, opset_imports=[make.make_opsetid("", 13)], ir_version=8), path, **options
    )
    return weights


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.onnx"


@pytest.mark.parametrize("batch", ["N", None, 1, 8])
@pytest.mark.parametrize("shape", [(1, 5, 4), (5, 4, 1), (1, "H", "W"), (5, 4), (20,)])
def test_one_channel_in_any_layout_and_batch_size(path, batch, shape):
    weights = save_model(path, (batch, *shape), 20)
    expected = (IMAGES.reshape(21, 20) - 100) / 50 @ weights
    np.testing.assert_allclose(Onnx(path, mean=100, scale=50).extract_batch(IMAGES), expected, atol=1e-4)


@pytest.mark.parametrize(("shape", "axis"), [((3, 5, 4), 1), ((5, 4, 3), 3), (("H", "W", 3), 3)])
def test_three_channels_each_with_its_own_mean_and_scale(path, shape, axis):
    save_model(path, ("N", *shape), 60)
    expected = np.stack([IMAGES - 1, (IMAGES - 2) / 2, (IMAGES - 3) / 4], axis).reshape(21, 60)
    extractor = Onnx(path, mean=(1, 2, 3), scale=(1, 2, 4), output="flat")
    np.testing.assert_array_equal(extractor.extract_batch(IMAGES), expected)


def test_bytes_are_rounded_and_never_wrapped(path):
    save_model(path, ("N", 20), 20, dtype=onnx.TensorProto.UINT8)
    np.testing.assert_array_equal(
        Onnx(path, output="flat").extract_batch(IMAGES - 0.2), IMAGES.reshape(21, 20)
    )
    with pytest.raises(biofw.InputError, match="0 to 255"):
        Onnx(path).extract_batch(IMAGES * 2)


def test_a_changed_model_is_loaded_again_and_the_session_is_not_pickled(path):
    extractor = Onnx(path)
    for seed in (0, 1):
        weights = save_model(path, ("N", 20), 20, seed)
        np.testing.assert_allclose(
            extractor.extract_batch(IMAGES), IMAGES.reshape(21, 20) @ weights, atol=1e-2
        )
    assert pickle.loads(pickle.dumps(extractor)) == extractor


@pytest.mark.parametrize(
    ("shape", "parameters", "reason"),
    [
        (("N", 1, 4, 5), {}, r"Put resize\(4, 5\) before it"),
        (("N", 1, 5, 4), {"mean": (1, 2, 3)}, "one value for each channel"),
        (("N", 1, 5, 4), {"output": "embeding"}, "Did you mean 'embedding'"),
        (("N", 1, 5, 4), {"device": "gpu"}, 'device must be "cpu", "cuda"'),
        (("N", 1, 5, 4), {"providers": ("Abacus",)}, "has no Abacus, only .*CPUExecutionProvider"),
        (("N", 3, "H", "W"), {}, "failed on input of shape"),
    ],
)
def test_a_model_that_does_not_suit_is_refused(path, shape, parameters, reason):
    save_model(path, shape, 20)
    with pytest.raises(biofw.InputError, match=reason):
        Onnx(path, **parameters).extract_batch(IMAGES)


@pytest.mark.parametrize("name", ["model.onnx.data", "weights é.bin", "w" * 200])
def test_changed_weights_beside_the_model_are_loaded_again(path, monkeypatch, name):
    monkeypatch.setattr(files, "CLOCK_TICK", 0)
    apart = {"save_as_external_data": True, "size_threshold": 0, "location": name}
    save_model(path, ("N", 20), 20, **apart)
    assert Onnx(path).extract_batch(IMAGES).any()
    assert Onnx(path).cache_key()[0] == [path.with_name(name)]
    path.with_name(name).write_bytes(bytes(1000))
    assert not Onnx(path).extract_batch(IMAGES).any()


def test_bad_files_are_refused(path):
    save_model(path, ("N", 20), 20, save_as_external_data=True, size_threshold=0, location="gone")
    path.with_name("gone").unlink()
    with pytest.raises(biofw.InputError, match="gone, which is missing"):
        Onnx(path).extract_batch(IMAGES)
    path.write_text("not a model")
    with pytest.raises(biofw.InputError, match="not an ONNX model"):
        Onnx(path).extract_batch(IMAGES)


@pytest.mark.parametrize(("shape", "axis"), [((3, 5, 4), 1), ((5, 4, 3), 3)])
def test_colour_in_either_order(path, shape, axis):
    save_model(path, ("N", *shape), 60)
    colour = np.stack([IMAGES, IMAGES + 1, IMAGES + 2], 3)
    expected = np.stack([IMAGES + 2 - 10, IMAGES + 1 - 20, IMAGES - 30], axis).reshape(21, 60)
    extractor = Onnx(path, mean=(10, 20, 30), output="flat", bgr=True)
    np.testing.assert_array_equal(extractor.extract_batch(colour), expected)


def test_a_model_of_three_channels_tells_colours_of_one_brightness_apart(path):
    save_model(path, ("N", 3, 2, 2), 12)
    colours = np.array([(196, 0, 0), (0, 100, 0), (99, 0, 255)], np.uint8).repeat(2, axis=0)
    images = np.tile(colours[:, None, None], (1, 4, 4, 1))
    images[1::2, 0, 0] = 255
    line = f'resize(2, 2) | onnx("{path.as_posix()}", output="flat") | l1'
    metrics = biofw.evaluate({"subject": list("rrggbb"), "image": images}, line)[0].metrics
    assert (metrics["rank1"]["value"], metrics["eer"]["value"]) == (1, 0)


@pytest.mark.parametrize("shape", [(1, 5, 4), (5, 4, 3), (20,)])
def test_mirror_averages_with_the_image_flipped_left_to_right(path, shape):
    save_model(path, ("N", *shape), np.prod(shape))
    images = np.stack([IMAGES, IMAGES * 2, IMAGES * 3], 3) if shape[-1] == 3 else IMAGES
    found = Onnx(path, output="flat", mirror=True, batch_size=5).extract_batch(images)
    np.testing.assert_array_equal(found, (images + images[:, :, ::-1]).reshape(21, -1) / 2)


def test_a_device_or_a_provider_is_held_by_one_process(path):
    holds = [{}, {"device": "cuda:1"}, {"providers": ("OpenVINOExecutionProvider", "CPUExecutionProvider")}]
    assert [Onnx(path, **parameters).on_device for parameters in holds] == [False, True, True]


def test_prelu_gives_the_same_bits_as_in_onnx_runtime(path):
    import onnxruntime

    make, floats = onnx.helper, onnx.TensorProto.FLOAT
    slopes = np.array([-0.3, 0, 0.1, 1, 1.7], np.float32)[:, None]
    graph = make.make_graph(
        [make.make_node("PRelu", ["x", "slopes"], ["y"])],
        "leaky",
        *([make.make_tensor_value_info(name, floats, ["N", 5, 4])] for name in "xy"),
        [onnx.numpy_helper.from_array(slopes, "slopes")],
    )
    onnx.save(make.make_model(graph, opset_imports=[make.make_opsetid("", 13)], ir_version=8), path)
    (expected,) = onnxruntime.InferenceSession(path).run(None, {"x": IMAGES - 128})
    np.testing.assert_array_equal(Onnx(path, mean=128).extract_batch(IMAGES), expected.reshape(21, 20))
