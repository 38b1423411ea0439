"""Cuts a box data set into small crops around its objects, at many scales and turns."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image
from tqdm import tqdm

from rsic_core.datasets import CaptionSet
from rsic_core.datasets.boxes import BoxSample
from rsic_core.imagery import read_picture
from rsic_core.imagery.picture import GREY
from rsic_core.text import named_objects, tokenize

CROP = 256
_ZOOMS = (0.35, 2.2)
_OBJECT_SIDES = (12, 240)  # pixels in the crop
_EMPTY_SCENES = {
    "farmland",
    "cropland",
    "forest",
    "desert",
    "meadow",
    "plants",
    "mountain",
    "beach",
    "river",
    "industrial",
}
_BUSY_SCENES = {"airport", "parking", "residential", "houses", "house", "court", "courts"}


def background_pictures(sets: Sequence[CaptionSet]) -> list[BoxSample]:
    """Training pictures whose captions describe land without any of the detector's objects."""
    found = []
    for sample in (sample for captions in sets for sample in captions.split("train")):
        text = " ".join(sample.captions)
        words = set(tokenize(text))
        if words & _EMPTY_SCENES and not words & _BUSY_SCENES and not named_objects(text):
            found.append(BoxSample(sample.path, np.zeros(0, int), np.zeros((0, 4))))
    return found


def write_crops(samples: list[BoxSample], backgrounds: list[BoxSample], count: int, folder: Path, seed: int) -> None:
    """Write `count` crops in YOLO's layout: mostly around objects, some at random, some of backgrounds."""
    random = np.random.default_rng(seed)
    objects = [(sample, index) for sample in samples for index in range(len(sample.classes))]
    classes = np.concatenate([sample.classes for sample in samples])
    weights = np.bincount(classes)[classes] ** -0.8  # nearly as many crops for a rare class as for a common one
    wanted: dict[BoxSample, list[int | None]] = defaultdict(list)
    for choice in random.choice(len(objects), count, p=weights / weights.sum()):
        sample, index = objects[choice]
        kind = random.random()
        if kind < 0.12 and backgrounds:
            sample = backgrounds[random.integers(len(backgrounds))]
        wanted[sample].append(index if kind >= 0.2 else None)
    for name in ("images", "labels"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    for number, (sample, targets) in enumerate(tqdm(wanted.items(), "crops", disable=None)):
        image = Image.fromarray(read_picture(sample.path).pixels)
        for serial, target in enumerate(targets):
            crop, labels = _crop(image, sample, target, random)
            crop.save(folder / "images" / f"{number}_{serial}.jpg", quality=int(random.integers(60, 96)))
            np.savetxt(folder / "labels" / f"{number}_{serial}.txt", labels, "%.5g")


def _crop(
    image: Image.Image, sample: BoxSample, target: int | None, random: np.random.Generator
) -> tuple[Image.Image, np.ndarray]:
    size = np.array(image.size)
    boxes = sample.boxes * np.tile(size, 2)
    if target is None:
        side = min(size.min(), CROP / random.uniform(0.5, 1.6))
        corner = random.uniform(0, size - side)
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
    inside = boxes.clip(0, 1)
    sides = inside[:, 2:] - inside[:, :2]
    visible = sides.prod(1) > 0.4 * (boxes[:, 2:] - boxes[:, :2]).prod(1)
    return crop, np.column_stack([sample.classes, inside[:, :2] + sides / 2, sides])[visible]
