"""Measures of a single attention map."""

import numpy as np


def map_entropy(heatmap: np.ndarray) -> float:
    """1 for a flat map, 0 for one cell."""
    shares = (heatmap + 1e-12) / (heatmap + 1e-12).sum()
    return float(-(shares * np.log(shares)).sum() / np.log(max(2, shares.size)))


def map_distance(first: np.ndarray, second: np.ndarray) -> float:
    """Total variation: 0 for maps of the same shape, 1 for maps that share no cell."""
    one, other = ((heatmap + 1e-12) / (heatmap + 1e-12).sum() for heatmap in (first, second))
    return float(np.abs(one - other).sum() / 2)
