"""Builds an extractor around a PyTorch module. PyTorch is imported only when the module is first called."""

import copy
import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, make_dataclass
from functools import cached_property
from itertools import chain
from typing import Annotated, Any

import msgspec

from biofw.arrays import Array, from_tensor
from biofw.components.functions import parameter_fields
from biofw.components.parameters import values_of
from biofw.components.seeding import generators_restored, seed_generators
from biofw.errors import InputError, PluginError

DEFAULT_BATCH = 32
_OWN_PARAMETERS = ("device", "batch_size")


@dataclass(frozen=True)
class Feeding:
    """How pictures from 0 to 255 become a network's input."""

    mean: float | Sequence[float] = 0.0
    scale: float | Sequence[float] = 1.0
    bgr: bool = False
    mirror: bool = False


def network_class(source: Any, feeding: Feeding, traits: Mapping[str, Any]) -> type:
    """Return an extractor's class for a module, or for a function that makes one of its parameters."""
    is_made = not _is_module(source)
    fields = parameter_fields(source) if is_made else []
    for clash in {name for name, *_ in fields}.intersection(_OWN_PARAMETERS):
        raise PluginError(f"A network gets the parameter {clash} from biofw: leave it out of its function.")
    fields.append(("device", str, field(default="cpu" if is_made else _device_of(source))))
    fields.append(("batch_size", Annotated[int, msgspec.Meta(ge=1)] | None, field(default=None)))

    def load(self: Any) -> Any:
        given = {key: value for key, value in values_of(self).items() if key not in _OWN_PARAMETERS}
        with generators_restored():
            seed_generators("network")  # weights that no file sets must be the same in every process
            return _on_device(source(**given) if is_made else source, self.device)

    def extract_batch(self: Any, images: Array) -> Array:
        size = self.batch_size or DEFAULT_BATCH
        return _embed(self._module, images, self.device, size, feeding, bool(traits["rgb"]))

    def reduce(self: Any) -> tuple[object, ...]:
        # A module goes as it lies on this step's device, so that workers on the CPU stay off its owner's GPU.
        return _restore, (source if is_made else self._module, feeding, traits, values_of(self))

    namespace = {**traits, "_module": cached_property(load), "extract_batch": extract_batch}
    namespace |= {"__doc__": inspect.getdoc(source) if is_made else None, "__reduce__": reduce}
    name = source.__name__ if is_made else "network"
    return make_dataclass(name, fields, namespace=namespace, frozen=True, kw_only=True)


def _restore(source: Any, feeding: Feeding, traits: Mapping[str, Any], values: dict[str, Any]) -> object:
    return network_class(source, feeding, traits)(**values)


def _is_module(value: object) -> bool:
    return all(isinstance(getattr(value, name, None), Callable) for name in ("modules", "parameters", "eval"))  # type: ignore[arg-type]


def _device_of(module: Any) -> str:
    return next((str(tensor.device) for tensor in chain(module.parameters(), module.buffers())), "cpu")


def _on_device(module: Any, device: str) -> Any:
    """A module that lies elsewhere is copied, since its owner may go on training it there."""
    import torch

    if not _is_module(module):
        raise TypeError(f"it must return a torch.nn.Module, not {type(module).__name__}")
    try:
        target = torch.zeros(1, device=device).device
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = str(error).strip().partition("\n")[0].partition(". ")[0]
        raise InputError(f"PyTorch cannot use the device {device!r}: {cause}.") from None
    return module if _device_of(module) == str(target) else copy.deepcopy(module).to(target)


def _embed(module: Any, images: Array, device: str, size: int, feeding: Feeding, rgb: bool) -> Array:
    import torch

    floats = (tensor.dtype for tensor in module.parameters() if tensor.is_floating_point())
    dtype, outputs = next(floats, torch.float32), []
    modes = [(part, part.training) for part in module.modules() if hasattr(part, "training")]
    module.eval()
    try:
        with torch.no_grad():
            for batch in torch.from_numpy(images.astype("f4", copy=False)).split(size):
                batch = _as_input(batch.to(device), feeding, rgb).to(dtype)
                output = _embeddings(module(batch))
                outputs.append(
                    (output + _embeddings(module(batch.flip(-1)))) / 2 if feeding.mirror else output
                )
    except torch.cuda.OutOfMemoryError:
        raise InputError(f"The memory of {device} ran out. Try a smaller --batch-size than {size}.") from None
    finally:
        for part, training in modes:
            part.training = training
    embeddings: Array = from_tensor(torch.cat(outputs))
    return embeddings


def _as_input(batch: Any, feeding: Feeding, rgb: bool) -> Any:
    """Pictures as (samples, channels, height, width), and any other arrays as they are."""
    if batch.ndim == 3:
        batch = batch[:, None]
    elif rgb and batch.shape[3:] == (3,):
        batch = (batch.flip(3) if feeding.bgr else batch).permute(0, 3, 1, 2).contiguous()
    by_channel = (-1, *[1] * (batch.ndim - 2))
    mean, scale = (batch.new_tensor(value).reshape(by_channel) for value in (feeding.mean, feeding.scale))
    if {len(mean), len(scale)} - {1, batch.shape[1]}:
        raise InputError(f"mean and scale take one value for each channel, and there are {batch.shape[1]}.")
    return (batch - mean) / scale


def _embeddings(output: Any) -> Any:
    """Of several outputs, such as embeddings and their norms, the first."""
    first = output[0] if isinstance(output, tuple | list) else output
    if not hasattr(first, "float"):
        raise TypeError(
            f"its module must return a tensor, or a tuple with one first, not {type(first).__name__}"
        )
    return first.float().reshape(len(first), -1)
