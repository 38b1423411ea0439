"""Objects and counts in a caption that its references or the detector do not support."""

from collections.abc import Sequence
from dataclasses import dataclass

from rsic_core.models.objects import DetectedObject, class_name
from rsic_core.text import OBJECT_NOUNS
from rsic_lab.counts import named_objects
from rsic_lab.datasets import Sample
from rsic_lab.evaluation.content import checked_counts

_SURE = 0.5


@dataclass(frozen=True)
class WrongCount:
    picture: str
    object: str


@dataclass(frozen=True)
class Mistakes:
    unsupported_objects: dict[str, list[str]]  # by picture
    counts_checked: int
    wrong_counts: list[WrongCount]

    @classmethod
    def of(cls, samples: Sequence[Sample], captions: Sequence[str]) -> Mistakes:
        invented, checked, wrong = {}, 0, []
        for sample, caption in zip(samples, captions, strict=True):
            if labels := unsupported_objects(caption, sample.captions):
                invented[sample.name] = labels
            counts = checked_counts(caption, sample.captions)
            checked += len(counts)
            wrong += [WrongCount(sample.name, label) for label, agrees in counts.items() if not agrees]
        return cls(invented, checked, wrong)


def unsupported_objects(caption: str, references: Sequence[str]) -> list[str]:
    return sorted(named_objects(caption) - named_objects(" ".join(references)))


def detector_disagreement(caption: str, objects: Sequence[DetectedObject]) -> int:
    """Classes named but not detected, plus classes surely detected but not named."""
    named = named_objects(caption)
    sure = {class_name(found.label) for found in objects if found.confidence >= _SURE} & set(OBJECT_NOUNS)
    return len(named - {class_name(found.label) for found in objects}) + len(sure - named)
