"""Which items an annotator is shown, and in what order."""

import sqlite3
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import Literal, get_args

from rsic_core.errors import InputError
from rsic_core.text import tokenize
from rsic_lab.review.store import Store

Order = Literal["id", "scene", "score", "fit", "confidence", "steps", "disagreement", "suspicion"]
MEASURES = get_args(Order)[2:]

_JUDGED = """EXISTS (SELECT 1 FROM answers
    WHERE answers.item = items.id AND annotator = :annotator AND settles = 0 AND verdict {})"""
_STATES = {
    "todo": "NOT " + _JUDGED.format("NOT NULL"),
    "done": _JUDGED.format("NOT NULL"),
    "errors": _JUDGED.format("IN ('partly', 'wrong')"),
    "all": "1",
}
_ITEMS = "items LEFT JOIN fits ON fits.item = items.id LEFT JOIN pairs ON pairs.item = items.id"


@dataclass(frozen=True)
class Filters:
    state: Literal["todo", "done", "errors", "all"] = "todo"
    assigned: bool = False  # only those shared out to this annotator
    order: Order = "id"
    descending: bool = False
    low: float | None = None  # bounds on the measure that orders the queue
    high: float | None = None
    word: str = ""
    scene: str = ""


@dataclass(frozen=True)
class Collection:
    id: int
    name: str
    size: int
    assigned: int  # to this annotator
    scenes: list[str]
    measures: list[str]  # those that some item has
    is_comparison: bool = False


def queue(store: Store, collection: int, annotator: str, filters: Filters) -> list[int]:
    if (order := filters.order) not in get_args(Order):
        raise InputError(f"A queue is ordered by one of {', '.join(get_args(Order))}.")
    shared_out = "EXISTS (SELECT 1 FROM shares WHERE shares.item = items.id AND annotator = :annotator)"
    conditions = {
        _STATES[filters.state]: True,
        shared_out: filters.assigned,
        "(instr(words(caption), :word) OR instr(words(coalesce(rival, '')), :word))": filters.word.strip(),
        "scene = :scene": filters.scene,
        f"{order} >= :low": order in MEASURES and filters.low is not None,
        f"{order} <= :high": order in MEASURES and filters.high is not None,
    }
    where = " AND ".join(condition for condition, wanted in conditions.items() if wanted)
    values = vars(filters) | {"collection": collection, "annotator": annotator, "word": _words(filters.word)}
    direction = "DESC" if filters.descending else "ASC"
    with store.reading() as database:
        database.create_function("words", 1, _words, deterministic=True)
        query = f"""SELECT id FROM {_ITEMS} WHERE collection = :collection AND {where}
                    ORDER BY {order} {direction} NULLS LAST, id"""
        return [item for (item,) in database.execute(query, values)]


def _words(text: str) -> str:
    return f" {' '.join(tokenize(text))} "


def collections(store: Store, annotator: str) -> list[Collection]:
    """The one that this annotator last worked on comes first. Each table is read once."""
    mine = "CROSS JOIN items ON items.id = item WHERE annotator = ? GROUP BY collection"
    counts = ", ".join(f"count({measure}) AS {measure}" for measure in MEASURES)
    with store.reading() as database:
        names = _distinct_names(database.execute("SELECT id, name, source FROM collections").fetchall())
        comparisons = {number for (number,) in database.execute("SELECT collection FROM comparisons")}
        assigned = dict(
            database.execute(f"SELECT collection, count(DISTINCT item) FROM shares {mine}", [annotator]).fetchall()
        )
        latest = dict(database.execute(f"SELECT collection, max(labels.id) FROM labels {mine}", [annotator]).fetchall())
        by_scene = defaultdict(list)
        for row in database.execute(
            f"SELECT collection, scene, count(*) AS size, {counts} FROM {_ITEMS} GROUP BY 1, 2"
        ):
            by_scene[row["collection"]].append(row)
    found = [
        Collection(
            number,
            name,
            sum(row["size"] for row in by_scene[number]),
            assigned.get(number, 0),
            sorted(row["scene"] for row in by_scene[number] if row["scene"]),
            [measure for measure in MEASURES if any(row[measure] for row in by_scene[number])],
            number in comparisons,
        )
        for number, name in names.items()
    ]
    return sorted(found, key=lambda one: (latest.get(one.id, 0), one.assigned > 0, one.id), reverse=True)


def _distinct_names(rows: Sequence[sqlite3.Row]) -> dict[int, str]:
    """Runs of one name are told apart by the folder above them, and what is still alike by its number."""
    uses = Counter(row["name"] for row in rows)
    names = {
        number: f"{PurePath(source).parent.parent.name}/{name}" if source and uses[name] > 1 else name
        for number, name, source in rows
    }
    uses = Counter(names.values())
    return {number: f"{name} #{number}" if uses[name] > 1 else name for number, name in names.items()}


def measure_range(store: Store, collection: int, measure: str) -> tuple[float, float] | None:
    """None if no item has it, or it is no measure."""
    if measure not in MEASURES:
        return None
    with store.reading() as database:
        query = f"SELECT min({measure}), max({measure}) FROM {_ITEMS} WHERE collection = ?"
        low, high = database.execute(query, [collection]).fetchone()
    return None if low is None else (low, high)


def waiting_shares(store: Store, annotator: str) -> dict[int, int]:
    """By collection, how many of the items that were shared out to this annotator still lack their verdict."""
    query = f"""SELECT collection, count(DISTINCT item) FROM shares CROSS JOIN items ON items.id = item
                WHERE annotator = :annotator AND {_STATES["todo"]} GROUP BY collection"""
    with store.reading() as database:
        return dict(database.execute(query, {"annotator": annotator}).fetchall())
