"""Loads an ONNX model into ONNX Runtime, once in each process."""

import os
import re
from pathlib import Path
from typing import Any

import onnxruntime

import biofw
from biofw_plugins.extractors.files import until_changed

CPU = "CPUExecutionProvider"
INPUT_TYPES = {"tensor(float)": "f4", "tensor(float16)": "f2", "tensor(double)": "f8", "tensor(uint8)": "u1"}

Providers = tuple[tuple[str, int | None], ...]
"""Execution providers in order of preference, each with the number of its device, if one is chosen."""

_LOCATION = re.compile(rb"\x0a\x08location\x12([\x80-\xff]?[\0-\x7f])")
"""In a model's bytes, this precedes the name of the file that holds a tensor, and gives its length."""


def load_session(path: Path, providers: Providers) -> Any:
    """Return the session of a model, which is made anew if its file or its weights have changed."""
    return _session(path, *weight_files(path), providers=providers)


@until_changed
def weight_files(path: Path) -> list[Path]:
    """List the files that hold a model's external data. That needs no more of it than its own file."""
    content, names = path.read_bytes(), set()
    for found in _LOCATION.finditer(content):
        length = sum((byte & 0x7F) << 7 * place for place, byte in enumerate(found[1]))
        names.add(os.fsdecode(content[found.end() : found.end() + length]))
    files = [path.parent / name for name in sorted(names)]
    for missing in (file for file in files if not file.is_file()):
        raise biofw.InputError(f"{path} keeps its weights in another file, {missing}, which is missing.")
    return files


@until_changed
def _session(path: Path, *weights: Path, providers: Providers) -> Any:
    available = onnxruntime.get_available_providers()
    for name in (name for name, _ in providers if name not in available):
        raise biofw.InputError(
            f"This ONNX Runtime has no {name}, only {', '.join(available)}. Its other builds, such as "
            "onnxruntime-gpu, have more."
        )
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1  # the engine spreads the work
    options.log_severity_level = 4  # errors are raised, so they need not be printed too
    chosen = [(name, {} if number is None else {"device_id": number}) for name, number in providers]
    try:
        model = _without_prelu(path) if providers[0][0] == CPU and not weights else path
        session = onnxruntime.InferenceSession(model, options, providers=chosen)
    except Exception as error:  # ONNX Runtime's errors have no narrower base class
        raise biofw.InputError(f"{path} is not an ONNX model that can be run: {error}") from None
    if providers[0][0] not in session.get_providers():  # it would go on with the CPU
        raise biofw.InputError(f"{providers[0][0]} did not start. Are its driver and libraries installed?")
    ports = session.get_inputs()
    if len(ports) != 1 or ports[0].type not in INPUT_TYPES:
        found = ", ".join(f"{port.name} as {port.type}" for port in ports) or "none"
        raise biofw.InputError(f"{path} must have one input, of floats or uint8, but has {found}.")
    return session


def _without_prelu(path: Path) -> Path | bytes:
    """Return the model with each PRelu as relu(x) + slope * (x - relu(x)), which rounds alike.

    Most face networks have one in every layer, and ONNX Runtime's CPU kernel for it is not vectorised: it
    takes longer than all the convolutions.
    """
    if b"PRelu" not in (content := path.read_bytes()):
        return path
    import onnx
    from onnx.helper import make_node

    model = onnx.load_from_string(content)
    if any(not it.domain and it.version < 7 for it in model.opset_import):  # those broadcast otherwise
        return path
    nodes = []
    for node in model.graph.node:
        if node.op_type != "PRelu" or node.domain:
            nodes.append(node)
            continue
        (given, slope), (output,) = node.input, node.output
        above, below, leaked = (f"{output}/biofw/{part}" for part in ("above", "below", "leaked"))
        nodes += [make_node("Relu", [given], [above]), make_node("Sub", [given, above], [below])]
        nodes += [make_node("Mul", [below, slope], [leaked]), make_node("Add", [above, leaked], [output])]
    del model.graph.node[:]
    model.graph.node.extend(nodes)
    return bytes(model.SerializeToString())
