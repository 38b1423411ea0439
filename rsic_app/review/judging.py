"""The Judge tab: one component for judging by keyboard, and its events. Its types are in static/review.d.ts."""

from contextlib import suppress
from dataclasses import dataclass

import gradio as gr

from rsic_app.components import call_script, scripted_html
from rsic_app.review.events import Values, as_json, new_turn, on
from rsic_app.review.notices import Notices
from rsic_app.review.selection import Pin, Selection
from rsic_app.review.workspace import Workspace
from rsic_app.visitors import Visitor
from rsic_core.errors import InputError
from rsic_core.hashing import key_of
from rsic_core.validation import validated
from rsic_lab.review import labels
from rsic_lab.review.desk import Desk, Item
from rsic_lab.review.items import item_row


@dataclass(frozen=True)
class Listing:
    key: str  # of the selection. While it stays the same, the annotator keeps their place.
    annotator: str
    collection: int
    settling: bool
    items: list[int] | None  # None while the picture-text model is at work


@dataclass(frozen=True)
class Change:
    item: int
    name: str  # the picture's
    answer: labels.Answer
    replaces: labels.Answer


@dataclass(frozen=True)
class Move:
    """Save a change or undo the last one, then open an item."""

    annotator: str
    collection: int
    settling: bool
    latest: int | None  # as the last reply gave it
    change: Change | None = None
    undo: bool = False
    open: int | None = None


@dataclass(frozen=True)
class Reply:
    turn: str
    settling: bool = False
    latest: int | None = None  # the annotator's last change in the collection
    opened: int | None = None
    item: Item | None = None
    problem: str | None = None  # why the opened item cannot be shown
    refusal: str | None = None  # why nothing was done


@dataclass(frozen=True)
class JudgeTab:
    workspace: Workspace
    tags: tuple[str, ...]
    judge: gr.HTML
    notices: Notices

    @classmethod
    def build(cls, workspace: Workspace, tags: tuple[str, ...], notices: Notices) -> JudgeTab:
        props = {"word_tags": tags, "item_tags": labels.ITEM_TAGS, "listing": "", "reply": "", "wanted": ""}
        tab = cls(
            workspace,
            tags,
            judge := scripted_html(
                "judge.js", ["move", "refused", "prepare", "similar"], elem_id="review-judge", **props
            ),
            notices,
        )
        place = [workspace.controls.place]
        moved = on(judge.move, tab.move, place, [judge], trigger_mode="multiple", queue=False)  # in one request
        moved.failure(None, js=f"() => void {call_script('judge.js', 'failed()')}")
        on(judge.prepare, tab.prepare, workspace.controls.all, [notices.share], queue=False)
        on(judge.refused, tab.tell_why, place)
        on(judge.similar, tab.similar, place, workspace.controls.all)
        return tab

    def show(self, desk: Desk, selection: Selection, items: list[int] | None) -> Values:
        place = selection.place
        key = key_of(as_json(selection), items is None)
        listing = Listing(key, desk.name, place.collection, bool(place.pin and place.pin.settling), items)
        return {self.judge: gr.update(listing=as_json(listing))}

    def show_item(self, item: int) -> Values:
        return {self.judge: gr.update(wanted=as_json([item, new_turn()]))} | self.workspace.controls.go_to("judge")

    def move(self, _: Values, request: gr.Request, event: gr.EventData) -> Values:
        try:
            move = validated(Move, event.move)
            reply = make_move(self.workspace.desks.of(Visitor.of(request), move.annotator), move, self.tags)
        except InputError as error:
            reply = Reply(new_turn(), refusal=str(error))
        return {self.judge: gr.update(reply=as_json(reply))}

    def tell_why(self, _: Values, event: gr.EventData) -> None:
        """Shows why a move failed. If the cause is an ended sign-in, this event fails with that message."""
        raise InputError(str(event.reason))

    def prepare(self, values: Values, request: gr.Request, event: gr.EventData) -> Values:
        """While an item is being judged: copy the next into the store, and look for a new share."""
        desk = self.workspace.desk(values, request)
        with suppress(InputError):
            desk.item(event.item)
        return self.notices.show_share(desk, self.workspace.controls.read(values))

    def similar(self, values: Values, request: gr.Request, event: gr.EventData) -> Values:
        controls, row = self.workspace.controls, item_row(self.workspace.desk(values, request).store, int(event.item))
        pinned = controls.pin(values, Pin(f"Most like {row['name']}", like=row["id"]))
        return pinned | {controls.phrase: ""} | self.workspace.controls.go_to("gallery")


def make_move(desk: Desk, move: Move, tags: tuple[str, ...]) -> Reply:
    opened, settling = move.open, move.settling
    if settling:
        desk.require_lead()
    if change := move.change:
        if item_row(desk.store, change.item)["name"] != change.name:
            raise InputError("Not saved: the server has other reviews than when this page was opened. Reload it.")
        labels.save_answer(desk.store, change.item, desk.name, change.answer, settling, tags, change.replaces)
    if move.undo:
        opened, settling = labels.undo(desk.store, move.collection, desk.name, move.latest)
    latest = labels.latest_change(desk.store, move.collection, desk.name)
    try:
        return Reply(new_turn(), settling, latest, opened, desk.item(opened, settling) if opened else None)
    except InputError as error:  # the change is saved all the same
        return Reply(new_turn(), settling, latest, opened, problem=str(error))
