"""Buttons above the items: the pin that is in force, which a click removes, and a share that is waiting."""

from dataclasses import dataclass

import gradio as gr
from gradio.blocks import Block

from rsic_app.review.events import Values, on
from rsic_app.review.selection import Selection
from rsic_app.review.workspace import Workspace
from rsic_lab.review.desk import Desk
from rsic_lab.review.queue import waiting_shares


@dataclass(frozen=True)
class Notices:
    workspace: Workspace
    pin: gr.Button
    share: gr.Button

    @classmethod
    def build(cls, workspace: Workspace) -> Notices:
        look, controls = {"visible": False, "size": "md", "scale": 0}, workspace.controls
        with gr.Row(elem_id="review-notices"):
            notices = cls(workspace, gr.Button(**look), gr.Button(variant="primary", **look))
        on(notices.pin.click, notices.unpin, [controls.place], controls.all)
        on(notices.share.click, notices.open_share, [controls.place], controls.all)
        return notices

    @property
    def outputs(self) -> list[Block]:
        return [self.pin, self.share]

    def show(self, desk: Desk | None, selection: Selection, lists_items: bool) -> Values:
        pin = selection.place.pin if lists_items else None
        removable = gr.update(value=f"{pin.label} ✕" if pin else "", visible=bool(pin))
        return {self.pin: removable} | self.show_share(desk, selection)

    def show_share(self, desk: Desk | None, selection: Selection) -> Values:
        waiting = waiting_shares(desk.store, desk.name) if desk else {}
        if selection.filters.assigned:
            waiting.pop(selection.place.collection, None)
        count = sum(waiting.values())
        return {self.share: gr.update(value=f"Shared out to you and waiting: {count:,}. Open", visible=count > 0)}

    def unpin(self, values: Values) -> Values:
        return self.workspace.controls.pin(values, None)

    def open_share(self, values: Values, request: gr.Request) -> Values:
        desk, controls = self.workspace.desk(values, request), self.workspace.controls
        here = controls.read_place(values).collection
        elsewhere = (collection for collection in waiting_shares(desk.store, desk.name) if collection != here)
        return controls.open(desk, next(elsewhere, here)) | controls.go_to("judge")
