"""A store's changes as numbered files that are written once, for storage where SQLite's locks cannot be trusted.

A record holds the rows that one transaction added or changed. Reading them in order builds the store again.
"""

import base64
import gzip
import json
import os
import re
import sqlite3
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import TypedDict

from rsic_core.errors import InputError
from rsic_lab.review.bucket import Bucket

FORMAT_VERSION = 2
_TABLES = (  # each refers only to earlier ones
    *("collections", "items", "copies", "labels", "samples", "assignments"),
    *("withdrawals", "comparisons", "pairs", "fits", "vectors"),  # format 1 has none of these
)
_BLOBS = {"copies": "file", "vectors": "vector"}
_READERS = 16  # each read of a bucket waits for the network


class _Record(TypedDict):
    format_version: int
    after: int  # the last earlier record that holds a change
    rows: dict[str, list[dict]]  # by table


class Records:
    def __init__(self, folder: Path, bucket: Bucket | None = None) -> None:
        """`bucket` is the one that is mounted at the folder, if any."""
        self.folder, self._bucket = folder, bucket
        self._unconfirmed: tuple[Path, bytes] | None = None
        self._seen = 0  # the last number that the database has taken in
        self._last = 0  # the last of those that holds a change

    def restore(self, database: sqlite3.Connection) -> None:
        """Fill an empty database. Raises InputError unless every record is there and whole."""
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        names = [name for name in os.listdir(self.folder) if re.fullmatch(r"\d{9}\.json\.gz", name)]
        newest = int(max(names, default="0")[:9])
        with ThreadPoolExecutor(_READERS) as pool:
            while self._seen < newest:
                wanted = range(self._seen + 1, min(newest, self._seen + _READERS) + 1)
                for record in pool.map(self._read, wanted):
                    self._apply(database, record)

    def begin(self, database: sqlite3.Connection) -> None:
        """Take in newer records, such as those of a server that this one replaced, and start to note changes."""
        self._confirm(write_again=True)  # a record after a lost one could never be restored
        while self._path(self._seen + 1).exists():
            self._apply(database, self._read(self._seen + 1))
        database.execute("CREATE TEMP TABLE changed (name, row, PRIMARY KEY (name, row))")
        for table in _TABLES:
            for event in ("INSERT", "UPDATE"):
                database.execute(
                    f"""CREATE TEMP TRIGGER {table}_{event} AFTER {event} ON {table} BEGIN
                        INSERT INTO changed VALUES ('{table}', NEW.rowid) ON CONFLICT DO NOTHING; END"""
                )

    def commit(self, database: sqlite3.Connection) -> None:
        """Write the open transaction's record, and only then let the database keep it."""
        query = "SELECT * FROM {} WHERE rowid IN (SELECT row FROM changed WHERE name = ?) ORDER BY rowid"
        rows = {table: list(map(dict, database.execute(query.format(table), [table]))) for table in _TABLES}
        if not any(rows.values()):
            return
        record = _Record(format_version=FORMAT_VERSION, after=self._last, rows=rows)
        content = gzip.compress(json.dumps(record, default=lambda blob: base64.b64encode(blob).decode()).encode(), 1)
        path, file = self._path(self._seen + 1), None
        try:
            with path.open("xb") as file:  # a bucket uploads the file when it is closed
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            if file:
                with suppress(OSError):
                    path.unlink()
            raise InputError(f"Nothing was saved: the records cannot be written ({error.strerror}).") from error
        self._unconfirmed = path, content
        self._confirm()  # if it fails, nothing shows the change until `begin` finds that the Hub has it
        database.execute("COMMIT")
        self._seen = self._last = self._seen + 1

    def _confirm(self, write_again: bool = False) -> None:
        """Return once the Hub has the last record. Writing it again restarts an upload that the mount gave up."""
        if self._bucket and self._unconfirmed:
            path, content = self._unconfirmed
            if write_again and not self._bucket.has(path.name, len(content)):
                with suppress(OSError):
                    path.write_bytes(content)
            self._bucket.wait_for(path.name, len(content))
        self._unconfirmed = None

    def _path(self, number: int) -> Path:
        return self.folder / f"{number:09}.json.gz"

    def _read(self, number: int) -> _Record | None:
        """None for an empty file, which a write that was cut off leaves."""
        try:
            content = self._path(number).read_bytes()
            return json.loads(gzip.decompress(content)) if content else None
        except (OSError, EOFError, ValueError, zlib.error) as error:
            raise self._broken(number, "is missing or damaged") from error

    def _apply(self, database: sqlite3.Connection, record: _Record | None) -> None:
        number = self._seen + 1
        if record:
            if record["format_version"] > FORMAT_VERSION:
                raise self._broken(number, "is from a newer rsic")
            if record["after"] != self._last:
                raise self._broken(record["after"], "is missing or damaged")
            database.execute("BEGIN IMMEDIATE")
            for table in _TABLES:
                for row in record["rows"].get(table, []):
                    if blob := _BLOBS.get(table):
                        row[blob] = base64.b64decode(row[blob])
                    database.execute(
                        f"INSERT OR REPLACE INTO {table} VALUES ({', '.join('?' * len(row))})", list(row.values())
                    )
            database.execute("COMMIT")
            self._last = number
        self._seen = number

    def _broken(self, number: int, fault: str) -> InputError:
        return InputError(f"The reviews cannot be restored, so nothing is written: {self._path(number)} {fault}.")
