"""Tells whether a picture resembles those that a model was trained on."""

from dataclasses import dataclass

import numpy as np

_PROTOTYPES = 256


def gist(features: np.ndarray) -> np.ndarray:
    """A picture's mean feature at unit length: (cells, size) -> (size,)."""
    mean = features.mean(0, dtype=np.float32)
    return mean / max(np.linalg.norm(mean), 1e-12)


@dataclass(frozen=True)
class Familiarity:
    prototypes: np.ndarray  # (count, size), centres of the training pictures' gists
    threshold: np.ndarray  # the least similarity that counts as familiar

    @classmethod
    def fit(cls, train: np.ndarray, val: np.ndarray) -> Familiarity:
        """Spherical k-means on the training gists. The threshold lies a margin below nearly all of val."""
        count = max(1, min(_PROTOTYPES, len(train) // 16))
        prototypes = np.random.default_rng(0).permutation(train)[:count]
        for _ in range(10):
            np.add.at(prototypes, (train @ prototypes.T).argmax(1), train)
            prototypes /= np.linalg.norm(prototypes, axis=1, keepdims=True)
        low, median = np.percentile((val @ prototypes.T).max(1), [1, 50])
        # Users' overhead pictures come from other sensors than val's, and should pass too.
        return cls(prototypes.astype(np.float16), np.array(low - (median - low), np.float32))

    def joined(self, other: Familiarity) -> Familiarity:
        return Familiarity(
            np.concatenate([self.prototypes, other.prototypes]), np.array(min(self.threshold, other.threshold))
        )

    def similarity(self, features: np.ndarray) -> float:
        return float(np.einsum("ps,s->p", self.prototypes.astype(np.float32), gist(features)).max())

    def knows(self, features: np.ndarray) -> bool:
        return self.similarity(features) >= float(self.threshold)
