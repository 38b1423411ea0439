"""Items and their collections: adding them, and keeping a copy of each one that is shown."""

import hashlib
import io
import json
import sqlite3
from collections.abc import Sequence
from pathlib import Path

from PIL import Image

from rsic_core.errors import InputError
from rsic_core.files import JSON, read_json
from rsic_core.hashing import file_hash, key_of
from rsic_core.imagery import read_picture
from rsic_core.validation import validated
from rsic_lab.evaluation.metrics import METRICS_FILE
from rsic_lab.evaluation.results import RESULTS_FILE, RESULTS_VERSION, PictureResult
from rsic_lab.review.comparison import Pairing, add_comparison
from rsic_lab.review.store import Store

_LARGEST_COPY = 30 * 10**6  # a larger file is kept as the pixels that the model was given
_THUMBNAIL = 128


def open_collection(database: sqlite3.Connection, key: str, name: str, source: str | None = None) -> int:
    return database.execute(
        """INSERT INTO collections (key, name, source) VALUES (?, ?, ?)
           ON CONFLICT DO UPDATE SET source = excluded.source RETURNING id""",
        [key, name, source],
    ).fetchall()[0]["id"]


def import_run(store: Store, folder: Path) -> int:
    """Index an evaluation's results. Their maps stay in the file until an item is shown.

    An evaluation of two systems also gives their blind comparison.
    """
    if not (source := (folder / RESULTS_FILE).resolve()).is_file():
        raise InputError(f"{folder} is not an evaluation run: it has no {RESULTS_FILE}.")
    key = file_hash(source)
    with store.writing() as database, source.open("rb") as file:
        collection, start = open_collection(database, key, source.parent.name, str(source)), 0
        if database.execute("SELECT 1 FROM items WHERE collection = ?", [collection]).fetchone():
            return collection
        pairings = []
        for number, line in enumerate(file, 1):
            try:
                result = validated(PictureResult, json.loads(line))
                if result.format_version != RESULTS_VERSION:
                    raise ValueError(result.format_version)
            except ValueError as error:
                raise InputError(f"{source}, line {number}, is not a result of format {RESULTS_VERSION}.") from error
            item = _insert(database, collection, result, start, hashlib.sha256(line).hexdigest())
            if item and result.other_caption is not None:
                pairings.append(Pairing(item, result.caption, result.other_caption))
            start += len(line)
        if pairings:
            add_comparison(database, key_of(key, "against"), _systems_of(folder), pairings)
    return collection


def _systems_of(run: Path) -> tuple[str, str]:
    try:
        metrics = read_json(run / METRICS_FILE)
        first, second = metrics["systems"]
    except InputError, KeyError, TypeError, ValueError:
        return "--model", "--against"
    return first, second


def items_of_run(store: Store, run: str) -> tuple[int, list[int], int | None]:
    """By the hash of a run's results: its collection, the item of each line, and its comparison if it has one."""
    with store.reading() as database:
        query = "SELECT collection, items.id FROM items JOIN collections ON collections.id = collection WHERE key = ?"
        rows = database.execute(f"{query} ORDER BY items.id", [run]).fetchall()
        pair = database.execute(query, [key_of(run, "against")]).fetchone()
    if not rows:
        raise InputError("That evaluation is not open here: start the app with --runs and its folder.")
    return rows[0]["collection"], [row["id"] for row in rows], pair and pair["collection"]


def add_items(store: Store, key: str, name: str, results: Sequence[PictureResult]) -> int:
    """Add pictures, copied at once, to the collection with this key. Returns the collection."""
    copies = list(map(_copy_of, results))
    with store.writing() as database:
        collection = open_collection(database, key, name)
        for result, copy in zip(results, copies, strict=True):
            if item := _insert(database, collection, result):
                database.execute("INSERT INTO copies VALUES (?, ?, ?, ?, ?)", [item, *copy])
    return collection


