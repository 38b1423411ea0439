"""The scenes that visitors have open."""

import threading
from dataclasses import dataclass

from cachetools import LRUCache, TTLCache

from rsic_core.imagery import Picture
from rsic_core.scene import Scene

_VISITORS, _SCENES_A_VISITOR, _IDLE_SECONDS = 64, 4, 3600


@dataclass(frozen=True)
class OpenScene:
    scene: Scene
    overview_url: str
    notes: tuple[str, ...]

    @classmethod
    def of(cls, scene: Scene, overview: Picture) -> OpenScene:
        return cls(scene, overview.to_data_url(), overview.notes)


class OpenScenes:
    """Kept by visitor, so that one who opens many does not push out another's."""

    def __init__(self) -> None:
        self._by_visitor: TTLCache[str, LRUCache[str, OpenScene]] = TTLCache(_VISITORS, _IDLE_SECONDS)
        self._lock = threading.Lock()

    def add(self, visitor: str, key: str, scene: OpenScene) -> None:
        with self._lock:
            own = self._by_visitor[visitor] = self._by_visitor.get(visitor) or LRUCache(_SCENES_A_VISITOR)
            own[key] = scene

    def get(self, visitor: str, key: str) -> OpenScene | None:
        with self._lock:
            if not (own := self._by_visitor.get(visitor)):
                return None
            self._by_visitor[visitor] = own  # renews its time
            return own.get(key)
