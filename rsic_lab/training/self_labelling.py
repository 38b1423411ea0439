"""Labels for captioned pictures, which come from more sensors and scales than a box data set does.

Captions say which classes a picture lacks. For those that it has, a first detector proposes boxes at several zooms.
"""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from tqdm import tqdm

from rsic_core.imagery import read_picture
from rsic_core.models.cores import in_parallel
from rsic_core.models.detector import Detector
from rsic_core.models.objects import class_name
from rsic_core.text import tokenize
from rsic_lab.counts import named_objects
from rsic_lab.datasets import CaptionSet, Sample, spread
from rsic_lab.datasets.boxes import BoxSample

CAR = "small vehicle"  # often there, but neither labelled nor mentioned
DOUBTED = 0.1  # how far "no box here" is trusted for a class that may be in the picture unlabelled
_SEEN_TOGETHER = (
    {"ship", "harbor", "bridge"},
    {"baseball diamond", "tennis court", "basketball court", "ground track field"},
)
# Words of places where a class may well be, though the captions do not name it.
_HINTS = {
    CAR: re.compile(
        r"road|street|way|building|house|residen|park|airport|school|industr|commerc|intersect|overpass|viaduct"
    ),
    "bridge": re.compile(r"river"),
    "plane": re.compile(r"airport|runway|apron|terminal"),
    "storage tank": re.compile(r"industr|factor"),
}
_ZOOMS = (0.5, 1, 2)
_BELIEF = {"named": 0.5, "unnamed car": 0.6}
_PICTURES_A_GROUP, _PICTURES_WITHOUT_OBJECTS = 150, 1200
_TEMPTED, _REPEATS = 0.1, 6  # a picture in which a class that it lacks gets this confidence comes so many times


def label_by_captions(sets: Sequence[CaptionSet], teacher: Detector | None, names: Sequence[str]) -> list[BoxSample]:
    """Training pictures only. A class that the captions name but that is not found teaches nothing in that picture."""
    classes, groups = [class_name(name) for name in names], defaultdict(list)
    for captions in sets:
        for sample in captions.split("train"):
            groups[captions.name, min(_named(sample), default="")].append(sample)
    chosen = [
        sample
        for (_, label), group in groups.items()
        for sample in spread(group, _PICTURES_A_GROUP if label else _PICTURES_WITHOUT_OBJECTS)
    ]

    def labels_of(sample: Sample) -> BoxSample:
        named = _named(sample) & set(classes)
        least = dict.fromkeys(named, _BELIEF["named"])
        hinted = {label for label, words in _HINTS.items() if words.search(" ".join(sample.captions).lower())}
        if (
            CAR in classes and CAR in hinted and not named & {"ship", "harbor", "storage tank"}
        ):  # small boats and tanks pass for cars
            least.setdefault(CAR, _BELIEF["unnamed car"])
        table = _proposals(sample, teacher, least, classes) if teacher and least else np.zeros((0, 6))
        missed = named - {classes[int(number)] for number in table[:, 5]}
        nearby = (group for group in _SEEN_TOGETHER if group & named)
        doubted = named.union(hinted, [CAR], *nearby) if named else hinted
        trust = [0 if label in missed else DOUBTED if label in doubted else 1 for label in classes]
        return BoxSample(sample.path, table[:, 5].astype(int), table[:, :4], trust)

    def repeated(sample: Sample) -> list[BoxSample]:
        labelled = labels_of(sample)
        lacking = {label for label, trust in zip(classes, labelled.trust, strict=True) if trust == 1}
        found = teacher(read_picture(sample.path), _TEMPTED) if teacher and not _named(sample) else ()
        return [labelled] * (_REPEATS if any(class_name(one.label) in lacking for one in found) else 1)

    return [s for own in tqdm(in_parallel(repeated, chosen), "labelling", len(chosen), disable=None) for s in own]


def _named(sample: Sample) -> set[str]:
    text = " ".join(sample.captions)
    return named_objects(text) | ({CAR} if "parking" in tokenize(text) else set())


def _proposals(sample: Sample, teacher: Detector, least: dict[str, float], classes: list[str]) -> np.ndarray:
    """Rows of box, confidence and class. Of two boxes of which one lies mostly in the other, the surer is kept."""
    picture, rows = read_picture(sample.path), []
    for zoom in _ZOOMS:
        zoomed = read_picture(picture.resized(*(round(side * zoom) for side in picture.size)))
        for found in teacher(zoomed, min(least.values())):
            if found.confidence >= least.get(label := class_name(found.label), 2):
                rows.append([*np.divide(found.box, zoomed.size * 2), found.confidence, classes.index(label)])
    table = np.reshape(sorted(rows, key=lambda row: -row[4]), (-1, 6))
    low, high, area = table[:, :2], table[:, 2:4], (table[:, 2:4] - table[:, :2]).prod(1)
    shared = (np.minimum(high[:, None], high) - np.maximum(low[:, None], low)).clip(0).prod(2)
    clash = (shared > 0.6 * np.minimum(area[:, None], area)) & (table[:, None, 5] == table[:, 5])
    kept: list[int] = []
    for index in range(len(table)):
        if not clash[index, kept].any():
            kept.append(index)
    return table[kept]
