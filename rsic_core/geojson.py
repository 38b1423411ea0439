"""The tiles and boxes of a scene's or a single picture's JSON, as GeoJSON in WGS84."""

import math
from collections.abc import Iterator, Sequence
from itertools import batched, chain, pairwise
from pathlib import Path
from typing import Any

from rsic_core.errors import InputError
from rsic_core.imagery import Raster
from rsic_core.imagery.georeference import Point
from rsic_core.storage import atomic, json_line

_AT_ONCE = 2000  # shapes that are projected together


def to_geojson(result: dict[str, Any], raster: Raster) -> dict[str, Any]:
    return _header(result) | {"features": list(_features(result, raster))}


def write_geojson(result: dict[str, Any], raster: Raster, path: Path) -> None:
    """A feature at a time, since a town has over a hundred thousand cars."""
    with atomic(path) as partial, partial.open("w", encoding="utf-8") as file:
        file.write(json_line(_header(result)).removesuffix("}") + ',"features":[')
        file.writelines("," * bool(n) + json_line(feature) for n, feature in enumerate(_features(result, raster)))
        file.write("]}")


def _header(result: dict[str, Any]) -> dict[str, Any]:
    return {"type": "FeatureCollection", **{key: result[key] for key in ("file", "model", "detector")}}


def _features(result: dict[str, Any], raster: Raster) -> Iterator[dict[str, Any]]:
    if not raster.georeference:
        raise InputError(f"{raster.name} is not georeferenced, so it has no GeoJSON.")
    whole = {"box": (0, 0, raster.width, raster.height), **{key: result.get(key) for key in ("caption", "cautions")}}
    tiles = ({"kind": "tile", **tile} for tile in result.get("tiles", [whole]) if tile["caption"])
    objects = ({"kind": "object", "rank": rank, **found} for rank, found in enumerate(result["objects"], 1))
    for shapes in batched(chain(tiles, objects), _AT_ONCE, strict=False):
        outlines = [shape.pop("corners", None) or _corners(shape["box"]) for shape in shapes]
        points = raster.georeference.to_wgs84([point for outline in outlines for point in outline])
        for index, shape in enumerate(shapes):
            geometry = {"type": "Polygon", "coordinates": [_ring(points[4 * index : 4 * index + 4])]}
            yield {"type": "Feature", "properties": shape, "geometry": geometry}


def _corners(box: Sequence[float]) -> list[Point]:
    x0, y0, x1, y1 = box
    return [(x0, y0), (x1, y0), (x1, y1), (x0, y1)]


def _ring(points: list[Point]) -> list[Point]:
    """Closed and anticlockwise, as GeoJSON asks, and in one piece at the antimeridian."""
    first = points[0][0]
    ring = [(round(first + math.remainder(lon - first, 360), 8), round(lat, 8)) for lon, lat in [*points, points[0]]]
    return ring[::-1] if sum((x1 - x0) * (y1 + y0) for (x0, y0), (x1, y1) in pairwise(ring)) > 0 else ring
