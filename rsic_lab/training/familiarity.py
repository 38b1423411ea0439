"""Sums up the training pictures and their words, so that a model can tell when to doubt a caption."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from rsic_core.models.config import ModelConfig
from rsic_core.models.familiarity import Familiarity, mean_feature

_PROTOTYPES = 256
_DOUBTED = 0.2  # of val's captions


@dataclass(frozen=True)
class Described:
    mean: np.ndarray  # (1, size), the picture's mean feature
    words: Collection[int]


def scene_size(config: ModelConfig) -> int:
    """How many of a cell's features stand for its scene: not the early ones, which tell scenes apart less well."""
    return config.feature_size // (2 if config.early_depth else 1)


def fit_familiarity(
    train: Sequence[Described], val: Sequence[Described], vocabulary_size: int, earlier: Familiarity | None
) -> Familiarity:
    """`train` has the words that were taught, and `val` those that the model writes."""
    means = np.concatenate([picture.mean for picture in train])
    centre, spread = (earlier.centre, earlier.spread) if earlier else (means.mean(0), means.std(0) + 1e-6)
    points = np.stack([mean_feature(picture.mean, centre, spread) for picture in train])
    prototypes = _centres(points)
    words = _word_shares(train, (points @ prototypes.T).argmax(1), len(prototypes), vocabulary_size)
    fitted = Familiarity(prototypes.astype(np.float16), -1, centre, spread, words)
    if earlier:
        fitted = _joined(fitted, earlier)
    similarities = [fitted.similarities(picture.mean) for picture in val]
    low, median = np.percentile([own.max() for own in similarities], [1, 50])
    threshold = low - (median - low) / 4  # pictures from other sensors than val's should pass too
    supports = [fitted.support(own, picture.words) for own, picture in zip(similarities, val, strict=True)]
    least = float(np.quantile(supports, _DOUBTED))
    if earlier:
        threshold, least = min(threshold, earlier.threshold), min(least, float(earlier.least_support))
    return replace(fitted, threshold=threshold, least_support=least)


def as_arrays(familiarity: Familiarity) -> dict[str, np.ndarray]:
    return {name: np.array(value) for name, value in vars(familiarity).items() if value is not None}


def _centres(points: np.ndarray) -> np.ndarray:
    """Spherical k-means."""
    centres = np.random.default_rng(0).permutation(points)[: max(1, min(_PROTOTYPES, len(points) // 16))]
    for _ in range(10):
        np.add.at(centres, (points @ centres.T).argmax(1), points)
        centres /= np.linalg.norm(centres, axis=1, keepdims=True).clip(1e-12)
    return centres


def _word_shares(train: Sequence[Described], nearest: np.ndarray, centres: int, vocabulary_size: int) -> np.ndarray:
    counts = np.zeros((centres, vocabulary_size))
    for picture, centre in zip(train, nearest, strict=True):
        counts[centre, list(picture.words)] += 1
    return (255 * counts / np.bincount(nearest, minlength=centres).clip(1)[:, None]).round().astype(np.uint8)


def _joined(new: Familiarity, earlier: Familiarity) -> Familiarity:
    """A checkpoint of format 1 kept no words, so its fine-tune cannot judge captions either."""
    prototypes = np.concatenate([new.prototypes, earlier.prototypes])
    if new.words is None or earlier.words is None:
        return replace(new, prototypes=prototypes, words=None)
    grown = np.pad(earlier.words, [(0, 0), (0, new.words.shape[1] - earlier.words.shape[1])])
    return replace(new, prototypes=prototypes, words=np.concatenate([new.words, grown]))
