"""Where a large scene is cut, and how the boxes of an object that lies across a cut are joined."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, pairwise
from numbers import Real

import numpy as np

from rsic_core.errors import InputError
from rsic_core.imagery.picture import Window
from rsic_core.imagery.raster import MAX_SIDE, Raster
from rsic_core.models.objects import DetectedObject

TILE_METRES = 128  # about what a training picture covers
DEFAULT_TILE, MIN_TILE = 512, 64
_MARGIN = 0.125  # of a tile's side, which the detector sees beyond it
_SAME = 0.5  # intersection over union, within the part of the scene that both tiles saw

Sighting = tuple[Window, Sequence[DetectedObject]]  # what the detector saw of a tile, and its boxes in the scene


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


def moved(found: DetectedObject, source: Window, target: Window) -> DetectedObject:
    """An object of one window of a scene, in the pixels and fractions of another, cut to its edges."""
    shift, size = np.subtract(source[:2], target[:2]), np.subtract(target[2:], target[:2])
    low, high = (np.reshape(found.box, (2, 2)) + shift).clip(0, size)
    sides = np.subtract(source[2:], source[:2]) * (found.width, found.height) if found.corners else high - low
    corners = found.corners and tuple(map(tuple, (found.corners + shift).tolist()))
    width, height = (sides / size).tolist()
    return DetectedObject(found.label, found.confidence, (*low.tolist(), *high.tolist()), width, height, corners)


def merge_sightings(sightings: Iterable[Sighting], columns: int, size: tuple[int, int]) -> Iterator[DetectedObject]:
    """Only neighbours are compared, so the time is linear in tiles, and one row of them is held at a time."""
    recent: dict[int, Sighting] = {}
    groups: dict[tuple[int, int], dict[tuple[int, int], DetectedObject]] = {}  # both by (tile, position in it)
    closing: list[Sighting] = [((0, 0, 0, 0), ())] * (columns + 1)  # empty tiles, which push out the last row
    for tile, sighting in enumerate(chain(sightings, closing)):
        groups |= {(tile, index): {(tile, index): found} for index, found in enumerate(sighting[1])}
        for other in recent.keys() & {tile - 1, tile - columns - 1, tile - columns, tile - columns + 1}:
            for first, second in _matches(sighting, recent[other]):
                joined = groups[other, second] | groups[tile, first]
                groups.update(dict.fromkeys(joined.keys() & groups.keys(), joined))
        recent[tile] = sighting
        if (passed := tile - columns - 1) >= 0:
            leaving = {(passed, n): groups.pop((passed, n)) for n in range(len(recent.pop(passed)[1]))}
            yield from (_joined(list(group.values()), size) for key, group in leaving.items() if key == max(group))


def _matches(first: Sighting, second: Sighting) -> list[tuple[int, int]]:
    low, high = np.maximum(first[0][:2], second[0][:2]), np.minimum(first[0][2:], second[0][2:])
    a, b = (np.reshape([found.box for found in objects], (-1, 2, 2)).clip(low, high) for _, objects in (first, second))
    mine, theirs = (np.flatnonzero((boxes[:, 1] > boxes[:, 0]).all(1)) for boxes in (a, b))  # those that both could see
    a, b = a[mine, None], b[theirs]
    shared = (np.minimum(a[..., 1, :], b[:, 1]) - np.maximum(a[..., 0, :], b[:, 0])).clip(0).prod(-1)
    union = (a[..., 1, :] - a[..., 0, :]).prod(-1) + (b[:, 1] - b[:, 0]).prod(-1) - shared
    rows, columns = np.nonzero(shared > _SAME * union)
    pairs = zip(mine[rows].tolist(), theirs[columns].tolist(), strict=True)
    return [(i, j) for i, j in pairs if first[1][i].label == second[1][j].label]


def _joined(parts: list[DetectedObject], size: tuple[int, int]) -> DetectedObject:
    if len(parts) == 1:
        return parts[0]
    boxes = np.array([part.box for part in parts])
    low, high = boxes[:, :2].min(0), boxes[:, 2:].max(0)
    areas = (boxes[:, 2:] - boxes[:, :2]).prod(1)
    largest = replace(parts[areas.argmax()], confidence=max(part.confidence for part in parts))
    if largest.corners and areas.max() > 0.8 * (high - low).prod():  # one tile saw it whole, and knows its angle
        return largest
    width, height = ((high - low) / size).tolist()
    return DetectedObject(largest.label, largest.confidence, (*low.tolist(), *high.tolist()), width, height)
