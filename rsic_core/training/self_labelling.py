"""Boxes for captioned pictures, which come from more sensors and scales than a box data set does.

A first detector proposes boxes at several zooms, and the captions say which classes to believe.
"""

from collections import defaultdict
from collections.abc import Sequence

import cv2
import numpy as np
from tqdm import tqdm

from rsic_core.datasets import CaptionSet
from rsic_core.datasets.boxes import BoxSample
from rsic_core.imagery import read_picture
from rsic_core.models.detector import Detector
from rsic_core.models.objects import class_name
from rsic_core.text import named_objects
from rsic_core.training.preparation import spread

_ZOOMS = (0.5, 1, 2)
_CAR = "small vehicle"  # captions seldom mention cars, and cars stand too close together to be found surely
_BELIEF = {"named": 0.2, "named car": 0.07, "unnamed car": 0.3}
_PICTURES_A_GROUP, _PICTURES_WITHOUT_OBJECTS = 50, 200


def label_by_captions(sets: Sequence[CaptionSet], teacher: Detector, names: Sequence[str]) -> list[BoxSample]:
    """Training pictures only. One whose captions name a class that is not found is left out."""
    classes, labelled = [class_name(name) for name in names], []
    groups = defaultdict(list)
    for captions in sets:
        for sample in captions.split("train"):
            groups[captions.name, min(named_objects(" ".join(sample.captions)), default="")].append(sample)
    chosen = [
        s
        for (_, label), group in groups.items()
        for s in spread(group, _PICTURES_A_GROUP if label else _PICTURES_WITHOUT_OBJECTS)
    ]
    for sample in tqdm(chosen, "labelling", disable=None):
        named = named_objects(" ".join(sample.captions)) & set(classes)
        least = dict.fromkeys(named, _BELIEF["named"])
        if _CAR in classes and not named & {"ship", "harbor"}:  # small boats pass for cars
            least[_CAR] = _BELIEF["named car" if _CAR in named else "unnamed car"]
        picture, rows = read_picture(sample.path), []
        for zoom in _ZOOMS:
            zoomed = read_picture(picture.resized(*(round(side * zoom) for side in picture.size)))
            for found in teacher(zoomed, min(_BELIEF.values())):
                if found.confidence >= least.get(label := class_name(found.label), 2):
                    rows.append([*np.divide(found.box, zoomed.size * 2), found.confidence, classes.index(label)])
        table = np.reshape(rows, (-1, 6))
        shapes = np.hstack([table[:, :2], table[:, 2:4] - table[:, :2]])
        table = table[list(cv2.dnn.NMSBoxes(shapes.tolist(), table[:, 4].tolist(), 0, 0.3))]
        if not named or named & {classes[int(number)] for number in table[:, 5]}:
            labelled.append(BoxSample(sample.path, table[:, 5].astype(int), table[:, :4]))
    return labelled
