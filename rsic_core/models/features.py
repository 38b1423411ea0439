"""The encoder as it is run, both to fill the training cache and to explain a picture."""

from pathlib import Path

import numpy as np

from rsic_core.imagery import Picture
from rsic_core.models.config import ModelConfig
from rsic_core.models.runtime import Blueprint, load_graph
from rsic_core.storage import file_hash


class FeatureExtractor:
    def __init__(self, config: ModelConfig, tuned: Path | None, device: str) -> None:
        def build() -> Blueprint:
            from rsic_core.models.encoder import Encoder

            return Blueprint(Encoder(config, tuned), [np.zeros((1, self._size, self._size, 3), np.uint8)], [()])

        self._size = config.image_size
        self.identity = (
            config.encoder,
            config.pretrained,
            config.image_size,
            tuned and file_hash(tuned),
            device == "onnx",
        )
        self._graph = load_graph(self.identity, build, device, quantize=True)

    def __call__(self, picture: Picture) -> np.ndarray:
        """(cells, feature_size). One picture a call, since int8 ranges would be shared across a batch."""
        return self._graph(picture.resized(self._size, self._size)[None])[0][0].astype(np.float16)
