"""Measures of a single attention map."""

import numpy as np


def map_entropy(heatmap: np.ndarray) -> float:
    """1 for a flat map, 0 for one cell."""
    shares = (heatmap + 1e-12) / (heatmap + 1e-12).sum()
    return float(-(shares * np.log(shares)).sum() / np.log(max(2, shares.size)))
