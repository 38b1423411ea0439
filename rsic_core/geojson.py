"""The tiles and boxes of a scene or a single picture, as GeoJSON in WGS84."""

from collections.abc import Iterable, Iterator
from itertools import batched, chain

import numpy as np
from pydantic_core import to_jsonable_python

from rsic_core.errors import InputError
from rsic_core.files import JSON
from rsic_core.imagery import Picture, Raster
from rsic_core.imagery.picture import corners_of
from rsic_core.models.objects import DetectedObject
from rsic_core.records import Source, Tile

_AT_ONCE = 2000  # shapes that are projected together


def feature_collection(place: Picture | Raster, model: Source, detector: Source | None, shapes: Iterable[JSON]) -> JSON:
    about = {"type": "FeatureCollection", "file": place.name, "model": model, "detector": detector}
    return {**to_jsonable_python(about), "features": list(shapes)}


def features(
    place: Picture | Raster, model: Source, tiles: Iterable[Tile], objects: Iterable[DetectedObject] = ()
) -> Iterator[JSON]:
    if not place.georeference:
        needed = "an affine transform and a coordinate system of the Earth, inside the file"
        raise InputError(f"{place.name} has no GeoJSON: it is not georeferenced by {needed}.")
    captions = ((corners_of(t.box), {"kind": "tile", "model": model.name, **vars(t)}) for t in tiles if t.caption)
    boxes = ((one.outline, {"kind": "object", "rank": rank, **one.to_dict()}) for rank, one in enumerate(objects, 1))
    for shapes in batched(chain(captions, boxes), _AT_ONCE, strict=False):
        rings = place.georeference.rings(np.array([outline for outline, _ in shapes]))
        for ring, (_, properties) in zip(rings, shapes, strict=True):
            properties.pop("corners", None)
            geometry = ring and {"type": "Polygon", "coordinates": [ring]}
            yield {"type": "Feature", "properties": properties, "geometry": geometry}
