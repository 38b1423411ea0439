"""Lists the selected items. The picture-text model is fetched, and reads a collection, when it is first needed."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from functools import partial
from itertools import batched
from weakref import WeakKeyDictionary

import numpy as np

from rsic_app.review.selection import Selection
from rsic_app.scheduler import Scheduler
from rsic_core.progress import under_way
from rsic_lab.matching import Matcher
from rsic_lab.review import similarity
from rsic_lab.review.desk import Desk
from rsic_lab.review.queue import queue
from rsic_lab.review.store import Store

_BATCH = 16  # pictures that are saved together


@dataclass(frozen=True)
class Step:
    label: str
    done: int = 0
    total: int | None = None
    unit: str = "pictures"


@dataclass
class Finder:
    scheduler: Scheduler
    _matcher: Matcher | None = None
    _loader: ThreadPoolExecutor = field(default_factory=lambda: ThreadPoolExecutor(1))
    _unreadable: WeakKeyDictionary[Store, set[int]] = field(default_factory=WeakKeyDictionary)

    def items(self, desk: Desk, selection: Selection) -> list[int] | None:
        """None until `prepare` has done what this selection needs."""
        store, collection, pin = desk.store, selection.place.collection, selection.place.pin
        if (selection.by_likeness and not self._matcher) or self._unread(store, selection):
            return None
        items = queue(store, collection, desk.name, selection.filters)
        if pin and pin.items is not None:
            rank = {item: number for number, item in enumerate(pin.items)}
            items = [item for item in items if item in rank]
            if selection.filters.order == "id":
                items.sort(key=rank.__getitem__)
        if not (selection.by_likeness and (matcher := self._matcher)):
            return items
        wanted = list(matcher.texts([selection.phrase])) if selection.phrase else []
        if selection.like:
            if (picture := similarity.vector_of(store, matcher.name, selection.like)) is None:
                return []  # nothing is like a blank picture
            wanted.append(picture)
        return similarity.most_like(store, matcher.name, collection, items, np.sum(wanted, 0))

    def prepare(self, store: Store, selection: Selection) -> Iterator[Step]:
        """It can be left at any step, and goes on from there the next time."""
        loading = self._loader.submit(self._load)
        while wait([loading], 0.25).not_done:
            yield _download_step()
        matcher, unread = loading.result(), self._unread(store, selection)
        for number, items in enumerate(batched(unread, _BATCH, strict=False)):
            yield Step("The picture-text model is reading", number * _BATCH, len(unread))
            vectors: dict[int, np.ndarray] = {}
            fits = {}
            for item in items:  # other visitors get a turn after each
                vectors |= self.scheduler.run(partial(similarity.embed_items, store, matcher, [item]), wait=True)
            if selection.filters.order == "fit":
                fits = self.scheduler.run(partial(similarity.measure_fits, store, matcher, vectors), wait=True)
            similarity.save_matches(store, matcher.name, vectors, fits)
            self._unreadable.setdefault(store, set()).update(set(items) - set(vectors))

    def _load(self) -> Matcher:
        self._matcher = self._matcher or Matcher.load()
        return self._matcher

    def _unread(self, store: Store, selection: Selection) -> list[int]:
        collection, items = selection.place.collection, set()
        if selection.by_likeness and self._matcher:
            items.update(similarity.without_vector(store, collection, self._matcher.name))
        if selection.filters.order == "fit":
            items.update(similarity.without_fit(store, collection))
        return sorted(items - self._unreadable.get(store, set()))


def _download_step() -> Step:
    if downloads := [work for work in list(under_way.values()) if work.total]:
        return Step(downloads[-1].label, int(downloads[-1].n / 1e6), int((downloads[-1].total or 0) / 1e6), "MB")
    return Step("Loading the picture-text model")
