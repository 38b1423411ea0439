"""Two tests of whether a map means something: does it point at the object, and does the word need those pixels?"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from rsic_core.captioner import Captioner
from rsic_core.explanation import Explanation
from rsic_core.imagery import read_picture
from rsic_core.models.cores import in_parallel
from rsic_core.models.objects import class_name
from rsic_core.text import OBJECT_OF_NOUN
from rsic_lab.covering import with_covers
from rsic_lab.datasets.boxes import BoxSet
from rsic_lab.evaluation.intervals import Interval, interval

SENTENCES = {
    "plane": "there is an airplane",
    "storage tank": "there is a storage tank",
    "baseball diamond": "there is a baseball diamond",
    "tennis court": "there is a tennis court",
}
COVERED_SHARE = 0.2
_CROP_RATIO = 3
_KEPT = ("wording", "max_steps", "epsilon")  # of a result's options, when its words are read again


@dataclass(frozen=True)
class Pointing:
    crops: int
    hit: float
    chance: float
    centre: float  # what pointing at each crop's middle scores
    interval: Interval
    by_class: dict[str, float]


@dataclass(frozen=True)
class Deletion:
    words: int
    attended: float
    random: float
    difference_interval: Interval
    covered: float


def object_words(result: Explanation) -> list[int]:
    return [index for index, word in enumerate(result.words) if word.text in OBJECT_OF_NOUN]


class _Crop(NamedTuple):
    pixels: np.ndarray
    label: str
    alike: np.ndarray  # (boxes, 2, 2), the corners of that class's boxes as fractions of the crop


def _crops(boxes: BoxSet) -> Iterator[_Crop]:
    random = np.random.default_rng(0)
    for sample in tqdm(boxes.val, "pointing", disable=None):
        pixels = read_picture(sample.path).pixels
        size = np.array(pixels.shape[1::-1])
        corners = sample.boxes.reshape(-1, 2, 2) * size
        for number, (low, high) in zip(sample.classes, corners, strict=True):
            if (label := class_name(boxes.names[number])) in SENTENCES:
                side = int(min(_CROP_RATIO * (high - low).max(), size.min()))
                x, y = np.clip(high - side + random.random(2) * (side - high + low), 0, size - side).astype(int)
                alike = (corners[sample.classes == number] - (x, y)) / side
                yield _Crop(pixels[y : y + side, x : x + side], label, alike)


def pointing(captioner: Captioner, boxes: BoxSet) -> Pointing | None:
    """Crop around each labelled object at a random offset, name it, and see where the noun's map peaks."""

    def point(crop: _Crop) -> tuple[str, list[float]]:
        result = captioner.explain(crop.pixels, SENTENCES[crop.label])
        heatmap = result.words[object_words(result)[0]].heatmap
        centres = (np.indices(heatmap.shape)[::-1].reshape(2, -1).T + 0.5) / len(heatmap)
        points = np.vstack([centres, [0.5, 0.5]])[:, None]
        inside = np.any(((points >= crop.alike[:, 0]) & (points <= crop.alike[:, 1])).all(-1), axis=-1)
        return crop.label, [inside[heatmap.argmax()] and heatmap.max() > 0, inside[:-1].mean(), inside[-1]]

    if not (pointed := list(in_parallel(point, _crops(boxes)))):
        return None
    labels, rows = zip(*pointed, strict=True)
    table = np.array(rows, float)
    by_class = {label: float(table[np.array(labels) == label, 0].mean()) for label in sorted(set(labels))}
    hit, chance, centre = table.mean(0).tolist()
    return Pointing(len(rows), hit, chance, centre, interval(table[:, 0]), by_class)


def deletion_falls(captioner: Captioner, result: Explanation, index: int, random: np.random.Generator) -> list[float]:
    """How far a word's probability falls with its most attended cells covered, and with that shape moved at random."""
    word, grid = result.words[index], captioner.config.grid
    attended = np.zeros((grid, grid), bool)
    attended.flat[np.argsort(-word.heatmap, axis=None)[: round(COVERED_SHARE * grid * grid)]] = True
    cell, falls = np.tile(result.picture.size, 2) / grid, []
    for mask in (attended, np.roll(attended, random.integers(grid, size=2).tolist(), (0, 1))):
        covered = with_covers(result.picture, (tuple(cell * (x, y, x + 1, y + 1)) for y, x in np.argwhere(mask)))
        sentence = " ".join(earlier.text for earlier in result.words[: index + 1])
        again = captioner.explain(covered, sentence, **{name: getattr(result.options, name) for name in _KEPT})
        falls.append(word.probability - again.words[index].probability)
    return falls


def deletion_summary(falls: Sequence[list[float]]) -> Deletion | None:
    if not falls:
        return None
    attended, random = np.mean(falls, 0).tolist()
    gap = interval([first - second for first, second in falls])
    return Deletion(len(falls), attended, random, gap, COVERED_SHARE)
