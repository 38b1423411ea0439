"""Two systems' captions for the same pictures, judged blind. A comparison is a collection whose items are pairs."""

import random
import sqlite3
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from rsic_core.errors import InputError
from rsic_core.hashing import key_of
from rsic_core.text import tokenize
from rsic_lab.evaluation.intervals import Rate
from rsic_lab.review.store import Store


@dataclass(frozen=True)
class Pairing:
    origin: int  # the item whose picture both describe
    first: str
    second: str


@dataclass(frozen=True)
class Preference:
    first: str
    second: str
    identical: int  # pictures that were left out, since both systems say the same
    for_first: list[int]
    for_second: list[int]
    ties: list[int]

    @property
    def rate(self) -> Rate | None:
        """How often the first was preferred, of the pairs in which one was."""
        outcomes = [True] * len(self.for_first) + [False] * len(self.for_second)
        return Rate.of(outcomes) if outcomes else None


def compare(store: Store, first: int, second: int) -> int:
    """The comparison of two collections, on the pictures that both have. Pictures are matched by their content."""
    with store.writing() as database:
        query = """SELECT key, name FROM collections
                   WHERE id = ? AND NOT EXISTS (SELECT 1 FROM comparisons WHERE collection = id)"""
        one, other = (database.execute(query, [number]).fetchone() for number in (first, second))
        if first == second or not (one and other):
            raise InputError("Choose two different collections, neither of which is a comparison.")
        query = "SELECT id, name, content, caption FROM items WHERE collection = ? ORDER BY id"
        theirs = database.execute(query, [second]).fetchall()
        by_content = {row["content"]: row["caption"] for row in theirs}
        by_name = {(row["content"], row["name"]): row["caption"] for row in theirs}  # tells duplicate files apart
        pairings = [
            Pairing(number, caption, by_name.get((content, name), by_content[content]))
            for number, name, content, caption in database.execute(query, [first]).fetchall()
            if content in by_content
        ]
        if not pairings:
            raise InputError(f"{one['name']} and {other['name']} have no picture in common.")
        key = key_of(one["key"], other["key"], len(pairings))
        if (comparison := add_comparison(database, key, (one["name"], other["name"]), pairings)) is None:
            raise InputError(f"{one['name']} and {other['name']} say the same of every picture: nothing to compare.")
    return comparison


def add_comparison(
    database: sqlite3.Connection, key: str, systems: tuple[str, str], pairings: Sequence[Pairing]
) -> int | None:
    """None if no two captions differ. Each system is shown first for a random half of the pictures.

    The pairs are shuffled, so that one who stops early has not judged only the first classes.
    """
    if known := database.execute("SELECT id FROM collections WHERE key = ?", [key]).fetchone():
        return known["id"]
    if not (differing := [pair for pair in pairings if tokenize(pair.first) != tokenize(pair.second)]):
        return None
    first, second = systems if systems[0] != systems[1] else (f"{systems[0]} (first)", f"{systems[1]} (second)")
    name = f"{first} against {second}, blind"
    collection = database.execute("INSERT INTO collections VALUES (NULL, ?, ?, NULL)", [key, name]).lastrowid
    identical = len(pairings) - len(differing)
    database.execute("INSERT INTO comparisons VALUES (?, ?, ?, ?)", [collection, first, second, identical])
    (chance := random.Random(key)).shuffle(differing)
    for pair, place in zip(differing, chance.sample(range(len(differing)), len(differing)), strict=True):
        a, b = (pair.second, pair.first) if (swapped := place % 2) else (pair.first, pair.second)
        item = database.execute(
            """INSERT INTO items (collection, name, path, content, split, scene, refs, caption)
               SELECT ?, name, path, content, split, scene, refs, ? FROM items WHERE id = ?""",
            [collection, a, pair.origin],
        ).lastrowid
        database.execute("INSERT INTO pairs VALUES (?, ?, ?, ?)", [item, pair.origin, b, swapped])
    return collection


def unstyled(caption: str) -> str:
    """Capitals and punctuation would tell an annotator which system wrote it."""
    return " ".join(filter(None, (word.strip(".,;:!?") for word in caption.lower().split())))


def preference_in(
    database: sqlite3.Connection, collection: int, verdicts: Mapping[int, str | None]
) -> Preference | None:
    """From the settled verdicts. None for a collection that is no comparison."""
    query = "SELECT first, second, identical FROM comparisons WHERE collection = ?"
    if not (row := database.execute(query, [collection]).fetchone()):
        return None
    found = Preference(row["first"], row["second"], row["identical"], [], [], [])
    for item, verdict in sorted(verdicts.items()):
        (swapped,) = database.execute("SELECT swapped FROM pairs WHERE item = ?", [item]).fetchone()
        if verdict == "tie":
            found.ties.append(item)
        else:
            (found.for_first if verdict == ("b" if swapped else "a") else found.for_second).append(item)
    return found
