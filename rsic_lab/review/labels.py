"""An annotator's answer, saving and undoing it, and which answer counts."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Literal

from rsic_core.errors import InputError
from rsic_core.files import read_text
from rsic_core.text import tokenize
from rsic_lab.review.store import Store

VERDICTS = ("correct", "partly", "wrong")
PREFERENCES = ("a", "b", "tie")  # the verdicts on a pair of captions
WORD_TAGS = (
    "wrong object",
    "invented object",
    "count",
    "colour",
    "position or relation",
    "scene",
    "grammar",
    "looked at the wrong place",
)
WRONG_REFERENCE = "the reference is wrong"
ITEM_TAGS = ("missed object", WRONG_REFERENCE)
_LONGEST = 5000


@dataclass(frozen=True)
class Answer:
    verdict: Literal["correct", "partly", "wrong", "a", "b", "tie"] | None = None
    word_tags: list[tuple[int, str]] = field(default_factory=list)  # a word's index and its tag
    item_tags: list[str] = field(default_factory=list)
    correction: str = ""
    note: str = ""

    @classmethod
    def parse(cls, body: str) -> Answer:
        fields = json.loads(body)
        return cls(**fields | {"word_tags": list(map(tuple, fields["word_tags"]))})

    @property
    def tags(self) -> set[str]:
        return {tag for _, tag in self.word_tags} | set(self.item_tags)

    @property
    def substance(self) -> object:
        """What two annotators must share to agree. Notes, case and punctuation do not count."""
        return (
            self.verdict,
            frozenset(map(tuple, self.word_tags)),
            frozenset(self.item_tags),
            tuple(tokenize(self.correction)),
        )


@dataclass
class Judged:
    """Every finished answer for one item."""

    answers: dict[str, Answer] = field(default_factory=dict)
    ruling: Answer | None = None
    assigned: set[str] = field(default_factory=set)

    @property
    def state(self) -> Literal["ruled", "waiting", "disputed", "agreed"]:
        if self.ruling:
            return "ruled"
        if len({answer.substance for answer in self.answers.values()}) > 1:
            return "disputed"
        return "waiting" if not self.answers or self.assigned - set(self.answers) else "agreed"

    @property
    def settled(self) -> Answer | None:
        """The lead's ruling, else the answer that all share, once all to whom the item was given have answered."""
        return next(iter(self.answers.values())) if self.state == "agreed" else self.ruling


def read_tags(path: Path) -> tuple[str, ...]:
    tags = tuple(dict.fromkeys(line.strip() for line in read_text(path).splitlines() if line.strip()))
    if not 1 <= len(tags) <= 10:
        raise InputError(f"{path.name} must list 1 to 10 tags, one a line, since each gets a digit key.")
    return tags


def save_answer(
    store: Store,
    item: int,
    annotator: str,
    answer: Answer,
    settles: bool = False,
    tags: Sequence[str] = WORD_TAGS,
    replaces: Answer | None = None,
) -> None:
    """`replaces` is the answer that the person saw. If it has changed since, theirs would erase that change unseen."""
    if max(len(answer.correction), len(answer.note)) > _LONGEST:
        raise InputError(f"A correction or a note can have at most {_LONGEST:,} characters.")
    with store.writing() as database:
        query = """SELECT caption, rival FROM items JOIN copies ON copies.item = id
                   LEFT JOIN pairs ON pairs.item = id WHERE id = ?"""
        if (row := database.execute(query, [item]).fetchone()) is None:
            raise InputError("That item has not been opened.")
        verdicts = PREFERENCES if (is_pair := row["rival"] is not None) else VERDICTS
        if answer.verdict not in (None, *verdicts) or (is_pair and (answer.tags or answer.correction)):
            raise InputError("A caption is correct, partly right or wrong. A pair takes only a preference and a note.")
        if replaces and current_answer(database, item, annotator, settles) not in (replaces, answer):
            raise InputError("Not saved: this answer was changed in another tab or by another lead. Reload to see it.")
        earlier = database.execute("SELECT body FROM labels WHERE item = ?", [item])  # may hold tags of an older list
        allowed = {*tags, *ITEM_TAGS}.union(*(Answer.parse(body).tags for (body,) in earlier))
        if answer.tags - allowed or any(
            index not in range(len(row["caption"].split())) for index, _ in answer.word_tags
        ):
            raise InputError("That answer has a tag that is not offered, or one on a word that is not there.")
        database.execute(
            "INSERT INTO labels (item, annotator, settles, verdict, body) VALUES (?, ?, ?, ?, ?)",
            [item, annotator, settles, answer.verdict, json.dumps(asdict(answer))],
        )


