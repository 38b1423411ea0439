"""The models that a server offers, shared fairly among its visitors."""

import secrets
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from cachetools import TTLCache

from rsic_app.questions import Question
from rsic_core.captioner import Captioner
from rsic_core.errors import InputError
from rsic_core.explanation import Explanation, Observation
from rsic_core.imagery import Raster
from rsic_core.imagery.tiles import is_tiled
from rsic_core.models.checkpoint import bundled_models
from rsic_core.models.detector import BUNDLED, DOTA
from rsic_core.scene import Scene, Tile

BACKLOG = 24  # jobs that may wait for the models
_TILES_A_TURN = 2


@dataclass(frozen=True)
class Limits:
    upload_bytes: int
    pixels: int
    tiles: int
    files: int  # pictures in one upload for review


PRIVATE = Limits(upload_bytes=4000 * 10**6, pixels=2500 * 10**6, tiles=20_000, files=50_000)
PUBLIC = Limits(upload_bytes=200 * 10**6, pixels=100 * 10**6, tiles=144, files=100)


@dataclass(frozen=True)
class Subject:
    """The pixels in question: a file, or one tile of a scene that is being scanned."""

    path: Path
    bands: tuple[int, ...] | None = None
    scene: str | None = None
    tile: int = 0


class Workbench:
    """Models run on one thread, first come first served. A scene queues again every few tiles."""

    def __init__(self, model: str = "default", detector: str | None = BUNDLED, limits: Limits = PRIVATE) -> None:
        self.limits = limits
        first = Captioner.load(model, detector)
        # Visitors choose by these labels, which hold no path. The first of each is the default.
        self.models = _labelled(first.model_source.name, model, bundled_models())
        self.detectors = _labelled(first.detector.name if first.detector else "none", detector, [BUNDLED, DOTA, "none"])
        self._captioners = {(next(iter(self.models)), next(iter(self.detectors))): first}
        self._observations: TTLCache[object, Observation] = TTLCache(96 << 20, 900, getsizeof=_bytes_of)
        self._scenes: TTLCache[str, Scene] = TTLCache(32, 3600)
        self._loading, self._caches = threading.Lock(), threading.Lock()
        self._reading = threading.Semaphore(4)  # bounds the memory that decoding takes
        self._places = threading.Semaphore(BACKLOG)
        self._worker = ThreadPoolExecutor(1, "models")

    def captioner(self, model: str | None = None, detector: str | None = None) -> Captioner:
        key = model, detector = model or next(iter(self.models)), detector or next(iter(self.detectors))
        if model not in self.models or detector not in self.detectors:
            raise InputError("Choose one of the models and detectors that are offered.")
        if key not in self._captioners:
            with self._loading:
                weights = self.detectors[detector]
                if key not in self._captioners:
                    self._captioners[key] = Captioner.load(self.models[model], None if weights == "none" else weights)
        return self._captioners[key]

    def run[T](self, job: Callable[[], T], wait: bool = False) -> T:
        if not self._places.acquire(blocking=wait):
            raise InputError("The server is busy: try again in a moment.")
        try:
            return self._worker.submit(job).result()
        finally:
            self._places.release()

    def open(self, path: Path, bands: Sequence[int] | None = None) -> Raster:
        raster = Raster(path, bands)
        if raster.width * raster.height > self.limits.pixels:
            raise InputError(f"{raster.name} is over this server's limit of {self.limits.pixels // 10**6} megapixels.")
        return raster

    def answer(self, subject: Subject, question: Question, captioner: Captioner) -> Explanation:
        seen = self._observe(subject, question, captioner)
        return self.run(lambda: question.put(captioner, seen))

    def scene_of(self, raster: Raster, captioner: Captioner, tile_size: int | None = None) -> Scene | None:
        """None where the picture is described as one."""
        if not is_tiled(raster, tile_size):
            return None
        scene = Scene(captioner, raster, tile_size)
        if len(scene.grid) > self.limits.tiles:
            raise InputError(
                f"That makes {len(scene.grid):,} tiles, and this server's limit is {self.limits.tiles:,}: "
                "choose larger tiles, or describe the scene as one."
            )
        return scene

    def keep(self, scene: Scene) -> dict[str, Any]:
        """Remember a scene under a new key, and give what its page needs before the first tile."""
        with self._reading:
            overview = scene.raster.read(max_side=1024, quick=True)
        key = secrets.token_urlsafe()
        with self._caches:
            self._scenes[key] = scene
        return scene.to_dict() | {
            "key": key,
            "grid": scene.grid,
            "picture": overview.to_data_url(),
            "notes": overview.notes,
        }

    def scene(self, key: str) -> Scene:
        with self._caches:
            if key not in self._scenes:
                raise InputError("This scene has expired: open it again.")
            self._scenes[key] = scene = self._scenes[key]  # renews its time
        return scene

    def advance(self, scene: Scene) -> list[Tile]:
        return self.run(lambda: scene.advance(_TILES_A_TURN))

    def _observe(self, subject: Subject, question: Question, captioner: Captioner) -> Observation:
        """The encoder and the detector run again only when the pixels, or they themselves, have changed."""
        key = (subject, question.covered, captioner.encoder.identity, captioner.detector_source)
        with self._caches:
            seen = self._observations.get(key)
        if seen:
            return seen
        if question.covered:
            picture = self._observe(subject, Question(), captioner).picture.covered(question.covered)
            seen = self.run(lambda: captioner.observe(picture))
        elif subject.scene:
            scene = self.scene(subject.scene)
            seen = tile = self.run(lambda: scene.observe(subject.tile))
            if captioner is not scene.captioner:
                seen = replace(tile, features=self.run(lambda: captioner.encoder(tile.picture)))
        else:
            with self._reading, self.open(subject.path, subject.bands) as raster:
                picture = raster.read()
            seen = self.run(lambda: captioner.observe(picture))
        with self._caches:
            self._observations[key] = seen
        return seen


def _labelled(label: str, chosen: str | None, others: Sequence[str]) -> dict[str, Any]:
    if label in others and (chosen or "none") != label:
        label += " (yours)"
    return {label: chosen or "none"} | {name: name for name in others}


def _bytes_of(seen: Observation) -> int:
    return seen.picture.pixels.nbytes + seen.features.nbytes
