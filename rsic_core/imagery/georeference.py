"""Pixel positions to longitude and latitude."""

import math
from dataclasses import dataclass

import numpy as np
from affine import Affine
from rasterio import warp
from rasterio._err import CPLE_BaseError
from rasterio.crs import CRS
from rasterio.io import DatasetReader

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
        centre, *neighbours = cls(source.crs, transform, 0).to_wgs84(np.array([(x, y), (x + 1, y), (x, y + 1)]))
        # Measured on the ground, since a unit of Web Mercator or a degree is no fixed length.
        east, north = (np.subtract(neighbours, centre).T + 180) % 360 - 180
        degrees = np.hypot(east * math.cos(math.radians(centre[1])), north)
        metres = math.radians(math.sqrt(math.prod(degrees))) * _EARTH_RADIUS
        return cls(source.crs, transform, metres) if 0 < metres < math.inf else None

    def to_wgs84(self, points: np.ndarray) -> np.ndarray:
        """(points, 2). NaN for one off the Earth, as a world map's corners are, and in a local system."""
        try:
            places = np.transpose(warp.transform(self.crs, "EPSG:4326", *(self.transform @ tuple(points.T))))
        except CPLE_BaseError:  # one such point fails the whole call
            halves = np.array_split(points, 2)
            return np.vstack([self.to_wgs84(half) for half in halves]) if len(points) > 1 else np.full((1, 2), np.nan)
        return np.where(abs(places[:, 1:]) < 92, places.clip((-np.inf, -90), (np.inf, 90)), np.nan)

    def rings(self, corners: np.ndarray) -> list[list[list[float]] | None]:
        """Of (shapes, 4, 2): closed, anticlockwise, and in one piece at the antimeridian. None if off the Earth."""
        # Quarters of the sides show which way round the Earth a side goes.
        path = corners[:, :, None] + (np.roll(corners, -1, 1) - corners)[:, :, None] * np.arange(4)[:, None] / 4
        places = self.to_wgs84(path.reshape(-1, 2)).reshape(len(corners), -1, 2)
        longitudes = np.unwrap(places[..., 0], period=360)
        middle, all_round = longitudes.mean(1), np.ptp(longitudes, 1) >= 360
        places[..., 0] = longitudes - np.where(all_round, middle, 360 * ((middle + 180) // 360))[:, None]
        places[abs(longitudes[:, -1] - longitudes[:, 0]) > 180] = np.nan  # it goes round a pole
        rings = places[:, [0, 4, 8, 12, 0]].round(8)
        clockwise = (np.diff(rings[..., 0]) * (rings[:, 1:, 1] + rings[:, :-1, 1])).sum(1) > 0
        rings[clockwise] = rings[clockwise, ::-1]
        return [ring.tolist() if np.isfinite(ring).all() else None for ring in rings]
