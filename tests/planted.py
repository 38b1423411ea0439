"""A detector and maps whose right answers are known, for tests here and in the app's own process."""

from dataclasses import replace

import cv2
import numpy as np

from rsic_core.models.objects import DetectedObject, ranked

TANKS = [(0.1, 0.5, 0.35, 0.9), (0.5, 0.1, 0.7, 0.3), (0.75, 0.6, 0.9, 0.75)]


class Planted:
    """Stands in for a `Detector`."""

    name, hash, identity, labels = "planted", "0" * 64, ("planted",), ("plane", "storage tank")

    def __init__(self, find):
        self.find = find

    def __call__(self, picture):
        return self.find(picture)


def three_tanks(picture):
    return tuple(
        DetectedObject(
            "storage tank", 0.8, tuple(np.multiply(box, picture.size * 2).tolist()), box[2] - box[0], box[3] - box[1]
        )
        for box in TANKS
    )


def white_rectangles(picture):
    stats = cv2.connectedComponentsWithStats((picture.pixels.min(2) == 255).astype(np.uint8))[2][1:].tolist()
    return ranked(
        [
            DetectedObject("plane", 0.9, (x, y, x + w, y + h), w / picture.width, h / picture.height)
            for x, y, w, h, _ in stats
        ]
    )


def plant_tanks():
    from rsic_core.models.detector import Detector

    Detector.__call__ = lambda self, picture: three_tanks(picture)


def plant_maps():
    """One hot cell, or for an unknown word a flat map."""
    from rsic_core import captioner

    def word(*parts, traced=captioner.traced_word):
        real = traced(*parts)
        heatmap = np.full((16, 16), 1 / 256) * np.random.default_rng(0).uniform(0.95, 1.05, (16, 16))
        if real.known:
            heatmap *= 0.5
            heatmap[3, 12] += 0.5
        return replace(real, heatmap=heatmap, steps=[replace(step, heatmap=heatmap) for step in real.steps])

    captioner.traced_word = word
