"""Observes pictures for visitors, and remembers them, so that a question runs only the decoder."""

import threading
from dataclasses import dataclass, field
from pathlib import Path

from cachetools import TTLCache

from rsic_app.limits import Limits
from rsic_app.questions import Question
from rsic_app.registry import Registry
from rsic_app.scheduler import Scheduler
from rsic_core.captioner import Captioner
from rsic_core.explanation import Explanation
from rsic_core.imagery import Picture, Raster
from rsic_core.imagery.picture import Box
from rsic_core.records import Observation
from rsic_core.scene import Scene
from rsic_lab.covering import with_covers


@dataclass(frozen=True)
class Subject:
    """The pixels in question: a file, or one tile of a scene."""

    path: Path
    bands: tuple[int, ...] | None = None
    tile: int = 0
    tile_size: int | None = None
    scene: Scene | None = field(default=None, compare=False)  # any with these tiles will do


def _observations() -> TTLCache[object, Observation]:
    return TTLCache(96 << 20, 900, getsizeof=lambda seen: seen.picture.pixels.nbytes + seen.features.nbytes)


@dataclass(frozen=True)
class Workbench:
    registry: Registry
    limits: Limits
    scheduler: Scheduler = field(default_factory=Scheduler)
    _seen: TTLCache[object, Observation] = field(default_factory=_observations)
    _lock: threading.Lock = field(default_factory=threading.Lock)
    _reading: threading.Semaphore = field(default_factory=lambda: threading.Semaphore(4))  # bounds decoding's memory

    def answer(self, subject: Subject, question: Question, captioner: Captioner) -> Explanation:
        seen = self._observe(subject, question.covered, captioner)
        return self.scheduler.run(lambda: question.put(captioner, seen))

    def overview(self, raster: Raster) -> Picture:
        with self._reading:
            return raster.read(max_side=1024, quick=True)

    def _observe(self, subject: Subject, covered: tuple[Box, ...], captioner: Captioner) -> Observation:
        """The encoder and the detector run again only when the pixels, or they themselves, have changed."""
        key = (subject, covered, captioner.encoder.identity, captioner.detector_source)
        with self._lock:
            seen = self._seen.get(key)
        if not seen:
            source = self._source(subject, covered, captioner)
            seen = self.scheduler.run(lambda: captioner.observe(source))
            with self._lock:
                self._seen[key] = seen
        return seen

    def _source(self, subject: Subject, covered: tuple[Box, ...], captioner: Captioner) -> Picture | Observation:
        if covered:
            return with_covers(self._observe(subject, (), captioner).picture, covered)
        if scene := subject.scene:
            return self.scheduler.run(lambda: scene.observe(subject.tile))
        with self._reading, self.limits.open(subject.path, subject.bands) as raster:
            return raster.read()
