"""The encoders as they are run, both to fill the training cache and to explain a picture."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rsic_core.hashing import file_hash
from rsic_core.imagery import Picture
from rsic_core.models.config import ModelConfig
from rsic_core.models.runtime import ExportSpec, Graph, load_graph


@dataclass(frozen=True)
class FrozenEncoder:
    identity: tuple[object, ...]
    image_size: int
    graph: Graph

    def __call__(self, picture: Picture) -> np.ndarray:
        """(cells, size). One picture a call, since int8 ranges would be shared across a batch."""
        return self.graph(picture.resized(self.image_size, self.image_size)[None])[0][0].astype(np.float16)


@dataclass(frozen=True)
class FeatureExtractor:
    encoders: tuple[FrozenEncoder, ...]  # the finest first

    @property
    def identity(self) -> tuple[object, ...]:
        return tuple(encoder.identity for encoder in self.encoders)

    def __call__(self, picture: Picture) -> np.ndarray:
        return joined([encoder(picture) for encoder in self.encoders])


def joined(grids: Sequence[np.ndarray], cells: np.ndarray | None = None) -> np.ndarray:
    """(cells, feature_size): each cell of the first grid, followed by those of the others that its centre lies in."""
    side = math.isqrt(len(grids[0]))
    centres = (np.array(np.divmod(np.arange(side**2) if cells is None else cells, side)) + 0.5) / side
    squares = (grid.reshape(math.isqrt(len(grid)), -1, grid.shape[1]) for grid in grids)
    return np.concatenate([square[*(centres * len(square)).astype(int)] for square in squares], 1)


def load_extractor(config: ModelConfig, tuned: Path | None, device: str) -> FeatureExtractor:
    def load(name: str, size: int, weights: Path | None) -> FrozenEncoder:
        def build() -> ExportSpec:
            from rsic_core.models.encoder import load_encoder

            example = [np.zeros((1, size, size, 3), np.uint8)]
            return ExportSpec(load_encoder(name, size, config.pretrained, weights), example, [()])

        identity = (name, config.pretrained, size, weights and file_hash(weights), device == "onnx")
        return FrozenEncoder(identity, size, load_graph(identity, build, device, quantize=True))

    coarse = [load(config.coarse_encoder, config.coarse_image_size, None)] if config.coarse_encoder else []
    return FeatureExtractor((load(config.encoder, config.image_size, tuned), *coarse))
