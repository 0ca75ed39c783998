import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, ClassVar

import msgspec
import numpy as np
import onnxruntime

import biofw
from biofw_plugins.extractors.onnx_sessions import CPU, INPUT_TYPES, Providers, load_session, weight_files

BatchSize = Annotated[int, msgspec.Meta(ge=1)]

CPU_BATCH, DEVICE_BATCH = 4, 32
"""Samples in one call of a model that takes any number. On a CPU, a small batch stays in its cache."""

_DEVICES = {"cpu": CPU, "cuda": "CUDAExecutionProvider", "mps": "CoreMLExecutionProvider"}


@dataclass(frozen=True)
class Onnx:
    """Embeddings from your own ONNX model.

    As in `detect_face | onnx("face.onnx", mean=127.5, scale=127.5) | normalized_correlation`. The model has
    one input: images as NCHW or NHWC, with one channel (grey) or three (RGB colour), or arrays of the
    samples' own shape. Its batch size may be fixed or free. It is fed (sample - mean) / scale. Each sample's
    output is flattened.

    model: an .onnx file. Its weights may lie in other files, under any name.
    mean: one number, or one for each channel, in the image's own scale (0 to 255 for 8 bits).
    scale: the divisor, likewise.
    output: the name of the output to use; the first by default.
    bgr: give the channels as blue, green, red, which is then the order of mean and scale too.
    mirror: average each embedding with that of the mirrored image.
    device: "cpu", "cuda", "cuda:1" or "mps" (Core ML). `--device` sets it.
    providers: ONNX Runtime's execution providers by preference, if not the device's own.
    batch_size: samples in one call, if the model takes any number. `--batch-size` sets it.
    """

    model: Path
    mean: float | tuple[float, ...] = 0.0
    scale: float | tuple[float, ...] = 1.0
    output: str | None = None
    bgr: bool = False
    mirror: bool = False
    device: str = "cpu"
    providers: tuple[str, ...] = ()
    batch_size: BatchSize | None = None

    cache: ClassVar[bool] = True

    def __post_init__(self) -> None:
        if not np.all(self.scale):
            raise biofw.InputError("scale is a divisor, and cannot be 0.")
        self._providers()

    @property
    def on_device(self) -> bool:
        """Whether it runs elsewhere than on the CPU."""
        return self._providers()[0][0] != CPU

    @property
    def rgb(self) -> bool:
        """Whether the model takes pictures of three channels."""
        return self._channels(_sizes(load_session(self.model, self._providers()))) == 3

    def cache_key(self) -> tuple[list[Path], str]:
        """Return the other files that hold the model's weights, and the runtime's version."""
        return weight_files(self.model), onnxruntime.__version__

    def extract_batch(self, images: biofw.Array) -> biofw.Array:
        session = load_session(self.model, self._providers())
        sizes = _sizes(session)
        fixed = sizes[0] if sizes else None
        size = fixed or self.batch_size or (DEVICE_BATCH if self.on_device else CPU_BATCH)
        if self.mirror and images.ndim < 3:
            raise biofw.InputError(f"mirror takes images, but the samples have shape {images.shape[1:]}.")
        outputs = []
        for start in range(0, len(images), size):
            batch = images[start : start + size]
            filled = batch if fixed is None else np.resize(batch, (fixed, *batch.shape[1:]))
            views = [filled, np.flip(filled, self._width_axis(filled, sizes))] if self.mirror else [filled]
            found = [self._run(session, self._arrange(view, sizes))[: len(batch)] for view in views]
            outputs.append(np.mean(found, axis=0, dtype=np.float32))
        return np.concatenate(outputs)

    def _providers(self) -> Providers:
        found = re.fullmatch(r"(\w+)(?::(\d+))?", self.device)
        if not found or found[1] not in _DEVICES:
            raise biofw.InputError(f'device must be "cpu", "cuda", "cuda:1" or "mps", not {self.device!r}.')
        number = int(found[2]) if found[2] else None
        return tuple(
            (name, None if name == CPU else number) for name in self.providers or [_DEVICES[found[1]]]
        )

    def _width_axis(self, images: biofw.Array, sizes: list[int | None]) -> int:
        return 2 if images.shape[3:] == (self._channels(sizes),) else -1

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
            if (
                height == width == 112
            ):  # ArcFace's crop, in whose place a shrunken photograph is of little use
                hint = " Put detect_face before it or, if the pictures are its crops, resize(112, 112)."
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
            (embeddings,) = session.run(
                [name], {port.name: np.ascontiguousarray(batch, INPUT_TYPES[port.type])}
            )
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
