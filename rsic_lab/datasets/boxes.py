"""Box data sets in YOLO's layout."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import yaml

from rsic_core.errors import InputError
from rsic_core.files import read_text
from rsic_lab.listing import pictures_in


@dataclass(frozen=True, eq=False)
class BoxSample:
    path: Path
    classes: np.ndarray  # (boxes,)
    boxes: np.ndarray  # (boxes, 4) x0, y0, x1, y1 as fractions of the picture
    trust: Sequence[float] = ()  # for each class, from 0 to 1, that no box is missing; empty trusts all


@dataclass(frozen=True)
class BoxSet:
    names: list[str]
    train: list[BoxSample]
    val: list[BoxSample]

    def summary(self, source: str) -> str:
        splits = {"train": self.train, "val": self.val}
        counts = (
            f"{sum(len(s.classes) for s in own):,} boxes on {len(own):,} {n} pictures" for n, own in splits.items()
        )
        return f"{source}: {' and '.join(counts)}, in {len(self.names)} classes"


def load_boxes(source: str | Path) -> BoxSet:
    """Read a data set from its data.yaml or the folder that holds it."""
    path = Path(source, "data.yaml") if Path(source).is_dir() else Path(source)
    try:
        spec = yaml.safe_load(read_text(path))
        names = spec["names"]
        names = [str(names[index]) for index in range(len(names))]
        root = path.parent / spec.get("path", "")
        root = root if root.is_dir() else path.parent
        train, val = (_pictures(root, spec[split]) for split in ("train", "val"))
    except (yaml.YAMLError, KeyError, TypeError) as error:
        raise InputError(f"{path.name} must be YAML with 'train', 'val' and 'names' numbered from 0.") from error
    for split, pictures in (("train", train), ("val", val)):
        if not any(_label_file(picture).exists() for picture in pictures):
            raise InputError(f"{path.name}'s {split} split has no labels: {_label_file(pictures[0])} was looked for.")
    return BoxSet(names, [_sample(file, len(names)) for file in train], [_sample(file, len(names)) for file in val])


def _pictures(root: Path, entries: str | list[str]) -> list[Path]:
    found: list[Path] = []
    for entry in [entries] if isinstance(entries, str) else entries:
        entry = entry.replace("\\", "/")
        path = root / entry if (root / entry).exists() else root / entry.removeprefix("../")  # as Roboflow writes it
        if path.is_file():
            found += [path.parent / line.strip() for line in read_text(path).splitlines() if line.strip()]
        else:
            found += pictures_in(path)
    if not found:
        raise InputError(f"There are no pictures in {entries} under {root}.")
    return found


def _label_file(picture: Path) -> Path:
    """Under `labels` where the picture is under `images`, in any case, or else beside the picture."""
    beside = picture.absolute().with_suffix(".txt")
    if not (found := re.fullmatch(r"(.*)/images/(.*)", beside.as_posix(), re.IGNORECASE)):
        return beside
    places = [Path(found[1], name, found[2]) for name in ("labels", "Labels", "LABELS")]
    return next((place for place in (*places, beside) if place.exists()), places[0])


def _sample(picture: Path, class_count: int) -> BoxSample:
    labels, classes, boxes = _label_file(picture), [], []
    for number, line in enumerate(read_text(labels).splitlines() if labels.exists() else [], 1):
        if not line.strip():
            continue
        try:
            label, *numbers = map(float, line.split())
            points = np.reshape(numbers, (-1, 2))
            if len(points) < 2 or label not in range(class_count) or not np.abs(points).max() < 1.5:
                raise ValueError(line)
        except ValueError as error:
            raise InputError(
                f"{labels.name}, line {number}, is not a class below {class_count} and then fractions of the picture."
            ) from error
        if len(points) == 2:  # centre and size; more points are an oriented box or an outline
            points = points[0] + points[1] * [[-0.5], [0.5]]
        classes.append(int(label))
        boxes.append([*points.min(0), *points.max(0)])
    return BoxSample(picture, np.array(classes, int), np.reshape(boxes, (-1, 4)))
