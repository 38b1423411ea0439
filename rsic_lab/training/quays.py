"""Ships at a quay, pasted together. Box sets label ships in open water, so a detector takes a moored one for land."""

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

_LEAST_LENGTH = 40  # pixels in the crop
_UNLIKE_WATER = 30  # levels


def add_quay(crop: Image.Image, box: np.ndarray, land: Image.Image, random: np.random.Generator) -> np.ndarray | None:
    """Paint `land` along one side of the ship in `box`. Returns where it lies, or None if the hull is not clear."""
    x0, y0, x1, y1 = (box.clip(0, 1) * np.tile(crop.size, 2)).astype(int)
    if max(x1 - x0, y1 - y0) < _LEAST_LENGTH or min(x1 - x0, y1 - y0) < 4:
        return None
    pixels = np.asarray(crop, float)
    water = np.median(pixels, (0, 1))
    hull = np.argwhere(np.abs(pixels[y0:y1, x0:x1] - water).max(2) > _UNLIKE_WATER)[:, ::-1] + (x0, y0)
    if len(hull) < _LEAST_LENGTH:
        return None
    spreads, axes = np.linalg.eigh(np.cov(hull.T))
    if spreads[1] < 6 * spreads[0]:  # not long and thin
        return None
    across, along = axes[:, 0] * random.choice([-1, 1]), axes[:, 1]
    half_width = np.percentile((hull - hull.mean(0)) @ across, 98)
    edge = hull.mean(0) + across * half_width * random.uniform(1, 1.7)
    reach = 2 * max(crop.size)
    depth = reach if random.random() < 0.7 else half_width * random.uniform(1.5, 5)  # a shore, or a pier
    corners = [edge + along * reach * side + across * depth * back for side, back in ((-1, 0), (1, 0), (1, 1), (-1, 1))]
    mask = Image.new("L", crop.size)
    ImageDraw.Draw(mask).polygon([tuple(corner) for corner in corners], 255)
    crop.paste(land.resize(crop.size), mask=mask.filter(ImageFilter.GaussianBlur(0.7)))
    return np.asarray(mask) > 0
