"""Where a large scene is cut."""

from itertools import pairwise
from numbers import Real

from rsic_core.errors import InputError
from rsic_core.imagery.picture import Window
from rsic_core.imagery.raster import MAX_SIDE, Raster

TILE_METRES = 128  # about what a training picture covers
DEFAULT_TILE, MIN_TILE = 512, 64
_MARGIN = 0.125  # of a tile's side, which the detector sees beyond it


def tile_size_for(raster: Raster) -> int:
    if not raster.georeference:
        return DEFAULT_TILE
    return min(max(round(TILE_METRES / raster.georeference.metres_per_pixel), 224), MAX_SIDE)


def tile_grid(width: int, height: int, size: int) -> tuple[list[Window], int]:
    """Tiles of nearly `size` that cover the scene exactly, row by row, and how many are in a row."""
    if not isinstance(size, Real) or not size >= MIN_TILE:
        raise InputError(f"A tile must be at least {MIN_TILE} pixels wide, not {size!r}.")
    columns, rows = max(1, round(width / size)), max(1, round(height / size))
    xs, ys = ([round(side / count * n) for n in range(count + 1)] for side, count in ((width, columns), (height, rows)))
    return [(x0, y0, x1, y1) for y0, y1 in pairwise(ys) for x0, x1 in pairwise(xs)], columns


def with_margin(tile: Window, width: int, height: int) -> Window:
    x0, y0, x1, y1 = tile
    margin = round(_MARGIN * min(x1 - x0, y1 - y0))
    return max(0, x0 - margin), max(0, y0 - margin), min(width, x1 + margin), min(height, y1 + margin)
