"""The encoder as it is run, both to fill the training cache and to explain a picture."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rsic_core.hashing import file_hash
from rsic_core.imagery import Picture
from rsic_core.models.config import ModelConfig
from rsic_core.models.runtime import ExportSpec, Graph, GraphSource, load_graph


@dataclass(frozen=True)
class FeatureExtractor:
    identity: tuple[object, ...]
    image_size: int
    graph: Graph

    def __call__(self, picture: Picture) -> np.ndarray:
        """(cells, feature_size). One picture a call, since int8 ranges would be shared across a batch."""
        return self.graph(picture.resized(self.image_size, self.image_size)[None])[0][0].astype(np.float16)


def load_extractor(config: ModelConfig, tuned: Path | None, device: str) -> FeatureExtractor:
    source = encoder_source(config, tuned)
    return FeatureExtractor((*source.identity, device == "onnx"), config.image_size, load_graph(source, device))


def encoder_source(config: ModelConfig, tuned: Path | None) -> GraphSource:
    def build() -> ExportSpec:
        from rsic_core.models.encoder import load_encoder

        return ExportSpec(load_encoder(config, tuned), [np.zeros((1, size, size, 3), np.uint8)], [()])

    size, depths = config.image_size, (config.encoder_depth, config.early_depth)
    identity = (config.encoder, config.pretrained, size, depths, tuned and file_hash(tuned))
    return GraphSource(identity, build, quantize=True)
