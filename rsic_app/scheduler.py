"""Shares the models fairly among visitors."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from rsic_core.errors import InputError
from rsic_core.records import Tile
from rsic_core.scene import Scene

BACKLOG = 24  # jobs that may wait
_TILES_A_TURN = 2


class Scheduler:
    """Models run on one thread, first come first served. A scene queues again every few tiles."""

    def __init__(self) -> None:
        self._places = threading.Semaphore(BACKLOG)
        self._worker = ThreadPoolExecutor(1, "models")

    def run[T](self, job: Callable[[], T], wait: bool = False) -> T:
        if not self._places.acquire(blocking=wait):
            raise InputError("The server is busy: try again in a moment.")
        try:
            return self._worker.submit(job).result()
        finally:
            self._places.release()

    def advance(self, scene: Scene) -> list[Tile]:
        return self.run(lambda: scene.advance(_TILES_A_TURN))
