"""Draws an epoch's views, boxes and sentences, and reads their features from disk one batch at a time."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import batched
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from rsic_core.models.config import ModelConfig
from rsic_core.models.objects import DetectedObject, class_name, object_table
from rsic_core.text import END, OBJECT_OF_NOUN, PAD, START, Vocabulary, tokenize
from rsic_lab.counts import NUMERALS, quantities
from rsic_lab.feature_cache import FeatureCache
from rsic_lab.training.counting import COUNTED, corroborated, count_sentence, recounted, sure_counts
from rsic_lab.training.examples import Example
from rsic_lab.training.presets import Recipe
from rsic_lab.training.views import View

_SURE = 0.4  # boxes below this confidence do not guide attention
_LONGEST = 60  # words of a caption that are trained on
_POOL = 8  # batches that are sorted by length together
_FEWER = 0.4  # of counted pictures lose a box or two, and their sentences say so


class Batch(NamedTuple):
    features: Tensor  # (pictures, cells, feature_size)
    table: Tensor  # (pictures, slots, COLUMNS)
    wording: Tensor  # (pictures,)
    words: Tensor  # (pictures, captions, length), from START to END
    nouns: Tensor  # like `words`: the class that the word names, or 0
    numbers: Tensor  # like `words`: the class whose boxes the word counts, or 0
    regions: Tensor  # (pictures, classes + 1, cells), true where a box of that class was detected
    pixels: Tensor  # (pictures, size, size, 3) when the encoder is tuned, else empty


@dataclass(frozen=True, eq=False)
class Lesson:
    """The sentences that a model should write when it is given these boxes and this wording."""

    wording: int
    table: np.ndarray
    sentences: list[list[str]]
    counts: dict[str, int]  # of the sure boxes in `table`


@dataclass(frozen=True, eq=False)
class Showing(Lesson):
    """One picture's turn in an epoch."""

    view: View
    regions: np.ndarray


