"""An annotator's answer, saving and undoing it, and which answer counts."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Literal

from rsic_core.errors import InputError
from rsic_core.storage import read_text
from rsic_core.text import tokenize
from rsic_lab.review.store import Store

VERDICTS = ("correct", "partly", "wrong")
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
    verdict: Literal["correct", "partly", "wrong"] | None = None
    word_tags: list[tuple[int, str]] = field(default_factory=list)  # a word's index and its tag
    item_tags: list[str] = field(default_factory=list)
    correction: str = ""
    note: str = ""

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

    @property
    def settled(self) -> Answer | None:
        """The lead's ruling, else the answer that all share. None while they disagree."""
        if self.ruling or len({answer.substance for answer in self.answers.values()}) != 1:
            return self.ruling
        return next(iter(self.answers.values()))


def read_tags(path: Path) -> tuple[str, ...]:
    tags = tuple(dict.fromkeys(line.strip() for line in read_text(path).splitlines() if line.strip()))
    if not 1 <= len(tags) <= 10:
        raise InputError(f"{path.name} must list 1 to 10 tags, one a line, since each gets a digit key.")
    return tags


def save_answer(
    store: Store, item: int, annotator: str, answer: Answer, settles: bool = False, tags: Sequence[str] = WORD_TAGS
) -> None:
    if max(len(answer.correction), len(answer.note)) > _LONGEST:
        raise InputError(f"A correction or a note can have at most {_LONGEST:,} characters.")
    with store.writing() as database:
        row = database.execute("SELECT caption FROM items JOIN copies ON item = id WHERE id = ?", [item]).fetchone()
        if row is None:
            raise InputError("That item has not been opened.")
        earlier = database.execute("SELECT body FROM labels WHERE item = ?", [item])  # may hold tags of an older list
        allowed = {*tags, *ITEM_TAGS}.union(*(Answer(**json.loads(body)).tags for (body,) in earlier))
        if answer.tags - allowed or any(
            index not in range(len(row["caption"].split())) for index, _ in answer.word_tags
        ):
            raise InputError("That answer has a tag that is not offered, or one on a word that is not there.")
        database.execute(
            "INSERT INTO labels (item, annotator, settles, verdict, body) VALUES (?, ?, ?, ?, ?)",
            [item, annotator, settles, answer.verdict, json.dumps(asdict(answer))],
        )


def undo(store: Store, collection: int, annotator: str) -> tuple[int, bool]:
    """Take back this annotator's latest change. Returns its item, and whether it was a ruling."""
    with store.writing() as database:
        row = database.execute(
            """SELECT labels.id, item, settles FROM labels CROSS JOIN items ON items.id = item
               WHERE collection = ? AND annotator = ? AND NOT undone ORDER BY labels.id DESC LIMIT 1""",
            [collection, annotator],
        ).fetchone()
        if row is None:
            raise InputError("There is nothing to undo.")
        database.execute("UPDATE labels SET undone = 1 WHERE id = ?", [row["id"]])
    return row["item"], bool(row["settles"])


def own_answer(store: Store, item: int, annotator: str, settles: bool = False) -> Answer:
    with store.reading() as database:
        query = "SELECT body FROM answers WHERE item = ? AND annotator = ? AND settles = ?"
        row = database.execute(query, [item, annotator, settles]).fetchone()
    return Answer(**json.loads(row["body"])) if row else Answer()


def judged_items(store: Store, collection: int, item: int | None = None) -> dict[int, Judged]:
    judged: dict[int, Judged] = defaultdict(Judged)
    with store.reading() as database:
        for row in database.execute(
            """SELECT item, annotator, settles, body FROM answers CROSS JOIN items ON items.id = item
               WHERE collection = :collection AND verdict NOT NULL AND (:item IS NULL OR item = :item)
               ORDER BY answers.id""",
            {"collection": collection, "item": item},
        ):
            answer = Answer(**json.loads(row["body"]))
            if row["settles"]:
                judged[row["item"]].ruling = answer
            else:
                judged[row["item"]].answers[row["annotator"]] = answer
    return dict(judged)
