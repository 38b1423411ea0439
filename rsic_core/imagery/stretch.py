"""Maps values of any depth to 8 bits, so that a picture looks natural."""

from dataclasses import dataclass

import numpy as np

_PERCENTILES = (0.5, 99.5)
_IMBALANCE = 1.8  # in natural colour the brightest things are nearly white, so the bands reach like heights
_DARKEST_MEDIAN = 0.35  # linear radiance looks too dark without a gamma curve
_LEAST_FILL, _FILL_GAP = 0.002, 0.25  # of the values; of the others' range


@dataclass(frozen=True)
class Stretch:
    low: float
    high: float | np.ndarray  # one for all bands, or each band's own
    gamma: float = 1
    note: str = ""

    def __call__(self, values: np.ndarray) -> np.ndarray:
        level = (values.astype(np.float32).clip(self.low, self.high) - self.low) / (self.high - self.low)
        return (level.clip(0, 1) ** self.gamma * 255).round()


def fill_values(values: np.ndarray) -> list[float]:
    """The lowest or highest values, where they are common and stand far from all others, as only a fill does."""
    levels, counts = np.unique(values, return_counts=True)
    if len(levels) < 32:  # a map of classes
        return []
    spread = np.ptp(np.percentile(levels[2:-2].astype(float), _PERCENTILES))
    gaps = np.diff(levels.astype(float))
    common = (end for end in (0, -1) if counts[end] > _LEAST_FILL * values.size)
    fills = [levels[end].item() for end in common if gaps[end] > _FILL_GAP * spread]
    return fills and fills + fill_values(values[~np.isin(values, fills)])  # a mosaic may have several


def fit_stretch(values: np.ndarray) -> Stretch:
    """(pixels, bands). One stretch for all bands keeps their colour balance, unless they plainly have none."""
    depth, values = values.dtype.name, values.astype(np.float64)
    if not values.size:
        return Stretch(0, 255)
    for unit in (1, 256, 257, 1 / 255):  # 8-bit pictures stored in a wider type come back exactly
        levels = values / unit
        if levels.min() >= 0 and 32 < levels.max() < 255.01 and np.abs(levels - levels.round()).max() < 1e-3:
            return Stretch(0, 255 * unit, 1, f"The {depth} values are 8-bit levels, and needed no stretch.")
    highs = np.percentile(values, _PERCENTILES[1], axis=0)
    apart = highs.max() > _IMBALANCE * highs.min() > 0
    low, high = (0, highs) if apart else np.percentile(values, _PERCENTILES)
    if np.any(high == low):
        low, high = values.min(), max(values.max(), values.min() + 1)
    median = np.clip(np.median((values - low) / (high - low)), 0.01, 0.99)
    gamma = float(np.clip(np.log(_DARKEST_MEDIAN) / np.log(median), 0.45, 1))
    note = f"The {depth} values from {low:.5g} to {np.max(high):.5g} were stretched to 8 bits"
    note += (", each band to its own white" if apart else "") + (f", with gamma {gamma:.2f}." if gamma < 1 else ".")
    return Stretch(low, high, gamma, note)
