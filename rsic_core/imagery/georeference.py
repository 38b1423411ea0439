"""Pixel positions to longitude and latitude."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from affine import Affine
from rasterio import warp
from rasterio._err import CPLE_BaseError
from rasterio.crs import CRS
from rasterio.io import DatasetReader

Point = tuple[float, float]

_EARTH_RADIUS = 6_371_000


@dataclass(frozen=True)
class Georeference:
    crs: CRS
    transform: Affine
    metres_per_pixel: float

    @classmethod
    def of(cls, source: DatasetReader, to_stored: Affine) -> Georeference | None:
        """None where the file does not say where on Earth it lies."""
        if not source.crs or source.transform.is_identity:
            return None
        transform = source.transform @ to_stored
        x, y = ~to_stored @ (source.width / 2, source.height / 2)
        try:
            centre, *neighbours = cls(source.crs, transform, 0).to_wgs84([(x, y), (x + 1, y), (x, y + 1)])
        except CPLE_BaseError:  # a local or planetary system
            return None
        # Measured on the ground, since a unit of Web Mercator or a degree is no fixed length.
        shrink = math.cos(math.radians(centre[1]))
        degrees = [
            math.hypot(((lon - centre[0] + 180) % 360 - 180) * shrink, lat - centre[1]) for lon, lat in neighbours
        ]
        metres = math.radians(math.sqrt(math.prod(degrees))) * _EARTH_RADIUS
        return cls(source.crs, transform, metres) if 0 < metres < math.inf else None

    def to_wgs84(self, points: Sequence[Point]) -> list[Point]:
        xs, ys = zip(*(self.transform @ point for point in points), strict=True)
        return list(zip(*warp.transform(self.crs, "EPSG:4326", xs, ys), strict=True))
