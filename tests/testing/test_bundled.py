from pkgutil import resolve_name

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper, save

import biofw
from biofw.components.kinds import kind_of, summary_of
from biofw.testing import assert_conforms
from biofw_plugins import biofw_components
from tests.traits.made_up import CHECKED_ON

CATALOGUE = biofw_components()
VARIANTS = [
    'lbp(points=16, sampling="nearest")',
    'min_max_sum(bounds="probe")',
    "min_max_sum(weights=(1, 2, 3))",
    'sklearn("decomposition.KernelPCA", {"n_components": 5})',
]


def onnx_options(folder):
    weights = np.random.default_rng(0).normal(size=(64, 4)).astype(np.float32)
    graph = helper.make_graph(
        [helper.make_node("MatMul", ["images", "weights"], ["embeddings"])],
        "rows",
        [helper.make_tensor_value_info("images", TensorProto.FLOAT, ["batch", 1, 64, 64])],
        [helper.make_tensor_value_info("embeddings", TensorProto.FLOAT, ["batch", 1, 64, 4])],
        [numpy_helper.from_array(weights, "weights")],
    )
    save(
        helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)]), folder / "m.onnx"
    )
    return {"parameters": {"model": folder / "m.onnx"}}


def precomputed_options(folder):
    names = list("abcdef")
    np.savez(folder / "e.npz", names=names, embeddings=np.eye(6))
    return {"parameters": {"path": folder / "e.npz"}, "context": [biofw.Context(name) for name in names]}


OPTIONS = {name: lambda _, given=given: given() for name, given in CHECKED_ON.items()}
OPTIONS |= {"onnx": onnx_options, "precomputed": precomputed_options}


WITH_REAL_MODELS = {"detect_face", "sface"}
"""tests/acceptance/test_photographs.py checks these."""


@pytest.mark.parametrize("name", [name for name in (*CATALOGUE, *VARIANTS) if name not in WITH_REAL_MODELS])
def test_it_conforms(name, tmp_path):
    report = assert_conforms(name, **OPTIONS[name](tmp_path) if name in OPTIONS else {})
    assert not report.skipped
    assert not [note for note in report.notes if "vary in length" not in note]


@pytest.mark.parametrize("name", CATALOGUE)
def test_the_reference_describes_its_class(name):
    reference = CATALOGUE[name]
    pytest.importorskip(reference.requires or "biofw")
    cls = resolve_name(reference.target)
    assert (kind_of(cls), summary_of(cls)) == (reference.kind, reference.summary)
    assert cls.__dataclass_params__.frozen
