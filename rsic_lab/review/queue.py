"""Which items an annotator is shown, in what order, and how a random sample is shared out."""

import random
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from rsic_core.errors import InputError
from rsic_core.text import tokenize
from rsic_lab.review.store import Store

Order = Literal["id", "score", "confidence", "steps", "disagreement", "suspicion", "scene"]

_MINE = "SELECT item FROM answers WHERE annotator = :annotator AND NOT settles AND verdict NOT NULL"
_STATES = {
    "todo": f"id NOT IN ({_MINE})",
    "done": f"id IN ({_MINE})",
    "errors": f"id IN ({_MINE} AND verdict != 'correct')",
    "all": "1",
}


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


def queue(store: Store, collection: int, annotator: str, filters: Filters) -> list[int]:
    if (order := filters.order) not in get_args(Order):
        raise InputError(f"A queue is ordered by one of {', '.join(get_args(Order))}.")
    measured = order not in ("id", "scene")
    conditions = {
        _STATES[filters.state]: True,
        "id IN (SELECT item FROM assignments WHERE annotator = :annotator)": filters.assigned,
        "instr(' ' || lower(replace(replace(caption, '.', ' '), ',', ' ')) || ' ', :word)": filters.word.strip(),
        "scene = :scene": filters.scene,
        f"{order} >= :low": measured and filters.low is not None,
        f"{order} <= :high": measured and filters.high is not None,
    }
    where = " AND ".join(condition for condition, wanted in conditions.items() if wanted)
    values = vars(filters) | {
        "collection": collection,
        "annotator": annotator,
        "word": f" {' '.join(tokenize(filters.word))} ",
    }
    direction = "DESC" if filters.descending else "ASC"
    with store.reading() as database:
        query = f"""SELECT id FROM items WHERE collection = :collection AND {where}
                    ORDER BY {order} {direction} NULLS LAST, id"""
        return [item for (item,) in database.execute(query, values)]


def collections(store: Store, annotator: str) -> list[Collection]:
    """The one that this annotator last worked on comes first. Each table is read once."""
    mine = "CROSS JOIN items ON items.id = item WHERE annotator = ? GROUP BY collection"
    with store.reading() as database:
        names = dict(database.execute("SELECT id, name FROM collections").fetchall())
        assigned = dict(
            database.execute(f"SELECT collection, count(DISTINCT item) FROM assignments {mine}", [annotator]).fetchall()
        )
        latest = dict(database.execute(f"SELECT collection, max(labels.id) FROM labels {mine}", [annotator]).fetchall())
        scenes: dict[int, dict[str, int]] = defaultdict(dict)
        for number, scene, size in database.execute("SELECT collection, scene, count(*) FROM items GROUP BY 1, 2"):
            scenes[number][scene] = size
    alike = Counter(names.values())
    found = [
        Collection(
            number,
            f"{name} #{number}" if alike[name] > 1 else name,
            sum(scenes[number].values()),
            assigned.get(number, 0),
            sorted(filter(None, scenes[number])),
        )
        for number, name in names.items()
    ]
    return sorted(found, key=lambda one: (latest.get(one.id, 0), one.assigned > 0, one.id), reverse=True)


def draw_sample(store: Store, collection: int, annotators: Sequence[str], size: int, overlap: float, seed: int) -> int:
    """Deal a seeded random sample evenly. A share `overlap` of it also goes to a second annotator.

    Asking for the same deal again gives the sample that is there.
    """
    names = list(dict.fromkeys(annotators))
    if not names or not 0 <= overlap <= 1 or (overlap and len(names) < 2):
        raise InputError("A sample needs at least one annotator, and an overlap needs two and is from 0 to 100%.")
    with store.writing() as database:
        items = [
            item
            for (item,) in database.execute("SELECT id FROM items WHERE collection = ? ORDER BY name", [collection])
        ]
        if not 1 <= size <= len(items):
            raise InputError(f"A sample of this collection can have from 1 to {len(items):,} items.")
        dealt = set()
        for turn, item in enumerate(random.Random(seed).sample(items, size)):
            seats = [turn]
            if turn < round(overlap * size):  # the partner changes each round, so that all pairs meet
                seats.append(turn + 1 + turn // len(names) % (len(names) - 1))
            dealt |= {(item, names[seat % len(names)]) for seat in seats}
        same = "SELECT id FROM samples WHERE collection = ? AND seed = ? AND size = ?"
        for (earlier,) in database.execute(same, [collection, seed, size]).fetchall():
            rows = database.execute("SELECT item, annotator FROM assignments WHERE sample = ?", [earlier])
            if set(map(tuple, rows)) == dealt:
                return earlier
        sample = database.execute(
            "INSERT INTO samples VALUES (NULL, ?, ?, ?, ?) RETURNING id", [collection, seed, size, len(items)]
        ).fetchall()[0][0]
        database.executemany("INSERT INTO assignments VALUES (?, ?, ?)", [(sample, *seat) for seat in sorted(dealt)])
    return sample