@dataclass(frozen=True)
class Sampler:
    cache: FeatureCache
    config: ModelConfig
    vocabulary: Vocabulary
    recipe: Recipe

    def epoch(self, sets: Sequence[list[Example]], random: np.random.Generator) -> list[list[Showing]]:
        """Shuffled batches of captions of like length. Their number is the same in every epoch."""
        # Without its boxes, a crop's sentence would be learnt for whatever looks unlike the caption sets.
        examples = [e for e in repeated(sets, self.recipe) if not e.generated or self._is_boxed(e)]
        shown = [self._showing(examples[index], random) for index in random.permutation(len(examples))]
        batches: list[list[Showing]] = []
        for pool in batched(shown, _POOL * self.recipe.batch_size, strict=False):
            by_length = sorted(pool, key=lambda showing: max(map(len, showing.sentences)))
            batches += map(list, batched(by_length, self.recipe.batch_size, strict=False))
        return [batches[index] for index in random.permutation(len(batches))]

    def load(self, shown: Sequence[Showing], random: np.random.Generator) -> Batch:
        config, tuning = self.config, self.recipe.encoder_learning_rate > 0
        cells = [sample_cells(config.grid, 0 if tuning else self.recipe.cells, random) for _ in shown]
        size = config.image_size
        return self.batch(
            shown,
            np.stack([self.cache.features(one.view.key, own) for one, own in zip(shown, cells, strict=True)]),
            np.stack([one.regions[:, own] for one, own in zip(shown, cells, strict=True)]),
            np.stack([one.view.read().resized(size, size) for one in shown]) if tuning else np.zeros(0),
        )

    def batch(self, shown: Sequence[Lesson], features: np.ndarray, regions: np.ndarray, pixels: np.ndarray) -> Batch:
        length = 2 + max(len(sentence) for one in shown for sentence in one.sentences)
        words, nouns, numbers = np.full((3, len(shown), len(shown[0].sentences), length), PAD)
        for row, one in enumerate(shown):
            for column, sentence in enumerate(one.sentences):
                words[row, column, : len(sentence) + 2] = START, *self.vocabulary.encode(sentence), END
                nouns[row, column, 1 : len(sentence) + 1] = [self._class(OBJECT_OF_NOUN.get(w, w)) for w in sentence]
                for label, position, number in quantities(sentence):
                    if sentence[position] in NUMERALS and number == one.counts.get(label):
                        numbers[row, column, position + 1] = self._class(label)
        tables, wordings = np.stack([one.table for one in shown]), np.array([one.wording for one in shown])
        return Batch(*map(torch.from_numpy, (features, tables, wordings, words, nouns, numbers, regions, pixels)))

    def _showing(self, example: Example, random: np.random.Generator) -> Showing:
        config, recipe = self.config, self.recipe
        view = example.views[random.integers(len(example.views))]
        objects, size, regions = self._boxes(view.key)
        wording = 0 if random.random() < recipe.wording_dropout else example.wording
        chosen = random.choice(len(example.odds), recipe.captions, p=example.odds if wording else example.plain_odds)
        sentences = [sentence_of(example.captions[index]) for index in chosen]
        # All the boxes or none: dropping some while the sentence stays would teach the model not to count them.
        shown = [] if random.random() < recipe.object_dropout and not example.generated else list(objects)
        counted = self._counted(example, shown) if not wording else set()
        if counted and random.random() < _FEWER:
            own = [found for found in shown if class_name(found.label) in counted]
            gone = [own[index] for index in random.integers(len(own), size=2)][: random.integers(1, 3)]
            fewer = [found for found in shown if found not in gone]
            if not example.generated or self._counted(example, fewer):  # a crop keeps at least one box
                shown = fewer
        counts = sure_counts(shown, config.count_above)
        if stated := {label: counts[label] for label in counted if counts[label]}:
            generated = count_sentence(stated).split()
            sentences = [(not example.generated and recounted(words, stated)) or generated for words in sentences]
        return Showing(wording, object_table(shown, size, config)[0], sentences, counts, view, regions)

    def _is_boxed(self, example: Example) -> bool:
        return bool(self._counted(example, self._boxes(example.views[0].key)[0]))

    def _counted(self, example: Example, shown: Sequence[DetectedObject]) -> set[str]:
        """The classes whose number the sentence takes from the boxes. A user's own captions are left as they are."""
        if not self.config.count_above or not (detected := sure_counts(shown, self.config.count_above)):
            return set()
        if example.generated:
            return set(detected) & set(COUNTED)
        return corroborated(example.captions, detected) if example.wording else set()

    def _boxes(self, key: str) -> tuple[list[DetectedObject], tuple[int, int], np.ndarray]:
        """Those that the model is given, the picture's size, and the cells that each class covers."""
        if key not in self._known:
            objects, size = self.cache.objects(key)
            read = [objects[index] for index in object_table(objects, size, self.config)[1]]
            self._known[key] = read, size, _regions(objects, size, self.config)
        return self._known[key]

    @cached_property
    def _known(self) -> dict[str, tuple[list[DetectedObject], tuple[int, int], np.ndarray]]:
        return {}

    def _class(self, label: str) -> int:
        return self.config.object_labels.index(label) + 1 if label in self.config.object_labels else 0


def sentence_of(caption: str) -> list[str]:
    return tokenize(caption)[:_LONGEST]


def repeated(sets: Sequence[list[Example]], recipe: Recipe) -> list[Example]:
    """An epoch's pictures: smaller caption sets come more than once, and so do all if there are few."""
    largest = max(map(len, sets))
    once = [
        example
        for examples in sets
        for example in examples * (1 if examples[0].generated else round((largest / len(examples)) ** recipe.balance))
    ]
    return once * max(1, round(recipe.least_pictures / len(once)))


def sample_cells(grid: int, count: int, random: np.random.Generator) -> np.ndarray:
    """About `count` cells, one from each block of a coarser grid, or with 0 all of them."""
    side = math.isqrt(count)
    if not 0 < side < grid:
        return np.arange(grid**2)
    edges = np.arange(side + 1) * grid // side
    rows, columns = random.integers(edges[:-1], edges[1:], (2, side, side))
    return (rows.T * grid + columns).ravel()


def _regions(objects: Sequence[DetectedObject], size: tuple[int, int], config: ModelConfig) -> np.ndarray:
    regions = np.zeros((len(config.object_labels) + 1, config.grid, config.grid), bool)
    for found in objects:
        if found.confidence >= _SURE and class_name(found.label) in config.object_labels:
            corners = np.reshape(found.box, (2, 2)) / size * config.grid
            (x0, y0), (x1, y1) = corners.round().astype(int)  # the cells whose centres it covers
            x, y = corners.mean(0).astype(int)
            region = regions[config.object_labels.index(class_name(found.label)) + 1]
            region[y0:y1, x0:x1] = region[y, x] = True
    return regions.reshape(len(regions), -1)
