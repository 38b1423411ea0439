"""The versions of a picture that training shows: itself, and copies turned, zoomed and tinted as its captions allow."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from PIL import Image

from rsic_core.hashing import key_of
from rsic_core.imagery import Picture, read_picture
from rsic_lab.counts import named_objects
from rsic_lab.training.crops import as_another_sensor

_DIRECTIONS = re.compile(r"\b(left|right|top|bottom|upper|lower|north|south|east|west|horizont|vertic)", re.IGNORECASE)
_LEAST_SIDE = 0.6  # of the picture's, in a zoomed copy


@dataclass(frozen=True, eq=False)
class View:
    key: str  # of its entry in the feature cache
    name: str
    read: Callable[[], Picture]


def altered(view: View, captions: Sequence[str], number: int) -> View:
    """It is not turned if a caption gives a direction, nor zoomed if one names objects that could be cut off."""
    text = " ".join(captions)
    turn, zoom = not _DIRECTIONS.search(text), not named_objects(text)
    key = key_of(view.key, number, turn, zoom)
    return View(key, view.name, partial(_alter, view, int(key, 16), turn, zoom))


def _alter(view: View, seed: int, turn: bool, zoom: bool) -> Picture:
    image, random = Image.fromarray(view.read().pixels), np.random.default_rng(seed)
    if zoom:
        sides = np.multiply(image.size, random.uniform(_LEAST_SIDE, 1))
        corner = random.uniform(0, image.size - sides)
        image = image.resize(image.size, Image.Resampling.BICUBIC, (*corner, *corner + sides))
    if turn and (way := int(random.integers(8))) < len(Image.Transpose):
        image = image.transpose(Image.Transpose(way))
    return read_picture(as_another_sensor(image, random))
