"""Draws an epoch's captions and reads their pictures' features from disk, one batch at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from rsic_core.imagery import read_picture
from rsic_core.models.config import ModelConfig
from rsic_core.models.objects import DetectedObject, class_name, object_table
from rsic_core.text import END, PAD, START, Vocabulary, tokenize
from rsic_lab.datasets import Sample
from rsic_lab.evaluation.scores import Cider
from rsic_lab.feature_cache import ObservationCache
from rsic_lab.training.presets import Recipe

_SURE = 0.4  # boxes below this confidence do not guide attention
_LONGEST = 60  # words of a caption that are trained on


@dataclass(frozen=True, eq=False)
class Example:
    sample: Sample
    content: str  # the picture's hash
    sentences: list[list[int]]  # the distinct ones
    odds: np.ndarray  # of drawing each


class Batch(NamedTuple):
    inputs: Tensor  # features (pictures, cells, feature_size), or pixels when the encoder is tuned
    table: Tensor  # (pictures, slots, COLUMNS)
    words: Tensor  # (pictures, captions, length), from START to END
    regions: Tensor  # (pictures, classes + 1, cells), true where a box of that class was detected


Draw = list[tuple[Example, list[list[int]]]]


def examples_of(
    samples: Sequence[Sample], contents: dict[Sample, str], vocabulary: Vocabulary, recipe: Recipe
) -> list[Example]:
    cider = Cider([sample.captions for sample in samples]) if recipe.consensus and len(samples) > 1 else None
    examples = []
    for sample in samples:
        distinct = list(dict.fromkeys(sample.captions))
        odds = np.array([sample.captions.count(caption) for caption in distinct], float)
        if cider and len(distinct) > 1:
            odds *= (cider(distinct, [sample.captions] * len(distinct)) + 0.01) ** recipe.consensus
        sentences = [[START, *vocabulary.encode(tokenize(caption)[:_LONGEST]), END] for caption in distinct]
        examples.append(Example(sample, contents[sample], sentences, odds / odds.sum()))
    return examples


def draw_epoch(sets: Sequence[list[Example]], recipe: Recipe, random: np.random.Generator) -> list[Draw]:
    """Shuffled batches of captions of like length. Their number is the same in every epoch."""
    largest, drawn = max(map(len, sets)), []
    once = [example for examples in sets for example in examples * round((largest / len(examples)) ** recipe.balance)]
    for example in once * max(1, round(recipe.least_pictures / len(once))):
        chosen = random.choice(len(example.odds), recipe.captions, p=example.odds)
        drawn.append((example, [example.sentences[index] for index in chosen]))
    drawn = [drawn[index] for index in random.permutation(len(drawn))]
    size, batches = recipe.batch_size, []
    for start in range(0, len(drawn), 6 * size):
        pool = sorted(drawn[start : start + 6 * size], key=lambda pair: max(map(len, pair[1])))
        batches += [pool[first : first + size] for first in range(0, len(pool), size)]
    return [batches[index] for index in random.permutation(len(batches))]


def load_batch(
    draw: Draw, cache: ObservationCache, config: ModelConfig, recipe: Recipe, random: np.random.Generator
) -> Batch:
    inputs, tables, regions = [], [], []
    words = np.full((len(draw), recipe.captions, max(len(s) for _, sentences in draw for s in sentences)), PAD)
    for row, (example, sentences) in enumerate(draw):
        cells = np.arange(config.grid**2)
        if recipe.encoder_learning_rate:
            inputs.append(read_picture(example.sample.path).resized(config.image_size, config.image_size))
        else:
            cells = random.permutation(cells)[: recipe.cells] if recipe.cells else cells
            inputs.append(cache.features(example.content)[cells])
        objects, size = cache.objects(example.content)
        # Often no boxes at all, and otherwise some missing, so that another detector or none still works.
        rate = 1 if random.random() < recipe.object_dropout else recipe.object_dropout / 2
        tables.append(object_table(objects, size, config, set(np.flatnonzero(random.random(len(objects)) < rate)))[0])
        regions.append(_regions(objects, size, config)[:, cells])
        for column, sentence in enumerate(sentences):
            words[row, column, : len(sentence)] = sentence
    return Batch(*(torch.from_numpy(np.stack(list(array))) for array in (inputs, tables, words, regions)))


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
