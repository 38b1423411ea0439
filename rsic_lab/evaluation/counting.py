"""Whether a caption's number is right, and whether it follows the boxes."""

from dataclasses import dataclass

from tqdm import tqdm

from rsic_core.captioner import Captioner
from rsic_core.models.cores import in_parallel
from rsic_core.models.objects import class_name
from rsic_lab.counts import stated_counts
from rsic_lab.datasets.boxes import BoxSet
from rsic_lab.datasets.object_crops import ObjectCrop, object_crops
from rsic_lab.evaluation.attention import SENTENCES
from rsic_lab.evaluation.intervals import Rate

_CROPS_A_CLASS, _MOST = 100, 5
_SURE = 0.5  # for a model that states no confidence of its own


@dataclass(frozen=True)
class Counting:
    caption_right: Rate
    detector_right: Rate
    falls_by_one: Rate | None  # with the most important box withheld, where the caption counts two or more
    by_class: dict[str, float]


@dataclass(frozen=True)
class _Counts:
    crop: ObjectCrop
    said: int | None
    detected: int
    said_without_one: int | None


def counting(captioner: Captioner, boxes: BoxSet) -> Counting | None:
    """On crops that hold one to five objects of a class, with no wording asked for."""

    def count(crop: ObjectCrop) -> _Counts:
        seen, least = captioner.observe(crop.read()), captioner.config.count_above or _SURE
        own = [n for n, o in enumerate(seen.objects) if class_name(o.label) == crop.label and o.confidence >= least]
        said, fewer = (
            _said(captioner.explain(seen, hidden_objects=gone).caption, crop.label) for gone in ([], own[:1])
        )
        return _Counts(crop, said, len(own), fewer)

    crops = object_crops(boxes.val, boxes.names, SENTENCES, _CROPS_A_CLASS, _MOST)
    if not (counts := list(tqdm(in_parallel(count, crops), "counting", len(crops), disable=None))):
        return None
    right = {label: [c.said == c.crop.counts[label] for c in counts if c.crop.label == label] for label in SENTENCES}
    falls = [c.said_without_one == c.said - 1 for c in counts if c.said and c.said > 1 and c.detected]
    return Counting(
        Rate.of([hit for hits in right.values() for hit in hits]),
        Rate.of([c.detected == c.crop.counts[c.crop.label] for c in counts]),
        Rate.of(falls) if falls else None,
        {label: sum(hits) / len(hits) for label, hits in right.items() if hits},
    )


def _said(caption: str, label: str) -> int | None:
    numbers = [number for counted, number in stated_counts(caption) if counted == label]
    return numbers[0] if len(numbers) == 1 else None
