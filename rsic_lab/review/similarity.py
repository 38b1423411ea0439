"""What the picture-text model adds to a collection: each caption's fit, and an order by likeness."""

import sqlite3
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from rsic_core.errors import InputError
from rsic_core.hashing import file_hash
from rsic_lab.matching import Matcher
from rsic_lab.review.store import Store

_VECTORS = "items CROSS JOIN vectors ON model = :model AND vectors.content = items.content"


def without_vector(store: Store, collection: int, model: str) -> list[int]:
    query = """SELECT id FROM items WHERE collection = ?
               AND NOT EXISTS (SELECT 1 FROM vectors WHERE model = ? AND content = items.content) ORDER BY id"""
    with store.reading() as database:
        return [item for (item,) in database.execute(query, [collection, model])]


def without_fit(store: Store, collection: int) -> list[int]:
    """A pair has two captions, and no fit."""
    query = """SELECT id FROM items LEFT JOIN fits ON fits.item = id LEFT JOIN pairs ON pairs.item = id
               WHERE collection = ? AND fit IS NULL AND origin IS NULL ORDER BY id"""
    with store.reading() as database:
        return [item for (item,) in database.execute(query, [collection])]


def embed_items(store: Store, matcher: Matcher, items: Sequence[int]) -> dict[int, np.ndarray]:
    """Of those whose picture can be read and is not blank."""
    query = """SELECT path, items.content, vector, suffix, file FROM items
               LEFT JOIN pairs ON pairs.item = id LEFT JOIN copies ON copies.item = coalesce(origin, id)
               LEFT JOIN vectors ON model = ? AND vectors.content = items.content WHERE id = ?"""
    found = {}
    for item in items:
        with store.reading() as database:
            row = database.execute(query, [matcher.name, item]).fetchone()
        with suppress(InputError, OSError):
            found[item] = _vector(row["vector"]) if row["vector"] else _embed(row, matcher, store.path.parent)
    return found


def _embed(row: sqlite3.Row, matcher: Matcher, parent: Path) -> np.ndarray:
    if (path := Path(row["path"])).is_file() and file_hash(path) == row["content"]:
        return matcher.picture(path)
    if not row["file"]:
        raise InputError(f"{path.name} has been moved or changed.")
    with tempfile.TemporaryDirectory(dir=parent) as scratch:  # nothing of an upload may stay in the model's cache
        (copy := Path(scratch, f"picture{row['suffix']}")).write_bytes(row["file"])
        return replace(matcher, cache=Path(scratch)).picture(copy)


def measure_fits(store: Store, matcher: Matcher, vectors: dict[int, np.ndarray]) -> dict[int, float]:
    if not vectors:
        return {}
    with store.reading() as database:
        captions = [
            database.execute("SELECT caption FROM items WHERE id = ?", [item]).fetchone()[0] for item in vectors
        ]
    return dict(zip(vectors, matcher.fit(np.array(list(vectors.values())), captions).tolist(), strict=True))


def save_matches(store: Store, model: str, vectors: dict[int, np.ndarray], fits: dict[int, float]) -> None:
    with store.writing() as database:
        database.executemany(
            "INSERT OR IGNORE INTO vectors SELECT ?, content, ? FROM items WHERE id = ?",
            [(model, vector.astype("<f2").tobytes(), item) for item, vector in vectors.items()],
        )
        database.executemany("INSERT OR IGNORE INTO fits VALUES (?, ?)", fits.items())


def vector_of(store: Store, model: str, item: int) -> np.ndarray | None:
    query = f"SELECT vector FROM {_VECTORS} WHERE id = :item"
    with store.reading() as database:
        row = database.execute(query, {"model": model, "item": item}).fetchone()
    return row and _vector(row["vector"])


def most_like(store: Store, model: str, collection: int, items: Sequence[int], wanted: np.ndarray) -> list[int]:
    """These items of the collection, the best match first. Those with no vector come last."""
    query = f"SELECT id, vector FROM {_VECTORS} WHERE collection = :collection"
    with store.reading() as database:
        rows = database.execute(query, {"model": model, "collection": collection})
        match = {item: float(_vector(vector) @ wanted) for item, vector in rows}
    return sorted(items, key=lambda item: -match.get(item, -np.inf))


def _vector(stored: bytes) -> np.ndarray:
    return np.frombuffer(stored, "<f2").astype(np.float32)
