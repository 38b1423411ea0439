"""How much of the CIDEr that a system loses is lost to content, and how much only to wording."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rsic_core.text import tokenize
from rsic_lab.counts import named_objects
from rsic_lab.datasets import Sample
from rsic_lab.evaluation.content import checked_counts
from rsic_lab.evaluation.intervals import Interval, interval
from rsic_lab.evaluation.mistakes import unsupported_objects
from rsic_lab.evaluation.scenes import Scenes
from rsic_lab.evaluation.scores import Cider
from rsic_lab.scene_names import names_scene


@dataclass(frozen=True)
class LossSplit:
    """Of the CIDEr lost against each picture's best reference. The rest is lost to wording alone."""

    content: float  # the share on pictures with a wrong scene, object or count
    interval: Interval
    pictures: list[str]


def loss_split(samples: Sequence[Sample], captions: Sequence[str], cider: Cider, scenes: Scenes) -> LossSplit | None:
    rows, faulty = [], []
    for sample, caption in zip(samples, captions, strict=True):
        *best, own = cider.for_picture([*sample.captions, caption], sample.captions)
        loss = max(0, max(best) - own)
        if wrong := _is_wrong(caption, sample, scenes):
            faulty.append(sample.name)
        rows.append([loss * wrong, loss])
    if (totals := np.sum(rows, 0))[1] < 1e-6:
        return None
    return LossSplit(float(totals[0] / totals[1]), interval(rows, lambda m: m[:, 0] / m[:, 1].clip(1e-12)), faulty)


def _is_wrong(caption: str, sample: Sample, scenes: Scenes) -> bool:
    """It lacks a scene or an object that every reference has, or has a scene, an object or a count that none has."""
    references, scene = sample.captions, scenes.shown(sample)
    return bool(
        not tokenize(caption)
        or (all(names_scene(text, scene) for text in references) and not names_scene(caption, scene))
        or set.intersection(*map(named_objects, references)) - named_objects(caption)
        or scenes.instead(scene, caption, references)
        or unsupported_objects(caption, references)
        or not all(checked_counts(caption, references).values())
    )
