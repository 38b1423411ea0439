"""A disk cache of frozen features and boxes, one file a picture, keyed by content."""

import io
from collections.abc import Callable
from contextlib import suppress
from dataclasses import astuple, dataclass
from functools import cache
from pathlib import Path

import numpy as np

from rsic_core.errors import InputError
from rsic_core.files import read_json, write_file, write_json
from rsic_core.hashing import key_of
from rsic_core.imagery import Picture
from rsic_core.models.detector import Detector
from rsic_core.models.features import FeatureExtractor
from rsic_core.models.objects import DetectedObject
from rsic_core.paths import cache_folder

# Raise this when the reader, the resizing or the detector's post-processing gives other results.
_VERSION = 2


@dataclass(frozen=True)
class FeatureCache:
    extractor: FeatureExtractor
    detector: Detector | None
    grid_folder: Path
    box_folder: Path

    @classmethod
    def open(cls, extractor: FeatureExtractor, detector: Detector | None) -> FeatureCache:
        grids = cache_folder("features", key_of(extractor.identity, _VERSION))
        return cls(extractor, detector, grids, cache_folder("boxes", key_of(detector and detector.identity, _VERSION)))

    def fill(self, key: str, read: Callable[[], Picture]) -> None:
        """Make the entries of the picture that `key` stands for, unless they are there and whole."""
        picture = cache(read)
        try:
            np.load(self.grid_folder / f"{key}.npy", mmap_mode="r")
        except OSError, ValueError, EOFError:
            np.save(buffer := io.BytesIO(), self.extractor(picture()))
            write_file(self.grid_folder / f"{key}.npy", buffer.getvalue())
        with suppress(InputError):
            self.objects(key)
            return
        found = self.detector(picture()) if self.detector else ()
        write_json(self.box_folder / f"{key}.json", [picture().size, [astuple(item) for item in found]])

    def features(self, key: str, cells: np.ndarray | None = None) -> np.ndarray:
        grid = np.load(self.grid_folder / f"{key}.npy")
        return grid if cells is None else grid[cells]

    def objects(self, key: str) -> tuple[tuple[DetectedObject, ...], tuple[int, int]]:
        """The ranked objects, and the picture's size."""
        (width, height), rows = read_json(self.box_folder / f"{key}.json")
        return tuple(DetectedObject(*row) for row in rows), (width, height)
