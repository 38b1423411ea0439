"""Cuts labelled pictures into small crops around their objects, at many scales and turns."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image, ImageEnhance

from rsic_core.imagery import read_picture
from rsic_core.imagery.picture import GREY
from rsic_lab.datasets.boxes import BoxSample
from rsic_lab.training.car_parks import park_cars
from rsic_lab.training.quays import add_quay

CROP = 256
_ZOOMS = (0.3, 3)
_OBJECT_SIDES = (10, 290)  # pixels in the crop
_LEAST_VISIBLE = 0.4  # of a box, for it to stay a label
_CAR_PARKS = 0.2  # of the crops with no box
_QUAYS = 0.6  # of the crops around a ship


@dataclass(frozen=True, eq=False)
class Crop:
    image: Image.Image
    classes: np.ndarray  # (boxes,)
    boxes: np.ndarray  # (boxes, 4) as fractions of the crop, which they may overhang
    trust: Sequence[float]  # see `BoxSample`

    @property
    def visible(self) -> np.ndarray:
        """The share of each box that lies in the crop."""
        inside = self.boxes.clip(0, 1)
        return (inside[:, 2:] - inside[:, :2]).prod(1) / (self.boxes[:, 2:] - self.boxes[:, :2]).prod(1).clip(1e-9)

    def yolo_rows(self) -> np.ndarray:
        inside = self.boxes.clip(0, 1)
        sides = inside[:, 2:] - inside[:, :2]
        return np.column_stack([self.classes, inside[:, :2] + sides / 2, sides])[self.visible > _LEAST_VISIBLE]


def draw_crops(
    sets: Sequence[Sequence[BoxSample]], count: int, anywhere: float, random: np.random.Generator
) -> Iterator[Crop]:
    """A share `anywhere` of the crops lies at random, and the rest around an object."""
    samples = [sample for samples in sets for sample in samples]
    objects = [
        (sample, index, (number, label))
        for number, samples in enumerate(sets)
        for sample in samples
        for index, label in enumerate(sample.classes)
    ]
    around = round(count * (1 - anywhere)) if objects else 0
    wanted: dict[BoxSample, list[int | None]] = defaultdict(list)
    if around:  # nearly as many crops for a rare class as for a common one, in each set
        sizes = Counter(kind for *_, kind in objects)
        weights = np.array([sizes[kind] for *_, kind in objects]) ** -0.8
        for choice in random.choice(len(objects), around, p=weights / weights.sum()):
            wanted[objects[choice][0]].append(objects[choice][1])
    for choice in random.integers(len(samples), size=count - around):
        wanted[samples[choice]].append(None)
    for sample, targets in wanted.items():
        image = Image.fromarray(read_picture(sample.path).pixels)
        for target in targets:
            yield cut(image, sample, *_place(image, sample, target, random), random)


def cut(image: Image.Image, sample: BoxSample, corner: np.ndarray, side: float, random: np.random.Generator) -> Crop:
    """A square of the picture, in any of its eight turns."""
    side, (x, y) = max(1, round(side)), corner.astype(int)
    canvas = Image.new("RGB", (side, side), (GREY,) * 3)
    canvas.paste(image, (-x, -y))
    crop = canvas.resize((CROP, CROP), Image.Resampling.BICUBIC)
    boxes = (sample.boxes * np.tile(image.size, 2) - [x, y, x, y]) / side
    if random.random() < 0.5:
        crop, boxes = crop.transpose(Image.Transpose.TRANSPOSE), boxes[:, [1, 0, 3, 2]]
    for _ in range(random.integers(4)):
        x0, y0, x1, y1 = boxes.T
        crop, boxes = crop.transpose(Image.Transpose.ROTATE_90), np.column_stack([y0, 1 - x1, y1, 1 - x0])
    return Crop(crop, sample.classes, boxes, sample.trust)


def _place(
    image: Image.Image, sample: BoxSample, target: int | None, random: np.random.Generator
) -> tuple[np.ndarray, float]:
    size = np.array(image.size)
    if target is None:
        side = min(size.min() * random.uniform(1, 1.15), CROP / random.uniform(0.5, 1.6))
        return random.uniform(0, np.maximum(0, size - side)), side
    low, high = sample.boxes[target].reshape(2, 2) * size
    zooms = np.clip(_ZOOMS, *np.divide(_OBJECT_SIDES, max(1, (high - low).max())))
    side = CROP / np.exp(random.uniform(*np.log(zooms)))
    return (high - side + random.random(2) * (low - high + side)).clip(0, np.maximum(0, size - side)), side


def with_car_parks(
    crops: Iterator[Crop], car: int, cut_outs: Sequence[Image.Image], random: np.random.Generator
) -> Iterator[Crop]:
    for crop in crops:
        if not len(crop.yolo_rows()) and random.random() < _CAR_PARKS:
            boxes = park_cars(crop.image, cut_outs, random)
            crop = replace(crop, classes=np.full(len(boxes), car), boxes=boxes)
        yield crop


def with_quays(crops: Iterator[Crop], ship: int, ashore: set[int], random: np.random.Generator) -> Iterator[Crop]:
    """The land comes from recent crops with an object of a class in `ashore`, whose labels come along."""
    lands: deque[Crop] = deque(maxlen=300)
    for crop in crops:
        shown = crop.visible > _LEAST_VISIBLE
        ships = np.flatnonzero(shown & (crop.classes == ship))
        if ashore.intersection(crop.classes[shown]):
            lands.append(crop)
        elif len(ships) and lands and random.random() < _QUAYS:
            land = lands[int(random.integers(len(lands)))]
            if (quay := add_quay(crop.image, crop.boxes[random.choice(ships)], land.image, random)) is not None:
                afloat, landed = ~_centred_on(quay, crop.boxes), _centred_on(quay, land.boxes)
                classes = np.concatenate([crop.classes[afloat], land.classes[landed]])
                crop = replace(crop, classes=classes, boxes=np.vstack([crop.boxes[afloat], land.boxes[landed]]))
        yield crop


def _centred_on(mask: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    x, y = ((boxes[:, :2] + boxes[:, 2:]) / 2 * CROP).astype(int).clip(0, CROP - 1).T
    return mask[y, x]


def as_another_sensor(image: Image.Image, random: np.random.Generator) -> Image.Image:
    """Softer or sharper, with other contrast and colour."""
    image = ImageEnhance.Sharpness(image).enhance(random.uniform(-0.3, 2.2))
    image = ImageEnhance.Color(image).enhance(random.uniform(0.7, 1.4))
    return ImageEnhance.Contrast(image).enhance(random.uniform(0.7, 1.4))
