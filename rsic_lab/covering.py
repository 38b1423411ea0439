"""Hides parts of a picture, to see what the model says without them."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from rsic_core.imagery.picture import GREY, Box, Picture


def with_covers(picture: Picture, boxes: Iterable[Box]) -> Picture:
    """A copy with the boxes painted grey."""
    pixels, boxes = picture.pixels.copy(), tuple(boxes)
    scale = np.array([pixels.shape[1] / picture.width, pixels.shape[0] / picture.height] * 2)
    for box in boxes:
        x0, y0, x1, y1 = (np.array(box) * scale).round().clip(0).astype(int)
        pixels[y0:y1, x0:x1] = GREY
    return replace(picture, pixels=pixels, covers=picture.covers + boxes)
