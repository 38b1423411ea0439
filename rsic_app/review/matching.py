"""The picture-text model's progress on the page, and the button that stops it."""

from collections.abc import Iterator
from dataclasses import dataclass

import gradio as gr
from gradio.blocks import Block

from rsic_app.components import errors_shown
from rsic_app.review.events import AWAY, Values, hidden_text, new_turn, on, shown
from rsic_app.review.workspace import Workspace


@dataclass(frozen=True)
class MatchingBar:
    workspace: Workspace
    row: gr.Row
    needed: gr.Textbox  # a new value sets the model to work

    @classmethod
    def build(cls, workspace: Workspace) -> MatchingBar:
        controls = workspace.controls
        with gr.Row(elem_classes=AWAY, equal_height=True) as row:
            progress = gr.Textbox(label="Progress", container=False, interactive=False, max_lines=1)
            stop = gr.Button("Stop", scale=0, min_width=90)
        bar = cls(workspace, row, hidden_text())
        working = bar.needed.change(
            bar.prepare,
            set(controls.all),
            [progress],
            preprocess=False,
            show_progress="hidden",
            trigger_mode="always_last",
            concurrency_limit=None,
            api_visibility="private",
        )
        on(working.success, bar.finish, [controls.place], [controls.turn])
        for trigger, cancels in ((stop.click, [working]), (working.failure, None)):
            on(trigger, bar.do_without, controls.all, controls.all, cancels=cancels)
        return bar

    @property
    def outputs(self) -> list[Block]:
        return [self.row, self.needed]

    def show(self, needed: bool) -> Values:
        return {self.row: shown(needed), self.needed: new_turn() if needed else gr.skip()}

    def prepare(self, values: Values, request: gr.Request) -> Iterator[str]:
        with errors_shown():
            store, selection = self.workspace.desk(values, request).store, self.workspace.controls.read(values)
            for step in self.workspace.finder.prepare(store, selection):
                yield f"{step.label}: {step.done:,} of {step.total:,} {step.unit}" if step.total else f"{step.label}…"

    def finish(self, _: Values) -> Values:
        return {self.workspace.controls.turn: new_turn()}

    def do_without(self, values: Values) -> Values:
        """Take back whatever needs the model."""
        controls = self.workspace.controls
        selection = controls.read(values)
        updates = controls.pin(values, None if selection.like else selection.place.pin) | {controls.phrase: ""}
        return updates | ({controls.order: "id"} if selection.filters.order == "fit" else {})
