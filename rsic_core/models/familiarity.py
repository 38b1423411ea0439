"""Tells whether a picture resembles those that a model was trained on."""

from dataclasses import dataclass

import numpy as np


def mean_feature(features: np.ndarray) -> np.ndarray:
    """A picture's mean feature at unit length: (cells, size) -> (size,)."""
    mean = features.mean(0, dtype=np.float32)
    return mean / max(np.linalg.norm(mean), 1e-12)


@dataclass(frozen=True)
class Familiarity:
    prototypes: np.ndarray  # (count, size), centres of the training pictures' mean features
    threshold: np.ndarray  # the least similarity that counts as familiar

    def knows(self, features: np.ndarray) -> bool:
        similarities = np.einsum("ps,s->p", self.prototypes.astype(np.float32), mean_feature(features))
        return bool(similarities.max() >= self.threshold)
