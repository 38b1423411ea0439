"""Random samples of a collection, shared out among annotators."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

from rsic_core.errors import InputError
from rsic_lab.review.store import Store


@dataclass(frozen=True)
class RandomSample:
    id: int
    seed: int
    size: int
    population: int


def samples_of(store: Store, collection: int) -> list[RandomSample]:
    query = "SELECT id, seed, size, population FROM samples WHERE collection = ? AND id NOT IN withdrawals"
    with store.reading() as database:
        return [RandomSample(*row) for row in database.execute(query, [collection])]


def draw_sample(store: Store, collection: int, annotators: Sequence[str], size: int, overlap: float, seed: int) -> int:
    """Deal a seeded random sample evenly. A share `overlap` of it also goes to a second annotator.

    Asking for the same deal again gives the sample that is there.
    """
    names = list(dict.fromkeys(annotators))
    if not names:
        raise InputError("Name the annotators who are to share the sample.")
    if not 0 <= overlap <= 1:
        raise InputError("The share that is judged twice must be from 0 to 100%.")
    if overlap and len(names) < 2:
        raise InputError("Judging twice needs two annotators: name another, or set that share to 0.")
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
        same = "SELECT id FROM samples WHERE collection = ? AND seed = ? AND size = ? AND id NOT IN withdrawals"
        for (earlier,) in database.execute(same, [collection, seed, size]).fetchall():
            rows = database.execute("SELECT item, annotator FROM assignments WHERE sample = ?", [earlier])
            if set(map(tuple, rows)) == dealt:
                return earlier
        sample = database.execute(
            "INSERT INTO samples VALUES (NULL, ?, ?, ?, ?) RETURNING id", [collection, seed, size, len(items)]
        ).fetchall()[0][0]
        database.executemany("INSERT INTO assignments VALUES (?, ?, ?)", [(sample, *seat) for seat in sorted(dealt)])
    return sample


def withdraw_sample(store: Store, sample: int) -> None:
    """Nobody owes it an answer any more. Answers that were given stay."""
    with store.writing() as database:
        database.execute("INSERT OR IGNORE INTO withdrawals SELECT id FROM samples WHERE id = ?", [sample])
