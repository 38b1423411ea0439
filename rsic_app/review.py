"""The review page, and whose desk a request gets in each of the three ways that the app runs."""

import base64
import secrets
import shutil
import tempfile
import threading
import time
import weakref
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cachetools import TTLCache

from rsic_app import UPLOADS
from rsic_app.guards import uploaded
from rsic_app.page import add_page
from rsic_app.uploads import Upload
from rsic_app.workbench import Workbench
from rsic_core.errors import InputError
from rsic_core.storage import EXAMPLES
from rsic_lab.review import labels, queue
from rsic_lab.review.desk import Account, Desk, plain_name
from rsic_lab.review.export import export_reviews
from rsic_lab.review.store import Store
from rsic_lab.review.summary import summarize

_IDLE_SECONDS = 3600
_VISITORS = 200
_CHUNK = 8 << 20


class Desks:
    """Local: a store, and anyone's name. Team: a store and accounts. Public: no store but each visitor's own."""

    def __init__(self, store: Store | None, accounts: dict[str, Account]) -> None:
        self.store, self.accounts = store, accounts
        self.mode = "public" if store is None else "team" if accounts else "local"
        self._try_outs: TTLCache[str, Store] = TTLCache(_VISITORS, _IDLE_SECONDS)
        self._lock = threading.Lock()
        if store is None:
            threading.Thread(target=self._erase_idle, daemon=True).start()

    def _erase_idle(self) -> None:
        while True:
            time.sleep(_IDLE_SECONDS / 60)
            with self._lock:
                self._try_outs.expire()

    def __call__(self, user: str | None, visitor: dict[str, str]) -> Desk:
        if self.store is None:
            return Desk(self._try_out(visitor["key"]), "visitor", lead=True)
        if self.accounts:
            return Desk(self.store, plain_name(user or ""), self.accounts[user or ""].lead)
        return Desk(self.store, plain_name(visitor["name"]), lead=True)

    def _try_out(self, key: str) -> Store:
        with self._lock:
            if (store := self._try_outs.get(key)) is None:
                if len(self._try_outs) == _VISITORS:  # making room would destroy someone's work
                    raise InputError("The server has too many visitors: try again later.")
                store = Store(folder := Path(tempfile.mkdtemp(dir=UPLOADS)))
                weakref.finalize(store, shutil.rmtree, folder, ignore_errors=True)
            self._try_outs[key] = store  # renews its time
            return store


@dataclass(frozen=True)
class _Download:
    folder: tempfile.TemporaryDirectory[str]

    @property
    def path(self) -> Path:
        return Path(self.folder.name, "reviews.zip")


def build(bench: Workbench, desks: Desks, tags: tuple[str, ...]) -> None:
    jobs: TTLCache[tuple[Desk, str], Any] = TTLCache(64, _IDLE_SECONDS)  # uploads and downloads under way
    lock = threading.Lock()

    def job(desk: Desk, key: str, new: object = None) -> Any:
        with lock:
            if (found := new or jobs.get((desk, key))) is None:
                raise InputError("That transfer has expired: start it again.")
            jobs[desk, key] = found
            return found

    def finish(desk: Desk, key: str) -> None:
        with lock:
            jobs.pop((desk, key), None)

    def home(desk: Desk) -> dict[str, Any]:
        team = [plain_name(name) for name in desks.accounts] if desk.lead else []
        return {
            "name": desk.name,
            "lead": desk.lead,
            "team": team,
            "collections": queue.collections(desk.store, desk.name),
        }

    def begin_upload(desk: Desk, files: list[str]) -> str:
        """With no files, the bundled examples."""
        paths = [uploaded(file) for file in files] or [
            path for name, path in EXAMPLES.items() if not name.startswith("large")
        ]
        name = (paths[0].name + f" and {len(paths) - 1} more" * (len(paths) > 1)) if files else "examples"
        job(desk, key := secrets.token_urlsafe(), Upload(paths, name, bench, UPLOADS))
        return key

    def continue_upload(desk: Desk, key: str) -> dict[str, Any]:
        upload = job(desk, key)
        upload.advance(desk.store)
        if upload.done == len(upload.samples):
            finish(desk, key)
        return {
            "done": upload.done,
            "total": len(upload.samples),
            "collection": upload.collection,
            "problems": upload.problems,
        }

    def items(desk: Desk, collection: int, filters: queue.Filters) -> list[int]:
        return queue.queue(desk.store, collection, desk.name, filters)

    def cards(desk: Desk, items: list[int]) -> list[dict[str, Any]]:
        return desk.cards(items)

    def item(desk: Desk, item: int, settling: bool) -> dict[str, Any]:
        return desk.item(item, settling)

    def save(desk: Desk, item: int, answer: labels.Answer, settling: bool) -> None:
        if settling:
            desk.require_lead()
        labels.save_answer(desk.store, item, desk.name, answer, settling, tags)

    def undo(desk: Desk, collection: int) -> tuple[int, bool]:
        return labels.undo(desk.store, collection, desk.name)

    def draw(desk: Desk, collection: int, annotators: list[str], size: int, overlap: float, seed: int) -> int:
        desk.require_lead()
        names = [plain_name(name) for name in annotators]
        if strangers := desks.accounts and set(names) - set(map(plain_name, desks.accounts)):
            raise InputError(f"There is no account for {', '.join(sorted(strangers))}.")
        return queue.draw_sample(desk.store, collection, names, size, overlap, seed)

    def summary(desk: Desk, collection: int, sample: int | None) -> dict[str, Any]:
        desk.require_lead()
        return summarize(desk.store, collection, sample)

    def export(desk: Desk, collection: int, key: str | None = None, offset: int = 0) -> dict[str, Any]:
        """The zip, a chunk at a time."""
        desk.require_lead()
        if key is None:
            download = job(desk, key := secrets.token_urlsafe(), _Download(tempfile.TemporaryDirectory(dir=UPLOADS)))
            export_reviews(desk.store, collection, download.path)
        with job(desk, key).path.open("rb") as file:
            file.seek(offset)
            chunk = file.read(_CHUNK)
        if last := len(chunk) < _CHUNK:
            finish(desk, key)
        return {
            "chunk": base64.b64encode(chunk).decode(),
            "next": None if last else {"key": key, "offset": offset + _CHUNK},
        }

    start = {
        "mode": desks.mode,
        "upload_bytes": bench.limits.upload_bytes,
        "word_tags": tags,
        "item_tags": labels.ITEM_TAGS,
    }
    handlers = [home, begin_upload, continue_upload, items, cards, item, save, undo, draw, summary, export]
    add_page(["judge.js", "lead.js", "review.js"], handlers, start, desks)  # type: ignore[arg-type]
