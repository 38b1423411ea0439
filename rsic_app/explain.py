"""The explain page: what its script can ask of the server. The types are those of static/types.d.ts."""

import base64
from dataclasses import asdict, dataclass, field
from typing import Literal

from rsic_app.guards import uploaded
from rsic_app.page import Caller, add_page
from rsic_app.questions import Comparison, Question
from rsic_app.scenes import OpenScenes
from rsic_app.workbench import Subject, Workbench
from rsic_core import progress
from rsic_core.captioner import Captioner
from rsic_core.explanation import Explanation
from rsic_core.files import JSON, json_line
from rsic_core.imagery import read_picture
from rsic_core.paths import EXAMPLES
from rsic_core.records import Tile
from rsic_core.viewer.pages import viewer_data
from rsic_lab.tiling import scene_if_tiled

FIRST_EXAMPLE = "storage_tanks.jpg"
_OBJECTS_LISTED = 500


@dataclass(frozen=True)
class Choice:
    """What the page has selected."""

    file: str  # an example's name or an upload's path
    model: str | None = None
    detector: str | None = None
    other_model: str | None = None
    bands: tuple[int, ...] | None = None
    tile_size: int | None = None
    scene: str | None = None
    tile: int = 0


@dataclass(frozen=True)
class Explained:
    band_count: int
    georeferenced: bool
    most_steps: int
    wordings: list[str]
    results: list[JSON] = field(default_factory=list)
    hidden_objects: list[int | None] = field(default_factory=list)
    scene: JSON | None = None


@dataclass(frozen=True)
class Scanned:
    tiles: list[Tile]
    objects: list[JSON] | None  # once every tile is done


@dataclass(frozen=True)
class Work:
    label: str
    done: float
    total: float | None


@dataclass(frozen=True)
class ExplainPage:
    bench: Workbench
    scenes: OpenScenes = field(default_factory=OpenScenes)

    def build(self) -> None:
        registry = self.bench.registry
        start = {
            "models": list(registry.models),
            "detectors": list(registry.detectors),
            "upload_bytes": self.bench.limits.upload_bytes,
            "examples": {name: read_picture(path).to_data_url(80) for name, path in EXAMPLES.items()},
            "file": FIRST_EXAMPLE,
            "answer": self.explain(Caller(), Choice(FIRST_EXAMPLE), Question(), []),
        }
        add_page("explain.js", [self.explain, self.under_way, self.scan, self.export, self.export_scene], start)

    def explain(self, caller: Caller, choice: Choice, question: Question, before: list[list[str]]) -> Explained:
        bench, subject, models = self.bench, self._subject(caller, choice), self._models(choice)
        raster = bench.limits.open(subject.path, choice.bands)
        wordings = list(dict.fromkeys(wording for model in models for wording in model.config.wordings))
        facts = raster.band_count, bool(raster.georeference), max(m.config.max_steps for m in models), wordings
        if not choice.scene:
            options = models[0].options(wording=question.wording_for(models[0]))
            if scene := bench.limits.allowed(scene_if_tiled(models[0], raster, choice.tile_size, options)):
                overview = bench.overview(raster)
                drawn = {"grid": scene.grid, "picture": overview.to_data_url(), "notes": overview.notes}
                return Explained(*facts, scene={**scene.to_dict(), **drawn, "key": self.scenes.add(caller.key, scene)})
        results = [bench.answer(subject, question, model) for model in models]
        shown = [_shown(result, before[side] if side < len(before) else None) for side, result in enumerate(results)]
        return Explained(*facts, shown, question.hidden_among(results[0].objects))

    def under_way(self, caller: Caller) -> list[Work]:
        return [Work(bar.label, bar.n, bar.total) for bar in progress.under_way()]

    def scan(self, caller: Caller, key: str, have: int) -> Scanned:
        """The tiles after those that the page has, so that a lost answer loses nothing."""
        scene = self.scenes.get(caller.key, key)
        if have >= len(scene.tiles):
            self.bench.scheduler.advance(scene)
        objects = [found.to_dict() for found in scene.objects[:_OBJECTS_LISTED]] if scene.done else None
        return Scanned(scene.tiles[have:], objects)

    def export(self, caller: Caller, choice: Choice, question: Question, side: Literal[0, 1], kind: str) -> str:
        subject = self._subject(caller, choice)
        result = self.bench.answer(subject, question, self._models(choice)[-side])
        return _encoded(self.bench.scheduler.run(lambda: result.to_bytes(kind)))

    def export_scene(self, caller: Caller, key: str, kind: str) -> str:
        scene = self.scenes.get(caller.key, key)
        return _encoded(json_line(scene.to_geojson() if kind == "geojson" else scene.to_dict()).encode())

    def _subject(self, caller: Caller, choice: Choice) -> Subject:
        scene = self.scenes.get(caller.key, choice.scene) if choice.scene else None
        return Subject(EXAMPLES.get(choice.file) or uploaded(choice.file), choice.bands, scene, choice.tile)

    def _models(self, choice: Choice) -> list[Captioner]:
        names = [choice.model, choice.other_model] if choice.other_model else [choice.model]
        return [self.bench.registry.captioner(name, choice.detector) for name in names]


def _shown(result: Explanation, before: list[str] | None) -> JSON:
    comparison = asdict(Comparison.of(before, [word.text for word in result.words])) if before else None
    return {**viewer_data(result), "comparison": comparison}


def _encoded(content: bytes) -> str:
    return base64.b64encode(content).decode()
