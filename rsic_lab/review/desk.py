"""What one person may see and do in a store."""

import json
import sqlite3
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace

from rsic_core.errors import InputError
from rsic_core.files import JSON
from rsic_lab.review.comparison import unstyled
from rsic_lab.review.items import item_row, shown_data, thumbnail
from rsic_lab.review.labels import Answer, Judged, current_answer, judged_in, own_answer
from rsic_lab.review.store import Store


@dataclass(frozen=True)
class Account:
    password: str
    lead: bool


def parse_accounts(text: str, source: str) -> dict[str, Account]:
    """Lines of name:password, or name:password:lead."""
    accounts: dict[str, Account] = {}
    for number, line in enumerate(text.splitlines(), 1):
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        name, password, *role = [part.strip() for part in line.split(":")] if ":" in line else ["", ""]
        if not name or not password or role not in ([], ["lead"]) or plain_name(name) in map(plain_name, accounts):
            raise InputError(f"{source}, line {number}, must be a new name:password, or name:password:lead.")
        accounts[name] = Account(password, bool(role))
    if not any(account.lead for account in accounts.values()):
        raise InputError(f"{source} needs at least one line of name:password:lead.")
    return accounts


def plain_name(name: str) -> str:
    """ "Ana " and "ana" are one annotator."""
    name = " ".join(unicodedata.normalize("NFKC", name).lower().split())
    if not 1 <= len(name) <= 60:
        raise InputError("Give a name of 1 to 60 characters.")
    return name


@dataclass(frozen=True)
class Card:
    id: int
    name: str
    caption: str
    answer: Answer
    score: float | None
    confidence: float | None
    fit: float | None
    rival: str | None  # of a pair, the caption that is shown second
    thumbnail: str | None = None


@dataclass(frozen=True)
class Item:
    card: Card
    shown: JSON  # the viewer's data
    references: list[str]
    others: dict[str, Answer] | None  # for a lead who settles


@dataclass(frozen=True)
class Desk:
    """Hides an item's measures until this person's verdict, and others' answers unless a lead asks to settle."""

    store: Store
    name: str
    lead: bool

    def require_lead(self) -> None:
        if not self.lead:
            raise InputError("Only a lead can do that.")

    def item(self, item: int, settling: bool = False) -> Item:
        row = item_row(self.store, item)
        shown, card, others = shown_data(self.store, row), self._card(row), None
        if settling:
            self.require_lead()
            with self.store.reading() as database:
                card = replace(card, answer=current_answer(database, item, self.name, settles=True))
                others = judged_in(database, row["collection"], item).get(item, Judged()).answers
        return Item(card, shown, json.loads(row["refs"]), others)

    def cards(self, items: Sequence[int]) -> list[Card]:
        rows = [item_row(self.store, item) for item in items[:100]]
        return [replace(self._card(row), thumbnail=thumbnail(self.store, row)) for row in rows]

    def _card(self, row: sqlite3.Row) -> Card:
        answer = own_answer(self.store, row["id"], self.name)
        caption, rival = row["caption"], row["rival"]
        if rival is not None:
            caption, rival = unstyled(caption), unstyled(rival)
        score, confidence, fit = (row[name] if answer.verdict else None for name in ("score", "confidence", "fit"))
        return Card(row["id"], row["name"], caption, answer, score, confidence, fit, rival)
