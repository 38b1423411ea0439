"""Tells whether a picture resembles those that a model was trained on, and whether their captions resemble its own."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

_SHARPNESS = 40  # of the choice among centres: the nearest two or three count


def mean_feature(features: np.ndarray, centre: np.ndarray | float = 0, spread: np.ndarray | float = 1) -> np.ndarray:
    """A picture's mean feature, standardised and at unit length: (cells, size) -> (size,)."""
    mean = (features.mean(0, dtype=np.float32) - centre) / spread
    return mean / max(np.linalg.norm(mean), 1e-12)


@dataclass(frozen=True)
class Familiarity:
    prototypes: np.ndarray  # (count, size), centres of the training pictures' first `size` mean features
    threshold: np.ndarray | float  # the least similarity that counts as familiar
    centre: np.ndarray | float = 0
    spread: np.ndarray | float = 1
    words: np.ndarray | None = None  # (count, vocabulary): of a centre's pictures, the 255ths described with a word
    least_support: np.ndarray | float = -1

    def similarities(self, features: np.ndarray) -> np.ndarray:
        own = mean_feature(features[:, : self.prototypes.shape[1]], self.centre, self.spread)
        return np.einsum("ps,s->p", self.prototypes.astype(np.float32), own)

    def support(self, similarities: np.ndarray, caption: Collection[int]) -> float:
        """The nearest centre's similarity squared, times how often its pictures have these words, rare ones most."""
        if self.words is None or not caption:
            return 1
        near, shares = np.exp(_SHARPNESS * similarities), self.words[:, list(set(caption))] / 255
        rarity = -np.log(shares.mean(0).clip(0.001, 0.999))
        return similarities.max() ** 2 * (near @ shares @ rarity) / near.sum() / rarity.sum()
