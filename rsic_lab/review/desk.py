"""What one person may see and do in a store."""

import json
import unicodedata
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from rsic_core.errors import InputError
from rsic_lab.review.items import item_row, shown_data, thumbnail
from rsic_lab.review.labels import Answer, judged_items, own_answer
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
class Desk:
    """Hides an item's score until this person's verdict, and others' answers unless a lead asks to settle."""

    store: Store
    name: str
    lead: bool

    def require_lead(self) -> None:
        if not self.lead:
            raise InputError("Only a lead can do that.")

    def item(self, item: int, settling: bool = False) -> dict[str, Any]:
        row = item_row(self.store, item)
        view = self._card(row) | {"shown": shown_data(self.store, row), "references": json.loads(row["refs"])}
        if settling:
            self.require_lead()
            judged = judged_items(self.store, row["collection"], item).get(item)
            draft = own_answer(self.store, item, self.name, settles=True)
            view["answer"] = asdict(
                draft if draft != Answer() and not draft.verdict else (judged and judged.settled) or Answer()
            )
            view["others"] = {name: asdict(answer) for name, answer in judged.answers.items()} if judged else {}
        return view

    def cards(self, items: Sequence[int]) -> list[dict[str, Any]]:
        rows = [item_row(self.store, item) for item in items[:100]]
        return [self._card(row) | {"thumbnail": thumbnail(row)} for row in rows]

    def _card(self, row: Any) -> dict[str, Any]:
        answer = own_answer(self.store, row["id"], self.name)
        facts = {key: row[key] for key in ("id", "name", "split", "scene", "caption")}
        return facts | {"answer": asdict(answer), "score": row["score"] if answer.verdict else None}
