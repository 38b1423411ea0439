"""The SQLite file that holds reviews. A call returns only once its change is on disk."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from rsic_core.errors import InputError
from rsic_lab.review.bucket import Bucket
from rsic_lab.review.records import Records

SCHEMA_VERSION = 2


class Store:
    def __init__(self, path: Path, records: Records | None) -> None:
        self.path, self._records, self._one_writer = path, records, threading.Lock()

    @classmethod
    def open(cls, folder: Path, records: Path | None = None, bucket: Bucket | None = None) -> Store:
        """With `records`, that folder is what lasts: `folder` must be new, and is filled from it."""
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        store = cls(folder / "reviews.sqlite", Records(records, bucket) if records else None)
        store._prepare()
        return store

    def _prepare(self) -> None:
        with self._connect() as database:
            version = database.execute("PRAGMA user_version").fetchone()[0]
            if version > SCHEMA_VERSION:
                raise InputError(
                    f"{self.path} has schema {version}, and this rsic reads {SCHEMA_VERSION}: upgrade rsic."
                )
            if version < SCHEMA_VERSION:
                database.execute("PRAGMA journal_mode = WAL")
                database.executescript(Path(__file__).with_name("schema.sql").read_text(encoding="utf-8"))
            if self._records:
                database.execute("PRAGMA synchronous = OFF")
                self._records.restore(database)

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        with self._connect() as database:
            database.execute("BEGIN")
            yield database

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        with self._one_writer, self._connect("Nothing was saved") as database:
            if self._records:
                self._records.begin(database)
            database.execute("BEGIN IMMEDIATE")
            yield database
            if self._records:
                self._records.commit(database)
            else:
                database.execute("COMMIT")

    @contextmanager
    def _connect(self, failure: str = "The review store cannot be opened") -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.path, timeout=30, isolation_level=None)) as database:
                database.row_factory = sqlite3.Row
                database.execute("PRAGMA synchronous = FULL")
                database.execute("PRAGMA foreign_keys = ON")
                yield database
        except sqlite3.Error as error:
            raise InputError(f"{failure}: {error}.") from error
