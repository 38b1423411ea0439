"""The Gallery tab: the selected items, a page at a time. A click opens one for judging."""

import math
from dataclasses import dataclass

import gradio as gr
from gradio.blocks import Block

from rsic_app.review.events import NEW_TURN, Values, on
from rsic_app.review.judging import JudgeTab
from rsic_app.review.templates import clickable_html, render
from rsic_app.review.workspace import Workspace
from rsic_lab.review.desk import Desk

_ON_A_PAGE = 40


@dataclass(frozen=True)
class GalleryTab:
    judging: JudgeTab
    cards: gr.HTML
    previous: gr.Button
    next: gr.Button

    @classmethod
    def build(cls, workspace: Workspace, judging: JudgeTab) -> GalleryTab:
        cards, page, turn = clickable_html(), workspace.controls.page, workspace.controls.turn
        with gr.Row():
            tab = cls(judging, cards, *(gr.Button(text, size="md", scale=0) for text in ("Previous", "Next")))
        for button, step in ((tab.previous, -1), (tab.next, 1)):
            button.click(None, page, [page, turn], js=f"(page) => [Math.max(1, page + {step}), {NEW_TURN}]")
        on(cards.select, tab.choose, [page], [judging.judge, workspace.controls.tab])
        return tab

    @property
    def outputs(self) -> list[Block]:
        return [self.cards, self.previous, self.next]

    def show(self, desk: Desk, items: list[int] | None, page: int, by_likeness: bool) -> Values:
        pages = max(1, math.ceil(len(items or []) / _ON_A_PAGE))
        first = (min(max(page, 1), pages) - 1) * _ON_A_PAGE
        cards = desk.cards((items or [])[first : first + _ON_A_PAGE])
        return {
            self.cards: render("gallery.html", cards=cards, first=first, items=items, by_likeness=by_likeness),
            self.previous: gr.update(interactive=page > 1, visible=pages > 1),
            self.next: gr.update(interactive=page < pages, visible=pages > 1),
        }

    def choose(self, _: Values, event: gr.EventData) -> Values:
        return self.judging.show_item(int(event.item))
