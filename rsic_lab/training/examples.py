"""A training picture with its views, and the sentences that can be drawn for it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from rsic_core.hashing import file_hash, key_of
from rsic_core.imagery import read_picture
from rsic_lab.datasets import Sample
from rsic_lab.datasets.boxes import BoxSet
from rsic_lab.datasets.object_crops import object_crops
from rsic_lab.evaluation.scores import Cider
from rsic_lab.scene_names import names_scene
from rsic_lab.training.counting import COUNTED, count_sentence
from rsic_lab.training.presets import Recipe
from rsic_lab.training.views import View, altered

_MOST_VIEWS = 4  # altered ones, of one picture
_MOST_IN_A_CROP = 14


@dataclass(frozen=True, eq=False)
class Example:
    views: list[View]  # the first is the picture as it is
    captions: list[str]  # the distinct ones
    odds: np.ndarray  # of drawing each in the set's own wording
    plain_odds: np.ndarray  # and when no wording is asked for
    wording: int = 0
    scene: str = ""
    generated: bool = False  # a crop of a box set, whose caption was made from its labels


def view_of(sample: Sample, content: str) -> View:
    return View(content, sample.name, partial(read_picture, sample.path))


def caption_examples(
    samples: Sequence[Sample], contents: dict[Sample, str], recipe: Recipe, wording: int
) -> list[Example]:
    cider = Cider.of([sample.captions for sample in samples]) if recipe.consensus and len(samples) > 1 else None
    views_each = min(recipe.views / len(samples), _MOST_VIEWS)
    examples = []
    for index, sample in enumerate(samples):
        distinct = list(dict.fromkeys(sample.captions))
        odds = plain = np.array([sample.captions.count(caption) for caption in distinct], float)
        if cider and len(distinct) > 1:
            odds = plain = odds * (cider(distinct, [sample.captions] * len(distinct)) + 0.01) ** recipe.consensus
        if wording and sample.scene and any(naming := [names_scene(caption, sample.scene) for caption in distinct]):
            plain = odds * naming
        view = view_of(sample, contents[sample])
        count = int((index + 1) * views_each) - int(index * views_each)
        views = [view, *(altered(view, distinct, number) for number in range(count))]
        examples.append(Example(views, distinct, odds / odds.sum(), plain / plain.sum(), wording, sample.scene))
    return examples


def counting_examples(boxes: BoxSet, each: int) -> list[Example]:
    contents = {sample.path: file_hash(sample.path) for sample in boxes.train}
    examples = []
    for crop in object_crops(boxes.train, boxes.names, COUNTED, each, _MOST_IN_A_CROP):
        captions = [count_sentence(crop.counts, exact=False)]
        view = View(key_of(contents[crop.path], crop.window), crop.path.name, crop.read)
        examples.append(Example([altered(view, captions, 0)], captions, np.ones(1), np.ones(1), generated=True))
    return examples
