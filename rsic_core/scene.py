"""A large scene, described tile by tile without ever being held in memory."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Protocol

from rsic_core.errors import InputError
from rsic_core.explanation import Explanation
from rsic_core.files import JSON, json_line
from rsic_core.geojson import to_geojson
from rsic_core.imagery import Raster
from rsic_core.imagery.picture import Box, nothing_to_describe
from rsic_core.imagery.tiles import LARGE_SIDE, Window, tile_grid, tile_size_for, with_margin
from rsic_core.models.cores import in_parallel
from rsic_core.models.detector import Detector
from rsic_core.models.features import FeatureExtractor
from rsic_core.models.merging import Sighting, merge_sightings, moved
from rsic_core.models.objects import DetectedObject, ranked
from rsic_core.models.search import SearchOptions
from rsic_core.records import Observation, SceneRecord, Source, Tile

_LEAST_COVERAGE = 0.1
_LEAST_INSIDE = 0.2  # of an object, for a tile's caption to be told of it


class Describer(Protocol):
    """What a scene needs of a captioner."""

    @property
    def encoder(self) -> FeatureExtractor: ...
    @property
    def detector(self) -> Detector | None: ...
    @property
    def model_source(self) -> Source: ...
    @property
    def detector_source(self) -> Source | None: ...
    def explain_many(
        self, images: Iterable[Observation], *, options: SearchOptions | None = None
    ) -> Iterator[Explanation]: ...


@dataclass(eq=False, repr=False)
class Scene:
    """`scan` describes the tiles. A tile keeps only its caption; `observe` gives its maps again."""

    captioner: Describer
    raster: Raster
    tile_size: int
    grid: list[Window]
    columns: int
    options: SearchOptions | None = None
    tiles: list[Tile] = field(default_factory=list)
    _sightings: list[Sighting] = field(default_factory=list)

    @classmethod
    def of(
        cls, captioner: Describer, raster: Raster, tile_size: int | None = None, options: SearchOptions | None = None
    ) -> Scene:
        size = tile_size_for(raster) if tile_size is None else tile_size
        return cls(captioner, raster, size, *tile_grid(raster.width, raster.height, size), options)

    @classmethod
    def if_tiled(
        cls, captioner: Describer, raster: Raster, tile_size: int | None = None, options: SearchOptions | None = None
    ) -> Scene | None:
        """None where the picture is described as one: by its size, or on request with a tile size of 0."""
        large = max(raster.width, raster.height) > LARGE_SIDE
        return cls.of(captioner, raster, tile_size, options) if (large if tile_size is None else tile_size) else None

    @property
    def _whole(self) -> Window:
        return 0, 0, self.raster.width, self.raster.height

    @property
    def done(self) -> bool:
        return len(self.tiles) == len(self.grid)

    @property
    def objects(self) -> tuple[DetectedObject, ...]:
        """Merged across tile edges and ranked over the scene."""
        return ranked(merge_sightings(self._sightings, self.columns, self._whole[2:]))

    def scan(self, advance: Callable[[Scene], list[Tile]] | None = None) -> Iterator[list[Tile]]:
        """The remaining tiles, a few at a time. `advance` is for a caller who takes turns with others."""
        while not self.done:
            yield (advance or Scene.advance)(self)

    def advance(self, count: int = 8) -> list[Tile]:
        boxes = self.grid[len(self.tiles) : len(self.tiles) + count]
        looks = list(in_parallel(self.look, boxes))
        results = self.captioner.explain_many((seen for seen, _ in looks if seen), options=self.options)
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
        seen = self.look(self.grid[index])[0] if index in range(len(self.grid)) else None
        if seen is None:
            raise InputError("That tile holds nothing to describe.")
        return seen

    def look(self, box: Window) -> tuple[Observation | None, Sighting]:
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
        encoder = self.captioner.encoder
        return Observation(picture, encoder(picture), ranked(in_tile), encoder.identity), (window, in_scene)

    def record(self) -> SceneRecord:
        raster, sources = self.raster, (self.captioner.model_source, self.captioner.detector_source)
        facts = raster.name, raster.width, raster.height, raster.notes
        return SceneRecord(*facts, *sources, self.tile_size, list(self.tiles), self.objects)

    def to_dict(self) -> JSON:
        return self.record().to_dict()

    def to_json(self) -> str:
        return json_line(self.to_dict())

    def to_geojson(self) -> JSON:
        return to_geojson(self.record(), self.raster)


def _area(box: Box) -> float:
    return (box[2] - box[0]) * (box[3] - box[1])
