from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import biofw
from biofw_plugins.extractors.onnx_model import BatchSize, Onnx
from biofw_plugins.model_files import SFACE


@dataclass(frozen=True)
class Sface:
    """Face embeddings from OpenCV's SFace network.

    It takes the 112x112 crop of `detect_face` or `align(preset="arcface")`, as RGB from 0 to 255, and gives
    128 values to compare by `normalized_correlation`. The weights are under the Apache License 2.0.

    Zhong et al., "SFace: sigmoid-constrained hypersphere loss for robust face recognition", 2021.

    model: any release's .onnx file, or the folder of the published one, whose SHA-256 is checked. By default
        that is in $BIOFW_MODELS, or else downloaded once.
    mirror, device, batch_size: as in `onnx`.
    """

    model: Path | None = None
    mirror: bool = False
    device: str = "cpu"
    batch_size: BatchSize | None = None

    rgb: ClassVar[bool] = True
    needs_white: ClassVar[bool] = True
    cache: ClassVar[bool] = True

    def cache_key(self) -> object:
        return SFACE.find(self.model), self._network().cache_key()

    def extract_batch(self, images: biofw.Array) -> biofw.Array:
        return self._network().extract_batch(images)

    def _network(self) -> Onnx:
        return Onnx(
            SFACE.find(self.model), mirror=self.mirror, device=self.device, batch_size=self.batch_size
        )
