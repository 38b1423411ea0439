"""The review page: what its script can ask of the server. The types are those of static/types.d.ts."""

import base64
import secrets
import tempfile
import threading
from dataclasses import dataclass, field
from pathlib import Path

from cachetools import TTLCache

from rsic_app.desks import IDLE_SECONDS, Desks
from rsic_app.guards import uploaded, uploads_folder
from rsic_app.page import add_page
from rsic_app.uploads import Upload
from rsic_app.workbench import Workbench
from rsic_core.errors import InputError
from rsic_core.paths import EXAMPLES
from rsic_lab.review import labels, queue
from rsic_lab.review.desk import Card, Desk, Item, plain_name
from rsic_lab.review.export import export_reviews
from rsic_lab.review.items import items_at
from rsic_lab.review.summary import Summary, summarize

_CHUNK = 8 << 20


class _Transfers[T]:
    """Uploads or downloads that take several calls, each open only to the desk that began it."""

    def __init__(self) -> None:
        self._under_way: TTLCache[tuple[Desk, str], T] = TTLCache(64, IDLE_SECONDS)
        self._lock = threading.Lock()

    def begin(self, desk: Desk, transfer: T) -> str:
        with self._lock:
            self._under_way[desk, key := secrets.token_urlsafe()] = transfer
        return key

    def get(self, desk: Desk, key: str) -> T:
        with self._lock:
            if (transfer := self._under_way.get((desk, key))) is None:
                raise InputError("That transfer has expired: start it again.")
            self._under_way[desk, key] = transfer  # renews its time
            return transfer

    def finish(self, desk: Desk, key: str) -> None:
        with self._lock:
            self._under_way.pop((desk, key), None)


@dataclass(frozen=True)
class Home:
    name: str
    lead: bool
    team: list[str]
    collections: list[queue.Collection]


@dataclass(frozen=True)
class UploadState:
    done: int
    total: int
    collection: int | None
    problems: list[str]


@dataclass(frozen=True)
class Chunk:
    chunk: str
    next: dict[str, str | int] | None  # the arguments that give the next one


@dataclass(frozen=True)
class ReviewPage:
    bench: Workbench
    desks: Desks
    tags: tuple[str, ...]
    uploads: _Transfers[Upload] = field(default_factory=_Transfers)
    downloads: _Transfers[tempfile.TemporaryDirectory[str]] = field(default_factory=_Transfers)

    def build(self) -> None:
        start = {
            "mode": self.desks.mode,
            "upload_bytes": self.bench.limits.upload_bytes,
            "word_tags": self.tags,
            "item_tags": labels.ITEM_TAGS,
        }
        add_page(
            "review.js",
            [self.home, self.begin_upload, self.continue_upload, self.items, self.locate,
             self.cards, self.item, self.save, self.undo, self.draw, self.summary, self.export_reviews],
            start,
            self.desks,
        )  # fmt: skip

    def home(self, desk: Desk) -> Home:
        team = [plain_name(name) for name in self.desks.accounts] if desk.lead else []
        return Home(desk.name, desk.lead, team, queue.collections(desk.store, desk.name))

    def begin_upload(self, desk: Desk, files: list[str]) -> str:
        """With no files, the bundled examples."""
        paths = list(map(uploaded, files)) or [path for name, path in EXAMPLES.items() if not name.startswith("large")]
        name = (paths[0].name + f" and {len(paths) - 1} more" * (len(paths) > 1)) if files else "examples"
        return self.uploads.begin(desk, Upload.of(paths, name, self.bench, uploads_folder()))

    def continue_upload(self, desk: Desk, key: str) -> UploadState:
        upload = self.uploads.get(desk, key)
        upload.advance(desk.store)
        if upload.done == len(upload.samples):
            self.uploads.finish(desk, key)
        return UploadState(upload.done, len(upload.samples), upload.collection, upload.problems[:100])

    def items(self, desk: Desk, collection: int, filters: queue.Filters) -> list[int]:
        return queue.queue(desk.store, collection, desk.name, filters)

    def locate(self, desk: Desk, run: str, lines: list[int]) -> tuple[int, list[int]]:
        return items_at(desk.store, run, lines)

    def cards(self, desk: Desk, items: list[int]) -> list[Card]:
        return desk.cards(items)

    def item(self, desk: Desk, item: int, settling: bool) -> Item:
        return desk.item(item, settling)

    def save(self, desk: Desk, item: int, answer: labels.Answer, replaces: labels.Answer, settling: bool) -> None:
        if settling:
            desk.require_lead()
        labels.save_answer(desk.store, item, desk.name, answer, settling, self.tags, replaces)

    def undo(self, desk: Desk, collection: int) -> tuple[int, bool]:
        return labels.undo(desk.store, collection, desk.name)

    def draw(self, desk: Desk, collection: int, annotators: list[str], size: int, overlap: float, seed: int) -> int:
        desk.require_lead()
        names, accounts = [plain_name(name) for name in annotators], self.desks.accounts
        if strangers := accounts and set(names) - set(map(plain_name, accounts)):
            raise InputError(f"There is no account for {', '.join(sorted(strangers))}.")
        return queue.draw_sample(desk.store, collection, names, size, overlap, seed)

    def summary(self, desk: Desk, collection: int, sample: int | None) -> Summary:
        desk.require_lead()
        return summarize(desk.store, collection, sample)

    def export_reviews(self, desk: Desk, collection: int, key: str | None = None, offset: int = 0) -> Chunk:
        """The zip, a chunk at a time."""
        desk.require_lead()
        if key is None:
            folder = tempfile.TemporaryDirectory(dir=uploads_folder())
            export_reviews(desk.store, collection, Path(folder.name, "reviews.zip"))
            key = self.downloads.begin(desk, folder)
        with Path(self.downloads.get(desk, key).name, "reviews.zip").open("rb") as file:
            file.seek(offset)
            chunk = file.read(_CHUNK)
        if last := len(chunk) < _CHUNK:
            self.downloads.finish(desk, key)
        return Chunk(base64.b64encode(chunk).decode(), None if last else {"key": key, "offset": offset + _CHUNK})
