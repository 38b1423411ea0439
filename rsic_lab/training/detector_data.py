"""The crops that a detector is trained on, written as one set in YOLO's layout."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import yaml
from tqdm import tqdm

from rsic_core.files import read_json, write_file, write_json
from rsic_core.models.detector import Detector
from rsic_core.models.objects import class_name
from rsic_lab.datasets import CaptionSet
from rsic_lab.datasets.boxes import BoxSample, BoxSet
from rsic_lab.training.car_parks import cut_out_cars
from rsic_lab.training.crops import Crop, as_another_sensor, draw_crops, with_car_parks, with_quays
from rsic_lab.training.self_labelling import CAR, DOUBTED, label_by_captions

_ASHORE = ("storage tank", CAR)  # classes whose surroundings can pass for a port's
_MARGIN = 0.1  # of a box's side


def joined_by_name(sets: Sequence[BoxSet]) -> list[BoxSet]:
    """The sets under one list of classes. A class that a set does not label may be in its pictures all the same."""
    spellings: dict[str, str] = {}
    for name in (name for boxes in sets for name in boxes.names):
        spellings.setdefault(class_name(name), name)
    labels = list(spellings)

    def renumbered(sample: BoxSample, own: list[str]) -> BoxSample:
        present = {own[number] for number in sample.classes}
        trust = [1 if label in own and (label != CAR or CAR in present) else DOUBTED for label in labels]
        return replace(sample, classes=np.array([labels.index(own[n]) for n in sample.classes], int), trust=trust)

    joined = []
    for boxes in sets:
        own = [class_name(name) for name in boxes.names]
        train, val = ([renumbered(sample, own) for sample in split] for split in (boxes.train, boxes.val))
        joined.append(replace(boxes, names=list(spellings.values()), train=train, val=val))
    return joined


def with_margins(boxes: BoxSet) -> BoxSet:
    """Where one set's boxes hug their objects and another's do not, a detector's would swing between the two."""

    def widened(sample: BoxSample) -> BoxSample:
        margins = _MARGIN * (sample.boxes[:, 2:] - sample.boxes[:, :2])
        return replace(sample, boxes=(sample.boxes + np.hstack([-margins, margins])).clip(0, 1))

    return replace(boxes, train=list(map(widened, boxes.train)))


def write_crop_set(
    boxes: Sequence[BoxSet],
    captioned: Sequence[CaptionSet],
    teacher: Detector | None,
    count: int,
    spec: Path,
    seed: int,
) -> None:
    """`boxes` share their classes. The file `spec` is written last, so a set that has one is whole."""
    random, folder, names = np.random.default_rng(seed), spec.parent, boxes[0].names
    labels = [class_name(name) for name in names]
    borrowed = label_by_captions(captioned, teacher, names)
    share = round(count * (0.45 if teacher else 0.3)) if borrowed else 0
    parts = {"labelled": draw_crops([own.train for own in boxes], count - share, 0.3, random)}
    if share:
        parts["captioned"] = draw_crops([borrowed], share, 0.7, random)
    if "ship" in labels:
        ashore = {number for number, label in enumerate(labels) if label in _ASHORE}
        parts["labelled"] = with_quays(parts["labelled"], labels.index("ship"), ashore, random)
    if CAR in labels and (cars := cut_out_cars([s for own in boxes for s in own.train], labels.index(CAR))):
        parts = {name: with_car_parks(crops, labels.index(CAR), cars, random) for name, crops in parts.items()}
    trust: dict[str, Sequence[float]] = {}
    for name, crops in parts.items():
        trust |= _write(crops, folder / "train" / name, random)
    _write(draw_crops([own.val for own in boxes], max(8, count // 50), 0.1, random), folder / "val", random)
    write_json(folder / "trust.json", trust)
    write_file(spec, yaml.safe_dump({"train": "train", "val": "val/images", "names": names}))


def read_trust(spec: Path) -> dict[str, list[float]]:
    """Each crop's `BoxSample.trust`, by its `crop_name`."""
    return read_json(spec.with_name("trust.json"))


def crop_name(path: str | Path) -> str:
    return "/".join(Path(path).parts[-3:])


def _write(crops: Iterable[Crop], folder: Path, random: np.random.Generator) -> dict[str, Sequence[float]]:
    for name in ("images", "labels"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    trust = {}
    for number, crop in enumerate(tqdm(crops, f"{folder.name} crops", disable=None)):
        path = folder / "images" / f"{number}.jpg"
        as_another_sensor(crop.image, random).save(path, quality=int(random.integers(60, 96)))
        np.savetxt(folder / "labels" / f"{number}.txt", crop.yolo_rows(), "%.5g")
        trust[crop_name(path)] = crop.trust
    return trust
