"""A large scene, described tile by tile without ever being held in memory."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any

from rsic_core.errors import InputError
from rsic_core.explanation import Observation
from rsic_core.geojson import to_geojson
from rsic_core.imagery import Raster
from rsic_core.imagery.picture import Box, nothing_to_describe
from rsic_core.imagery.tiles import Window, tile_grid, tile_size_for, with_margin
from rsic_core.models.cores import in_parallel
from rsic_core.models.merging import Sighting, merge_sightings, moved
from rsic_core.models.objects import DetectedObject, ranked
from rsic_core.storage import json_line

if TYPE_CHECKING:
    from rsic_core.captioner import Captioner

_LEAST_COVERAGE = 0.1
_LEAST_INSIDE = 0.2  # of an object, for a tile's caption to be told of it


@dataclass(frozen=True)
class Tile:
    box: Window
    caption: str | None  # None where the tile is empty
    cautions: tuple[str, ...] = ()


class Scene:
    """`advance` describes the next tiles. A tile keeps only its caption; `observe` gives its maps again."""

    def __init__(self, captioner: Captioner, raster: Raster, tile_size: int | None = None) -> None:
        self.captioner, self.raster = captioner, raster
        self.tile_size = tile_size_for(raster) if tile_size is None else tile_size
        self.grid, self._columns = tile_grid(raster.width, raster.height, self.tile_size)
        self.tiles: list[Tile] = []
        self._sightings: list[Sighting] = []
        self._whole = (0, 0, raster.width, raster.height)

    @property
    def done(self) -> bool:
        return len(self.tiles) == len(self.grid)

    @property
    def objects(self) -> tuple[DetectedObject, ...]:
        """Merged across tile edges and ranked over the scene."""
        return ranked(merge_sightings(self._sightings, self._columns, self._whole[2:]))

    def advance(self, count: int = 8) -> list[Tile]:
        boxes = self.grid[len(self.tiles) : len(self.tiles) + count]
        looks = list(in_parallel(self._look, boxes))
        results = self.captioner.explain_many(seen for seen, _ in looks if seen)
        tiles = []
        for box, (seen, _) in zip(boxes, looks, strict=True):
            result = next(results) if seen else None
            tiles.append(Tile(box, result.caption, tuple(result.cautions)) if result else Tile(box, None))
        self.tiles += tiles
        self._sightings += [sighting for _, sighting in looks]
        if self.done and not any(tile.caption for tile in self.tiles):
            raise nothing_to_describe(self.raster.name)
        return tiles

    def observe(self, index: int) -> Observation:
        """A tile exactly as the scan sees it, for `Captioner.explain`."""
        seen = self._look(self.grid[index])[0] if index in range(len(self.grid)) else None
        if seen is None:
            raise InputError("That tile holds nothing to describe.")
        return seen

    def observations(self) -> Iterator[Observation]:
        """Every tile that holds something."""
        return (seen for seen, _ in in_parallel(self._look, self.grid) if seen)

    def _look(self, box: Window) -> tuple[Observation | None, Sighting]:
        """The detector sees a margin around the tile, so that it finds the objects on its edges whole."""
        window = with_margin(box, *self._whole[2:])
        picture = replace(self.raster.read(box), name=f"{self.raster.name} at {box[0]}, {box[1]}")
        if picture.is_blank or picture.coverage < _LEAST_COVERAGE:
            return None, (window, ())
        in_tile, in_scene = [], []
        for found in self.captioner.detector(self.raster.read(window)) if self.captioner.detector else ():
            part = moved(found, window, box)
            if _area(part.box) > 0:
                in_scene.append(moved(found, window, self._whole))
            if _area(part.box) > _LEAST_INSIDE * _area(found.box):
                in_tile.append(part)
        return Observation(picture, self.captioner.encoder(picture), ranked(in_tile)), (window, in_scene)

    def to_dict(self) -> dict[str, Any]:
        detector = self.captioner.detector_source
        return {
            "file": self.raster.name,
            "width": self.raster.width,
            "height": self.raster.height,
            "notes": self.raster.notes,
            "model": asdict(self.captioner.model_source),
            "detector": asdict(detector) if detector else None,
            "tile_size": self.tile_size,
            "tiles": [asdict(tile) for tile in self.tiles],
            "objects": [found.to_dict() for found in self.objects],
        }

    def to_json(self) -> str:
        return json_line(self.to_dict())

    def to_geojson(self) -> dict[str, Any]:
        return to_geojson(self.to_dict(), self.raster)


def _area(box: Box) -> float:
    return (box[2] - box[0]) * (box[3] - box[1])
