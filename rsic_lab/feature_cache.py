"""A disk cache of frozen features and boxes, one file a picture, keyed by content."""

from dataclasses import astuple
from functools import cache
from pathlib import Path

import numpy as np

from rsic_core.imagery import read_picture
from rsic_core.models.detector import Detector
from rsic_core.models.features import FeatureExtractor
from rsic_core.models.objects import DetectedObject
from rsic_core.storage import atomic, cache_folder, key_of, read_json, write_json

# Raise this when the reader, the resizing or the detector's post-processing gives other results.
_VERSION = 1


class ObservationCache:
    def __init__(self, encoder: FeatureExtractor, detector: Detector | None) -> None:
        self._encoder, self._detector = encoder, detector
        self._features = cache_folder("features", key_of(encoder.identity, _VERSION))
        self._boxes = cache_folder("boxes", key_of(detector and detector.identity, _VERSION))

    def fill(self, path: Path, content: str) -> None:
        """Make the entries of the picture whose bytes have the hash `content`, unless they are there."""
        picture = cache(lambda: read_picture(path))
        if not (features := self._features / f"{content}.npy").exists():
            with atomic(features) as partial:
                np.save(partial, self._encoder(picture()))
        if not (boxes := self._boxes / f"{content}.json").exists():
            found = self._detector(picture()) if self._detector else ()
            write_json(boxes, [picture().size, [astuple(item) for item in found]])

    def features(self, content: str) -> np.ndarray:
        return np.load(self._features / f"{content}.npy")

    def objects(self, content: str) -> tuple[tuple[DetectedObject, ...], tuple[int, int]]:
        """The ranked objects, and the picture's size."""
        (width, height), rows = read_json(self._boxes / f"{content}.json")
        return tuple(DetectedObject(*row) for row in rows), (width, height)
