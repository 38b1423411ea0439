"""The scenes that visitors have open."""

import secrets
import threading

from cachetools import LRUCache, TTLCache

from rsic_core.errors import InputError
from rsic_core.scene import Scene

_VISITORS, _SCENES_A_VISITOR, _IDLE_SECONDS = 64, 4, 3600


class OpenScenes:
    """Kept by visitor, so that one who opens many does not push out another's."""

    def __init__(self) -> None:
        self._by_visitor: TTLCache[str, LRUCache[str, Scene]] = TTLCache(_VISITORS, _IDLE_SECONDS)
        self._lock = threading.Lock()

    def add(self, visitor: str, scene: Scene) -> str:
        with self._lock:
            own = self._by_visitor[visitor] = self._by_visitor.get(visitor) or LRUCache(_SCENES_A_VISITOR)
            own[key := secrets.token_urlsafe()] = scene
        return key

    def get(self, visitor: str, key: str) -> Scene:
        with self._lock:
            if key not in (own := self._by_visitor.get(visitor, LRUCache(0))):
                raise InputError("This scene has expired: open it again.")
            self._by_visitor[visitor] = own  # renews its time
            return own[key]
