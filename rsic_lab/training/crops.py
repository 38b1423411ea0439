"""Cuts labelled pictures into small crops around their objects, at many scales and turns."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageEnhance
from tqdm import tqdm

from rsic_core.imagery import read_picture
from rsic_core.imagery.picture import GREY
from rsic_lab.datasets.boxes import BoxSample
from rsic_lab.training.car_parks import park_cars

CROP = 256
_ZOOMS = (0.3, 2.2)
_OBJECT_SIDES = (10, 250)  # pixels in the crop
_CAR_PARKS = 0.3  # of the crops with no box


def write_crops(
    samples: Sequence[BoxSample],
    count: int,
    anywhere: float,
    folder: Path,
    random: np.random.Generator,
    cars: tuple[int, Sequence[Image.Image]] | None = None,
) -> dict[str, Sequence[float]]:
    """Write `count` crops in YOLO's layout, a share `anywhere` of them at random and the rest around an object.

    `cars` is their class and their cut-outs. Returns each crop's `BoxSample.trust` by its path.
    """
    objects = [(sample, index) for sample in samples for index in range(len(sample.classes))]
    around = round(count * (1 - anywhere)) if objects else 0
    wanted: dict[BoxSample, list[int | None]] = defaultdict(list)
    if around:  # nearly as many crops for a rare class as for a common one
        classes = np.concatenate([sample.classes for sample in samples])
        weights = np.bincount(classes)[classes] ** -0.8
        for choice in random.choice(len(objects), around, p=weights / weights.sum()):
            wanted[objects[choice][0]].append(objects[choice][1])
    for choice in random.integers(len(samples), size=count - around):
        wanted[samples[choice]].append(None)
    for name in ("images", "labels"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    trust = {}
    for number, (sample, targets) in enumerate(tqdm(wanted.items(), "crops", disable=None)):
        image = Image.fromarray(read_picture(sample.path).pixels)
        for serial, target in enumerate(targets):
            (crop, boxes), classes = _crop(image, sample, target, random), sample.classes
            if cars and not len(_labels(classes, boxes)) and random.random() < _CAR_PARKS:
                boxes = park_cars(crop, cars[1], random)
                classes = np.full(len(boxes), cars[0])
            path = folder / "images" / f"{number}_{serial}.jpg"
            _other_sensor(crop, random).save(path, quality=int(random.integers(60, 96)))
            np.savetxt(folder / "labels" / f"{path.stem}.txt", _labels(classes, boxes), "%.5g")
            trust[str(path)] = sample.trust
    return trust


def _crop(
    image: Image.Image, sample: BoxSample, target: int | None, random: np.random.Generator
) -> tuple[Image.Image, np.ndarray]:
    size = np.array(image.size)
    boxes = sample.boxes * np.tile(size, 2)
    if target is None:
        side = min(size.min() * random.uniform(1, 1.3), CROP / random.uniform(0.5, 1.6))
        corner = random.uniform(0, np.maximum(0, size - side))
    else:
        low, high = boxes[target, :2], boxes[target, 2:]
        longest = max(1, (high - low).max())
        zooms = np.clip(_ZOOMS, *np.divide(_OBJECT_SIDES, longest))
        side = CROP / np.exp(random.uniform(*np.log(zooms)))
        corner = random.uniform(high - side, low).clip(0, np.maximum(0, size - side))
    side, (x, y) = round(side), corner.astype(int)
    canvas = Image.new("RGB", (side, side), (GREY,) * 3)
    canvas.paste(image, (-x, -y))
    crop = canvas.resize((CROP, CROP), Image.Resampling.BICUBIC)
    boxes = (boxes - [x, y, x, y]) / side
    if random.random() < 0.5:  # with the trainer's two flips, this gives all eight turns
        crop, boxes = crop.transpose(Image.Transpose.TRANSPOSE), boxes[:, [1, 0, 3, 2]]
    return crop, boxes


def _other_sensor(crop: Image.Image, random: np.random.Generator) -> Image.Image:
    """Softer or sharper, with other contrast. The trainer varies hue, saturation and brightness."""
    crop = ImageEnhance.Sharpness(crop).enhance(random.uniform(-0.3, 2.2))
    return ImageEnhance.Contrast(crop).enhance(random.uniform(0.7, 1.4))


def _labels(classes: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """YOLO's rows for the boxes of which enough lies in the crop."""
    inside = boxes.clip(0, 1)
    sides = inside[:, 2:] - inside[:, :2]
    visible = sides.prod(1) > 0.4 * (boxes[:, 2:] - boxes[:, :2]).prod(1)
    return np.column_stack([classes, inside[:, :2] + sides / 2, sides])[visible]