def undo(store: Store, collection: int, annotator: str, seen: int | None = None) -> tuple[int, bool]:
    """Take back this annotator's latest change. Returns its item, and whether it was a ruling.

    `seen` is the change that they know as their latest. If it is undone already, this is a retry and does nothing.
    """
    with store.writing() as database:
        retried = database.execute(
            "SELECT id, item, settles FROM labels WHERE id = ? AND undone = 1", [seen]
        ).fetchone()
        if (row := retried or _latest(database, collection, annotator)) is None:
            raise InputError("There is nothing to undo.")
        database.execute("UPDATE labels SET undone = 1 WHERE id = ? AND undone = 0", [row["id"]])
    return row["item"], bool(row["settles"])


def latest_change(store: Store, collection: int, annotator: str) -> int | None:
    with store.reading() as database:
        return row["id"] if (row := _latest(database, collection, annotator)) else None


def _latest(database: sqlite3.Connection, collection: int, annotator: str) -> sqlite3.Row | None:
    query = """SELECT labels.id, item, settles FROM labels CROSS JOIN items ON items.id = item
               WHERE collection = ? AND annotator = ? AND undone = 0 ORDER BY labels.id DESC LIMIT 1"""
    return database.execute(query, [collection, annotator]).fetchone()


def own_answer(store: Store, item: int, annotator: str) -> Answer:
    with store.reading() as database:
        return current_answer(database, item, annotator, settles=False)


def current_answer(database: sqlite3.Connection, item: int, annotator: str, settles: bool) -> Answer:
    """What this person's next change starts from. For a ruling: an unfinished one, else the settled answer."""
    query = "SELECT body FROM answers WHERE item = ? AND annotator = ? AND settles = ?"
    row = database.execute(query, [item, annotator, settles]).fetchone()
    own = Answer.parse(row["body"]) if row else Answer()
    if not settles or (own != Answer() and not own.verdict):
        return own
    (collection,) = database.execute("SELECT collection FROM items WHERE id = ?", [item]).fetchone()
    return judged_in(database, collection, item).get(item, Judged()).settled or Answer()


def judged_items(store: Store, collection: int) -> dict[int, Judged]:
    with store.reading() as database:
        return judged_in(database, collection)


def judged_in(database: sqlite3.Connection, collection: int, item: int | None = None) -> dict[int, Judged]:
    judged: dict[int, Judged] = defaultdict(Judged)
    chosen = "collection = :collection" if item is None else "collection = :collection AND items.id = :item"
    values = {"collection": collection, "item": item}
    for row in database.execute(
        f"""SELECT item, annotator, settles, body FROM items CROSS JOIN answers ON items.id = item
            WHERE {chosen} AND verdict NOT NULL ORDER BY answers.id""",
        values,
    ):
        if row["settles"]:
            judged[row["item"]].ruling = Answer.parse(row["body"])
        else:
            judged[row["item"]].answers[row["annotator"]] = Answer.parse(row["body"])
    for row in database.execute(
        f"SELECT item, annotator FROM items CROSS JOIN shares ON id = item WHERE {chosen}", values
    ):
        if row["item"] in judged:
            judged[row["item"]].assigned.add(row["annotator"])
    return dict(judged)
