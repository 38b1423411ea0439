"""Answers the explain page's questions. The types are those of static/explain.d.ts."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from heapq import nlargest
from pathlib import Path

from rsic_app.guards import uploaded
from rsic_app.questions import Comparison, Question
from rsic_app.scenes import OpenScene, OpenScenes
from rsic_app.workbench import Subject, Workbench
from rsic_core.captioner import Captioner
from rsic_core.errors import InputError
from rsic_core.explanation import Explanation
from rsic_core.files import JSON
from rsic_core.hashing import key_of
from rsic_core.imagery import Raster
from rsic_core.models.search import SearchOptions
from rsic_core.paths import EXAMPLES
from rsic_core.records import Tile
from rsic_core.scene import Scene
from rsic_core.viewer.pages import viewer_data
from rsic_lab.tiling import LARGE_SIDE, scene_if_tiled

_OBJECTS_LISTED = 500
_SCREENSHOT_SIDE = 1536


@dataclass(frozen=True)
class Facts:
    """What the controls need to know of the file, the models and the results."""

    band_count: int
    large: bool
    whole: bool
    georeferenced: bool
    most_steps: int
    rethinks: bool
    wordings: list[str]
    searches: list[SearchOptions]  # each model's
    tile_size: int | None = None
    words: list[list[str]] = field(default_factory=list)  # each model's
    hidden_objects: list[int | None] = field(default_factory=list)  # the object that each hidden box is


@dataclass(frozen=True)
class Answer:
    """It has results, a scene or a refusal."""

    question: Question
    facts: Facts
    results: list[JSON] = field(default_factory=list)
    scene: JSON | None = None
    refusal: str | None = None  # of a new file that other bands or tiles may mend


@dataclass(frozen=True)
class Scanned:
    start: int
    tiles: list[Tile]
    objects: list[JSON] | None  # once every tile is done


@dataclass(frozen=True)
class Opened:
    """A question with its file and models at hand."""

    question: Question
    path: Path
    raster: Raster
    models: list[Captioner]

    @property
    def whole(self) -> bool:
        """A picture that is only just large, and no map, is most likely a screenshot of one place."""
        asked, side = self.question, max(self.raster.width, self.raster.height)
        if asked.whole is not None:
            return asked.whole
        return asked.tile_size is None and side < _SCREENSHOT_SIDE and not self.raster.georeference

    @property
    def facts(self) -> Facts:
        configs = [model.config for model in self.models]
        return Facts(
            band_count=self.raster.band_count,
            large=max(self.raster.width, self.raster.height) > LARGE_SIDE,
            whole=self.whole,
            georeferenced=bool(self.raster.georeference),
            most_steps=max(config.max_steps for config in configs),
            rethinks=any(config.rethinks for config in configs),
            wordings=list(dict.fromkeys(wording for config in configs for wording in config.wordings)),
            searches=[self.question.search(model) for model in self.models],
        )

    @property
    def scene_key(self) -> str:
        """Of all that a scene's tiles depend on. A question thus finds its scene again, or makes it anew."""
        asked, search = self.question, self.question.search(self.models[0])
        return key_of(self.path, asked.band_numbers, asked.tile_size, asked.model, asked.detector, search)


@dataclass(frozen=True)
class Answers:
    bench: Workbench
    scenes: OpenScenes = field(default_factory=OpenScenes)

    def open(self, question: Question) -> Opened:
        path = EXAMPLES.get(question.file) or uploaded(question.file)
        raster = self.bench.limits.open(path, question.band_numbers)
        names = [question.model, question.other_model] if question.other_model else [question.model]
        models = [self.bench.registry.captioner(name, question.detector) for name in names]
        return Opened(question.fitted(models), path, raster, models)

    def answer(
        self, visitor: str, question: Question, before: Sequence[Sequence[str]] = (), new_file: bool = False
    ) -> Answer:
        """`before` is each model's words on screen, for the answer to be compared with."""
        opened = self.open(question)
        try:
            if question.tile is None and (scene := self.scene(visitor, opened)):
                return _scene_answer(opened, scene)
            return _picture_answer(opened, *self.results(visitor, opened), before)
        except InputError as error:
            facts = opened.facts
            if new_file and (facts.band_count > 3 or facts.large):
                return Answer(opened.question, facts, refusal=str(error))
            raise

    def results(self, visitor: str, opened: Opened) -> tuple[list[Explanation], Scene | None]:
        """Each model's, and the scene if they are of a tile."""
        question, subject, scene = opened.question, Subject(opened.path, opened.question.band_numbers), None
        if question.tile is not None:
            kept = self.scenes.get(visitor, opened.scene_key)
            scene = kept.scene if kept else self._new_scene(opened)
            if not scene or question.tile not in range(len(scene.grid)):
                raise InputError(f"{opened.raster.name} has no such tile.")
            subject = replace(subject, tile=question.tile, tile_size=scene.tile_size, scene=scene)
        return [self.bench.answer(subject, question, model) for model in opened.models], scene

    def scene(self, visitor: str, opened: Opened) -> OpenScene | None:
        """None if the picture is described as one."""
        if opened.whole:
            return None
        if not (kept := self.scenes.get(visitor, opened.scene_key)) and (scene := self._new_scene(opened)):
            kept = OpenScene.of(scene, self.bench.overview(opened.raster))
            self.scenes.add(visitor, opened.scene_key, kept)
        return kept

    def scan(self, visitor: str, question: Question, have: int) -> Scanned:
        """The tiles after those that the page has, so that a lost answer loses nothing."""
        if not (kept := self.scene(visitor, self.open(question))):
            raise InputError("This picture is described as one, so it has no tiles.")
        scene = kept.scene
        start = max(0, min(have, len(scene.tiles)))
        if start == len(scene.tiles) and not scene.done:
            self.bench.scheduler.advance(scene)
        tiles = scene.tiles[start:]
        done = start + len(tiles) == len(scene.grid)
        listed = nlargest(_OBJECTS_LISTED, scene.each_object() if done else (), key=lambda found: found.importance)
        return Scanned(start, tiles, [found.to_dict() for found in listed] if done else None)

    def _new_scene(self, opened: Opened) -> Scene | None:
        question, model = opened.question, opened.models[0]
        size = 0 if opened.whole else question.tile_size
        return self.bench.limits.allowed(scene_if_tiled(model, opened.raster, size, question.search(model)))


def _scene_answer(opened: Opened, kept: OpenScene) -> Answer:
    scene, raster = kept.scene, opened.raster
    drawn = {
        "key": opened.scene_key,
        "file": raster.name,
        "width": raster.width,
        "height": raster.height,
        "picture": kept.overview_url,
        "notes": kept.notes,
        "model": scene.model,
        "detector": scene.detector,
        "grid": scene.grid,
    }
    question = replace(opened.question, text="", prefix="", covered=(), hidden=())
    return Answer(question, replace(opened.facts, tile_size=scene.tile_size), scene=drawn)


def _picture_answer(
    opened: Opened, results: list[Explanation], scene: Scene | None, before: Sequence[Sequence[str]]
) -> Answer:
    words = [[word.text for word in result.words] for result in results]
    facts = replace(
        opened.facts,
        searches=[result.options for result in results],
        tile_size=scene.tile_size if scene else None,
        words=words,
        hidden_objects=opened.question.hidden_among(results[0].objects),
    )
    changes = [asdict(Comparison.of(old, new)) for old, new in zip(before, words, strict=False)]
    shown: list[JSON] = [
        {**viewer_data(result), "comparison": changes[side] if side < len(changes) else None}
        for side, result in enumerate(results)
    ]
    return Answer(opened.question, facts, shown)
