"""Sums up the training pictures, so that a model can tell when a new one is unlike them."""

import numpy as np

from rsic_core.models.familiarity import Familiarity

_PROTOTYPES = 256


def fit_familiarity(train: np.ndarray, val: np.ndarray, earlier: Familiarity | None) -> Familiarity:
    """Spherical k-means on the mean features. The threshold lies a margin below nearly all of val."""
    count = max(1, min(_PROTOTYPES, len(train) // 16))
    prototypes = np.random.default_rng(0).permutation(train)[:count]
    for _ in range(10):
        np.add.at(prototypes, (train @ prototypes.T).argmax(1), train)
        prototypes /= np.linalg.norm(prototypes, axis=1, keepdims=True)
    low, median = np.percentile((val @ prototypes.T).max(1), [1, 50])
    threshold = low - (median - low)  # users' overhead pictures come from other sensors than val's, and should pass too
    if earlier:
        prototypes, threshold = np.concatenate([prototypes, earlier.prototypes]), min(threshold, earlier.threshold)
    return Familiarity(prototypes.astype(np.float16), np.array(threshold, np.float32))
