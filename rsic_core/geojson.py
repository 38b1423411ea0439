"""The tiles and boxes of a scene or a single picture, as GeoJSON in WGS84."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import batched, chain

import numpy as np

from rsic_core.errors import InputError
from rsic_core.files import JSON
from rsic_core.imagery import Raster
from rsic_core.imagery.georeference import Point
from rsic_core.records import CaptionRecord, SceneRecord

_AT_ONCE = 2000  # shapes that are projected together


def to_geojson(result: CaptionRecord | SceneRecord, raster: Raster, corner: Point = (0, 0)) -> JSON:
    """`corner` is where the result's picture lies in the raster, if it is a tile."""
    return {**header(result, raster.name), "features": list(features(result, raster, corner))}


def header(result: CaptionRecord | SceneRecord, name: str) -> JSON:
    detector = asdict(result.detector) if result.detector else None
    return {"type": "FeatureCollection", "file": name, "model": asdict(result.model), "detector": detector}


def features(result: CaptionRecord | SceneRecord, raster: Raster, corner: Point = (0, 0)) -> Iterator[JSON]:
    if not raster.georeference:
        raise InputError(f"{raster.name} is not georeferenced, so it has no GeoJSON.")
    tiles = ((_corners(tile.box), {"kind": "tile", **asdict(tile)}) for tile in result.tiles if tile.caption)
    objects = (
        (found.corners or _corners(found.box), {"kind": "object", "rank": rank, **found.to_dict()})
        for rank, found in enumerate(result.objects, 1)
    )
    for shapes in batched(chain(tiles, objects), _AT_ONCE, strict=False):
        rings = raster.georeference.rings(np.add([outline for outline, _ in shapes], corner))
        for ring, (_, properties) in zip(rings, shapes, strict=True):
            properties.pop("corners", None)
            geometry = ring and {"type": "Polygon", "coordinates": [ring]}
            yield {"type": "Feature", "properties": properties, "geometry": geometry}


def _corners(box: Sequence[float]) -> list[Point]:
    x0, y0, x1, y1 = box
    return [(x0, y0), (x1, y0), (x1, y1), (x0, y1)]
