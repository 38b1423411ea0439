"""Where a large scene is cut."""

from itertools import pairwise

import numpy as np

from rsic_core.errors import InputError
from rsic_core.imagery.raster import MAX_SIDE, Raster

Window = tuple[int, int, int, int]  # x0, y0, x1, y1

LARGE_SIDE = 1024
TILE_METRES = 128  # about what a training picture covers
DEFAULT_TILE, MIN_TILE = 512, 64
_MARGIN = 0.125  # of a tile's side, which the detector sees beyond it


def tile_size_for(raster: Raster) -> int:
    if not raster.georeference:
        return DEFAULT_TILE
    return int(np.clip(round(TILE_METRES / raster.georeference.metres_per_pixel), 224, MAX_SIDE))


def tile_grid(width: int, height: int, size: int) -> tuple[list[Window], int]:
    """Tiles of nearly `size` that cover the scene exactly, row by row, and how many are in a row."""
    if size < MIN_TILE:
        raise InputError(f"A tile must be at least {MIN_TILE} pixels wide.")
    xs, ys = (
        np.linspace(0, side, max(1, round(side / size)) + 1).round().astype(int).tolist() for side in (width, height)
    )
    return [(x0, y0, x1, y1) for y0, y1 in pairwise(ys) for x0, x1 in pairwise(xs)], len(xs) - 1


def with_margin(tile: Window, width: int, height: int) -> Window:
    x0, y0, x1, y1 = tile
    margin = round(_MARGIN * min(x1 - x0, y1 - y0))
    return max(0, x0 - margin), max(0, y0 - margin), min(width, x1 + margin), min(height, y1 + margin)
