"""Detected objects, their ranking, and the table in which a captioner reads them."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from rsic_core.files import JSON
from rsic_core.imagery.picture import Box, corners_of
from rsic_core.models.config import ModelConfig
from rsic_core.text import OBJECT_OF_NOUN

COLUMNS = 7  # centre x, centre y, width, height, confidence, class, importance
CONFIDENCE = 4
CLASS = 5  # counted from 1, so that 0 marks an empty slot


@dataclass(frozen=True, slots=True)
class DetectedObject:
    label: str
    confidence: float
    box: Box  # in the picture's own pixels
    width: float  # the object's own sides as fractions of the picture's; for an oriented box, along its axes
    height: float
    corners: tuple[tuple[float, float], ...] | None = None  # of an oriented box

    @property
    def importance(self) -> float:
        return importance_factor(self.confidence, self.width, self.height)

    @property
    def outline(self) -> Sequence[tuple[float, float]]:
        return self.corners or corners_of(self.box)

    def to_dict(self) -> JSON:
        return {name: getattr(self, name) for name in (*self.__slots__, "importance")}


def importance_factor(confidence: float, width: float, height: float) -> float:
    return confidence * width * height


def ranked(objects: Iterable[DetectedObject]) -> tuple[DetectedObject, ...]:
    return tuple(sorted(objects, key=lambda found: -found.importance))


def class_name(label: str) -> str:
    """One name for a class that detectors spell differently: storage-tank, Storage_Tank; airplane, plane."""
    name = label.lower().replace("-", " ").replace("_", " ")
    return OBJECT_OF_NOUN.get(name, name)


def object_table(
    objects: Sequence[DetectedObject], size: tuple[int, int], config: ModelConfig, hidden: Collection[int] = ()
) -> tuple[np.ndarray, list[int]]:
    """The ranked objects of classes that the model knows, as (max_objects, COLUMNS), and each row's object."""
    numbers = {label: number for number, label in enumerate(config.object_labels, 1) if config.objects != "none"}
    shown = [index for index, found in enumerate(objects) if class_name(found.label) in numbers and index not in hidden]
    if not config.importance:
        shown.sort(key=lambda index: -objects[index].confidence)
    shown = shown[: config.max_objects]
    table = np.zeros((config.max_objects, COLUMNS), np.float32)
    for row, found in zip(table, (objects[index] for index in shown), strict=False):
        low, high = np.reshape(found.box, (2, 2)) / size
        importance = found.importance if config.importance else 0
        row[:] = *(low + high) / 2, *high - low, found.confidence, numbers[class_name(found.label)], importance
    return table, shown
