"""Crops of a box set in which objects can be counted, since none is cut in two."""

from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from rsic_core.imagery import Picture, Raster, read_picture
from rsic_core.imagery.picture import Window
from rsic_core.models.objects import class_name
from rsic_lab.datasets.boxes import BoxSample

SIDE = 256
_SIDES_AN_OBJECT = (1.5, 9)  # a crop's side, in sides of the object that it is drawn around
_TRIES = 12  # for each crop


@dataclass(frozen=True, eq=False)
class ObjectCrop:
    path: Path
    window: Window
    label: str  # of the object that it was drawn around
    counts: Counter[str]

    def read(self) -> Picture:
        with Raster.open(self.path) as raster:
            return read_picture(raster.read(self.window).resized(SIDE, SIDE))


def object_crops(
    samples: list[BoxSample], names: list[str], labels: Collection[str], each: int, most: int
) -> list[ObjectCrop]:
    """Up to `each` seeded crops for each of `labels`, with at most `most` of that class in them."""
    random, classes = np.random.default_rng(0), np.array([class_name(name) for name in names])
    objects, sizes = defaultdict(list), {}
    for sample in samples:
        with Raster.open(sample.path) as raster:
            sizes[sample] = np.array([raster.width, raster.height])
        for label, box in zip(classes[sample.classes].tolist(), sample.boxes, strict=True):
            objects[label].append((sample, box))

    def attempt(label: str) -> ObjectCrop | None:
        sample, box = objects[label][random.integers(len(objects[label]))]
        size = sizes[sample]
        low, high = box.reshape(2, 2) * size
        side = int(np.clip((high - low).max() * np.exp(random.uniform(*np.log(_SIDES_AN_OBJECT))), 8, size.min()))
        corner = np.clip(high - side + random.random(2) * (side - high + low), 0, size - side).astype(int)
        corners = sample.boxes.reshape(-1, 2, 2) * size
        visible = np.diff(corners.clip(corner, corner + side), axis=1).prod((1, 2))
        visible /= np.diff(corners, axis=1).prod((1, 2)).clip(1e-9)
        counts = Counter(classes[sample.classes[visible > 0.5]].tolist())
        if ((visible > 0.1) & (visible < 0.85)).any() or not 1 <= counts[label] <= most:
            return None
        x, y = corner.tolist()
        return ObjectCrop(sample.path, (x, y, x + side, y + side), label, counts)

    crops: list[ObjectCrop] = []
    for label in sorted(set(labels) & set(objects)):
        wanted = min(each, 4 * len(objects[label]))
        crops += islice(filter(None, (attempt(label) for _ in range(wanted * _TRIES))), wanted)
    return crops
