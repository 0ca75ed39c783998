import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import onnxruntime

import biofw
from biofw_plugins.extractors.files import until_changed

BATCH = 16
"""Samples in one call of a model that takes any number, which bounds its memory."""

_TYPES = {"tensor(float)": "f4", "tensor(float16)": "f2", "tensor(double)": "f8", "tensor(uint8)": "u1"}
_LOCATION = b"\x0a\x08location\x12"
"""In a model's bytes, this precedes the length and the name of the file that holds a tensor."""


@dataclass(frozen=True)
class Onnx:
    """Embeddings from your own ONNX model.

    As in `resize(112, 112) | onnx("face.onnx", mean=127.5, scale=127.5) | normalized_correlation`. The model
    has one input: images as NCHW or NHWC, with one channel (grey) or three (RGB colour), or arrays of
    the samples' own shape. Its batch size may be fixed or free. It runs on the CPU, and is fed
    (sample - mean) / scale. Each sample's output is flattened.

    model: an .onnx file. Its weights may lie beside it, under its name plus `.data` or `_data`.
    mean: one number, or one for each channel, in the image's own scale (0 to 255 for 8 bits).
    scale: the divisor, likewise.
    output: the name of the output to use; the first by default.
    bgr: give the channels as blue, green, red, which is then the order of mean and scale too.
    """

    model: Path
    mean: float | tuple[float, ...] = 0.0
    scale: float | tuple[float, ...] = 1.0
    output: str | None = None
    bgr: bool = False

    cache: ClassVar[bool] = True

    def __post_init__(self) -> None:
        if not np.all(self.scale):
            raise biofw.InputError("scale is a divisor, and cannot be 0.")

    @property
    def rgb(self) -> bool:
        """Whether the model takes pictures of three channels."""
        return self._channels(_sizes(_session(self.model, *self.cache_key()))) == 3

    def cache_key(self) -> list[Path]:
        """Return the files beside the model that hold its weights."""
        return [path for ending in (".data", "_data") if (path := Path(f"{self.model}{ending}")).is_file()]

    def extract_batch(self, images: biofw.Array) -> biofw.Array:
        session = _session(self.model, *self.cache_key())
        sizes = _sizes(session)
        fixed = sizes[0] if sizes else None
        outputs = []
        for start in range(0, len(images), fixed or BATCH):
            batch = images[start : start + (fixed or BATCH)]
            filled = batch if fixed is None else np.resize(batch, (fixed, *batch.shape[1:]))
            outputs.append(self._run(session, self._arrange(filled, sizes))[: len(batch)])
        return np.concatenate(outputs, dtype=np.float32)

    def _arrange(self, images: biofw.Array, sizes: list[int | None]) -> biofw.Array:
        """The samples scaled, and laid out for an input of the given sizes, of which None is free."""
        channels = self._channels(sizes)
        if channels and images.shape[3:] in ((), (channels,)) and images.ndim > 2:
            last = _channels_last(sizes)
            bands = images if images.ndim == 4 else np.repeat(images[..., None], channels, axis=3)
            batch = self._scaled(bands[..., ::-1] if self.bgr else bands, channels)
            batch = batch if last else np.moveaxis(batch, 3, 1)
            height, width = sizes[1:3] if last else sizes[2:]
            hint = f" Put resize({height}, {width}) before it." if height and width else ""
        else:
            batch, hint = self._scaled(images.reshape(len(images), -1) if len(sizes) == 2 else images, 1), ""
        if sizes and (batch.ndim != len(sizes) or any(map(_differs, sizes, batch.shape))):
            wanted = ", ".join(str(size or "any") for size in sizes)
            raise biofw.InputError(
                f"{self.model} takes shape ({wanted}), but the samples have shape {images.shape[1:]}.{hint}"
            )
        return batch

    def _channels(self, sizes: list[int | None]) -> int | None:
        """How many channels the model's pictures have, or None if it takes other arrays."""
        if len(sizes) != 4:
            return None
        return sizes[3 if _channels_last(sizes) else 1] or np.broadcast(self.mean, self.scale).size

    def _scaled(self, batch: biofw.Array, channels: int) -> biofw.Array:
        if {np.size(self.mean), np.size(self.scale)} - {1, channels}:
            raise biofw.InputError(
                f"mean and scale take one value for each channel, and there are {channels}."
            )
        return np.asarray((batch - np.array(self.mean)) / np.array(self.scale))

    def _run(self, session: Any, batch: biofw.Array) -> biofw.Array:
        port, names = session.get_inputs()[0], [output.name for output in session.get_outputs()]
        name = self.output or names[0]
        if name not in names:
            raise biofw.unknown("model output", name, names)
        if port.type == "tensor(uint8)":
            batch = batch.round()
            if batch.min() < 0 or batch.max() > 255:
                raise biofw.InputError(
                    f"{self.model} takes values from 0 to 255: set mean and scale to suit."
                )
        try:
            (embeddings,) = session.run([name], {port.name: np.ascontiguousarray(batch, _TYPES[port.type])})
        except Exception as error:  # ONNX Runtime's errors have no narrower base class
            raise biofw.InputError(f"{self.model} failed on input of shape {batch.shape}: {error}") from None
        if len(batch) > 1 and np.shape(embeddings)[:1] != batch.shape[:1]:
            raise biofw.InputError(
                f"The output {name!r} of {self.model} does not have a row for each sample."
            )
        return np.reshape(embeddings, (len(batch), -1))


def _sizes(session: Any) -> list[int | None]:
    return [size if isinstance(size, int) and size > 0 else None for size in session.get_inputs()[0].shape]


def _channels_last(sizes: list[int | None]) -> bool:
    return sizes[3] in (1, 3) and sizes[1] not in (1, 3)


def _differs(wanted: int | None, size: int) -> bool:
    return wanted not in (None, size)


@until_changed
def _session(path: Path, *weight_files: Path) -> Any:
    # A change to weights in any other file would go unseen, and cached embeddings would be stale.
    watched = tuple(bytes([len(name)]) + name for name in (os.fsencode(file.name) for file in weight_files))
    if not all(rest.startswith(watched) for rest in path.read_bytes().split(_LOCATION)[1:]):
        raise biofw.InputError(
            f"{path} keeps its weights in another file, which is missing or is not called {path.name}.data. "
            "Join the two with onnx.save(onnx.load(path), new_path)."
        )
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1  # the engine spreads the work
    options.log_severity_level = 4  # errors are raised, so they need not be printed too
    try:
        session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # ONNX Runtime's errors have no narrower base class
        raise biofw.InputError(f"{path} is not an ONNX model that can be run: {error}") from None
    ports = session.get_inputs()
    if len(ports) != 1 or ports[0].type not in _TYPES:
        found = ", ".join(f"{port.name} as {port.type}" for port in ports) or "none"
        raise biofw.InputError(f"{path} must have one input, of floats or uint8, but has {found}.")
    return session
