"""The detector's mAP50, on whole pictures and at the threshold that the app uses."""

import io
from contextlib import redirect_stdout
from typing import Any

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from tqdm import tqdm

from rsic_core.imagery import read_picture
from rsic_core.models.detector import MAX_OBJECTS, Detector
from rsic_core.models.objects import class_name
from rsic_lab.datasets.boxes import BoxSet


def detection_scores(detector: Detector, boxes: BoxSet) -> dict[str, Any]:
    names = [class_name(name) for name in boxes.names]
    labelled: list[dict[str, Any]] = []
    found: list[dict[str, Any]] = []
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
        scorer.params.iouThrs, scorer.params.maxDets = np.array([0.5]), [MAX_OBJECTS]
        scorer.evaluate()
        scorer.accumulate()
    precision = scorer.eval["precision"][0, :, :, 0, 0].mean(0)  # -1 for a class with no labels
    by_class = {name: float(value) for name, value in zip(names, precision, strict=True) if value >= 0}
    return {"pictures": len(boxes.val), "mAP50": float(np.mean(list(by_class.values()))), "by_class": by_class}


def _annotation(index: int, image: int, category: int, box: Any, score: float) -> dict[str, Any]:
    x0, y0, x1, y1 = map(float, box)
    shape = {"bbox": [x0, y0, x1 - x0, y1 - y0], "area": (x1 - x0) * (y1 - y0), "iscrowd": 0}
    return {"id": index + 1, "image_id": image, "category_id": category, "score": score, **shape}
