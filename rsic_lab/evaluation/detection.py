"""The detector's mAP50, recall and precision, on whole pictures and at the threshold that the app uses."""

import io
from collections import Counter
from collections.abc import Iterable
from contextlib import redirect_stdout
from dataclasses import dataclass
from typing import TypedDict

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from tqdm import tqdm

from rsic_core.imagery import read_picture
from rsic_core.models.detector import Detector
from rsic_core.models.objects import class_name
from rsic_lab.datasets.boxes import BoxSet


@dataclass(frozen=True)
class Detection:
    pictures: int
    mAP50: float
    by_class: dict[str, float]
    recall: dict[str, float] | None = None
    precision: dict[str, float] | None = None


class _Annotation(TypedDict):
    """A box as pycocotools takes it."""

    id: int
    image_id: int
    category_id: int
    score: float
    bbox: list[float]
    area: float
    iscrowd: int


def detection_scores(detector: Detector, boxes: BoxSet) -> Detection | None:
    names = [class_name(name) for name in boxes.names]
    labelled: list[_Annotation] = []
    found: list[_Annotation] = []
    for image, sample in enumerate(tqdm(boxes.val, "boxes", disable=None)):
        picture = read_picture(sample.path)
        for number, box in zip(sample.classes, sample.boxes * np.tile(picture.size, 2), strict=True):
            labelled.append(_annotation(len(labelled), image, int(number), box, 1))
        for item in detector(picture):
            if class_name(item.label) in names:
                found.append(
                    _annotation(len(found), image, names.index(class_name(item.label)), item.box, item.confidence)
                )
    with redirect_stdout(io.StringIO()):
        sets = [COCO(), COCO()]
        for coco, annotations in zip(sets, (labelled, found), strict=True):
            ids = [[{"id": index} for index in range(len(items))] for items in (boxes.val, names)]
            coco.dataset = {"images": ids[0], "categories": ids[1], "annotations": annotations}
            coco.createIndex()
        scorer = COCOeval(*sets, "bbox")
        scorer.params.iouThrs, scorer.params.maxDets = np.array([0.5]), [len(found) + 1]
        scorer.evaluate()
        scorer.accumulate()
    precision = scorer.eval["precision"][0, :, :, 0, 0].mean(0)  # -1 for a class with no labels
    by_class = {name: float(value) for name, value in zip(names, precision, strict=True) if value >= 0}
    if not by_class:
        return None
    recall = {name: float(scorer.eval["recall"][0, names.index(name), 0, 0]) for name in by_class}
    labels, detections = (Counter(names[box["category_id"]] for box in side) for side in (labelled, found))
    right = {name: recall[name] * labels[name] / detections[name] for name in by_class if detections[name]}
    return Detection(len(boxes.val), float(np.mean(list(by_class.values()))), by_class, recall, right)


def _annotation(index: int, image: int, category: int, box: Iterable[float], score: float) -> _Annotation:
    x0, y0, x1, y1 = map(float, box)
    width, height = x1 - x0, y1 - y0
    return _Annotation(
        id=index + 1, image_id=image, category_id=category, score=score,
        bbox=[x0, y0, width, height], area=width * height, iscrowd=0,
    )  # fmt: skip