def names_in(store: Store, key: str) -> tuple[int | None, set[str]]:
    """The collection with this key, if there is one, and the pictures that it has."""
    with store.reading() as database:
        if not (row := database.execute("SELECT id FROM collections WHERE key = ?", [key]).fetchone()):
            return None, set()
        return row["id"], {name for (name,) in database.execute("SELECT name FROM items WHERE collection = ?", row)}


def item_row(store: Store, item: int) -> sqlite3.Row:
    with store.reading() as database:
        row = database.execute(
            """SELECT items.*, source, thumbnail, shown, origin, rival, fit FROM items
               JOIN collections ON collections.id = collection
               LEFT JOIN copies ON copies.item = items.id
               LEFT JOIN pairs ON pairs.item = items.id
               LEFT JOIN fits ON fits.item = items.id WHERE items.id = ?""",
            [item],
        ).fetchone()
    if row is None:
        raise InputError("There is no such item.")
    return row


def shown_data(store: Store, row: sqlite3.Row) -> JSON:
    """What the viewer is given for an item. From the first time on, it comes from the store."""
    if row["shown"]:
        return json.loads(row["shown"])
    if row["origin"]:  # a pair shows the picture alone: maps would tell whose caption is whose
        whole = shown_data(store, item_row(store, row["origin"]))
        shown = {name: whole[name] for name in ("picture", "width", "height")} | {"file": row["name"]}
        with store.writing() as database:
            database.execute(
                "INSERT OR IGNORE INTO copies SELECT ?, thumbnail, ?, suffix, file FROM copies WHERE item = ?",
                [row["id"], json.dumps(shown), row["origin"]],
            )
        return shown
    try:
        with open(row["source"], "rb") as file:
            file.seek(row["line_start"])
            line = file.readline()
        intact = hashlib.sha256(line).hexdigest() == row["line_hash"] and file_hash(Path(row["path"])) == row["content"]
    except OSError:
        intact = False
    if not intact:
        raise InputError(f"{row['name']} cannot be shown: its picture or its evaluation run has been moved or changed.")
    copy = _copy_of(PictureResult(**json.loads(line)))
    with store.writing() as database:
        database.execute("INSERT OR IGNORE INTO copies VALUES (?, ?, ?, ?, ?)", [row["id"], *copy])
    return json.loads(copy[1])


def thumbnail(store: Store, row: sqlite3.Row) -> str | None:
    if row["origin"]:
        row = item_row(store, row["origin"])
    try:
        return row["thumbnail"] or read_picture(row["path"]).to_data_url(_THUMBNAIL)
    except InputError:
        return None


def _insert(
    database: sqlite3.Connection,
    collection: int,
    result: PictureResult,
    start: int | None = None,
    digest: str | None = None,
) -> int | None:
    added = database.execute(
        """INSERT INTO items VALUES (NULL, :collection, :name, :path, :content, :split, :scene, :refs, :caption, :score,
           :confidence, :steps, :disagreement, :suspicion, :start, :digest) ON CONFLICT DO NOTHING""",
        vars(result)
        | {"collection": collection, "refs": json.dumps(result.references), "start": start, "digest": digest},
    )
    if not added.rowcount:
        return None
    if result.fit is not None:
        database.execute("INSERT INTO fits VALUES (?, ?)", [added.lastrowid, result.fit])
    return added.lastrowid


def _copy_of(result: PictureResult) -> tuple[str, str, str, bytes]:
    path = Path(result.path)
    picture = read_picture(path)
    shown = result.explanation or {"caption": result.caption, "width": picture.width, "height": picture.height}
    if path.stat().st_size <= _LARGEST_COPY:
        suffix, content = path.suffix, path.read_bytes()
    else:
        Image.fromarray(picture.pixels).save(buffer := io.BytesIO(), "PNG")
        suffix, content = ".png", buffer.getvalue()
    return picture.to_data_url(_THUMBNAIL), json.dumps({**shown, "picture": picture.to_data_url()}), suffix, content
