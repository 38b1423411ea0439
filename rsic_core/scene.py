"""A large scene, described tile by tile. Neither its pixels nor its objects are held in memory."""

import pickle
import sqlite3
import weakref
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

from pydantic_core import to_jsonable_python

from rsic_core.errors import InputError
from rsic_core.explanation import Explanation
from rsic_core.files import JSON, json_line
from rsic_core.geojson import feature_collection, features
from rsic_core.imagery import Raster
from rsic_core.imagery.picture import Window, nothing_to_describe
from rsic_core.models.cores import in_parallel
from rsic_core.models.detector import Detector
from rsic_core.models.features import FeatureExtractor
from rsic_core.models.objects import DetectedObject, ranked
from rsic_core.records import Observation, Source, Tile
from rsic_core.tiles import Sighting, merge_sightings, moved, with_margin

_LEAST_COVERAGE = 0.1
_LEAST_INSIDE = 0.2  # of an object, for a tile's caption to be told of it


@dataclass(eq=False, repr=False)
class Scene:
    """`scan` describes the tiles. A tile keeps only its caption; `observe` gives its maps again."""

    raster: Raster
    tile_size: int
    grid: list[Window]
    columns: int
    model: Source
    detector: Source | None
    encode: FeatureExtractor
    detect: Detector | None
    explain: Callable[[Iterable[Observation]], Iterator[Explanation]]
    tiles: list[Tile] = field(default_factory=list)

    @property
    def done(self) -> bool:
        return len(self.tiles) == len(self.grid)

    @property
    def objects(self) -> tuple[DetectedObject, ...]:
        return ranked(self.each_object())

    def each_object(self) -> Iterator[DetectedObject]:
        """Merged across tile edges, in no order, and one at a time."""
        sightings = (pickle.loads(row[0]) for row in self._store.execute("SELECT * FROM sightings ORDER BY rowid"))
        return merge_sightings(sightings, self.columns, (self.raster.width, self.raster.height))

    def scan(self, advance: Callable[[Scene], list[Tile]] | None = None) -> Iterator[list[Tile]]:
        """The remaining tiles, a few at a time. `advance` is for a caller who takes turns with others."""
        while not self.done:
            yield (advance or Scene.advance)(self)

    def advance(self, count: int = 8) -> list[Tile]:
        boxes = self.grid[len(self.tiles) : len(self.tiles) + count]
        looks = list(in_parallel(self.look, boxes))
        results = self.explain(seen for seen, _ in looks if seen)
        tiles = []
        for box, (seen, _) in zip(boxes, looks, strict=True):
            result = next(results) if seen else None
            tiles.append(Tile(box, result.caption, tuple(result.cautions)) if result else Tile(box, None))
        self._store.executemany("INSERT INTO sightings VALUES (?)", [[pickle.dumps(one)] for _, one in looks])
        self.tiles += tiles
        if self.done and not any(tile.caption for tile in self.tiles):
            raise nothing_to_describe(self.raster.name)
        return tiles

    def observe(self, index: int) -> Observation:
        """A tile exactly as the scan sees it, for `Captioner.explain`."""
        if index in range(len(self.grid)) and (seen := self.look(self.grid[int(index)])[0]):
            return seen
        raise InputError(f"The scene has no tile {index!r} with something to describe.")

    def look(self, box: Window) -> tuple[Observation | None, Sighting]:
        """The detector sees a margin around the tile, so that it finds the objects on its edges whole."""
        window = with_margin(box, self.raster.width, self.raster.height)
        picture = replace(self.raster.read(box), name=f"{self.raster.name} at {box[0]}, {box[1]}")
        if picture.is_blank or picture.coverage < _LEAST_COVERAGE:
            return None, (window, ())
        in_tile, in_scene = [], []
        for found in self.detect(self.raster.read(window)) if self.detect else ():
            part = moved(found, window, box)
            inside, whole = ((x1 - x0) * (y1 - y0) for x0, y0, x1, y1 in (part.box, found.box))
            if inside > 0:
                in_scene.append(moved(found, window, (0, 0, self.raster.width, self.raster.height)))
            if inside > _LEAST_INSIDE * whole:
                in_tile.append(part)
        seen = Observation(picture, self.encode(picture), ranked(in_tile), self.encode.identity, self.detector)
        return seen, (window, in_scene)

    def to_dict(self, with_objects: bool = True) -> JSON:
        raster, objects = self.raster, [found.to_dict() for found in self.objects] if with_objects else []
        about = {"file": raster.name, "width": raster.width, "height": raster.height, "notes": raster.notes}
        made = {"model": self.model, "detector": self.detector, "tile_size": self.tile_size, "tiles": self.tiles}
        return {**to_jsonable_python(about | made), "objects": objects}

    def to_json(self) -> str:
        return json_line(self.to_dict())

    def to_geojson(self) -> JSON:
        shapes = features(self.raster, self.model, self.tiles, self.objects)
        return feature_collection(self.raster, self.model, self.detector, shapes)

    @cached_property
    def _store(self) -> sqlite3.Connection:
        """What the detector saw of each tile, in a temporary file, since a city has millions of cars."""
        store = sqlite3.connect("", check_same_thread=False, cached_statements=0)
        weakref.finalize(self, store.close)
        return store.execute("CREATE TABLE sightings (pickled)").connection
