"""The Summary tab, for leads: the rates, and sharing out random samples."""

from dataclasses import dataclass

import gradio as gr
from gradio.blocks import Block

from rsic_app.review.events import NEW_TURN, Values, new_turn, on
from rsic_app.review.selection import Pin
from rsic_app.review.templates import clickable_html, render
from rsic_app.review.workspace import Workspace
from rsic_core.errors import InputError
from rsic_core.validation import validated
from rsic_lab.review.desk import Desk, plain_name
from rsic_lab.review.queue import Filters, queue
from rsic_lab.review.sampling import draw_sample, samples_of, withdraw_sample
from rsic_lab.review.summary import summarize

_EVERYTHING = 0  # in place of a sample
_ALL = ("everything judged", _EVERYTHING)


@dataclass(frozen=True)
class _Draw:
    items: int
    judged_twice: float  # per cent
    seed: int


@dataclass(frozen=True)
class SummaryTab:
    workspace: Workspace
    annotators: gr.Textbox
    size: gr.Number
    overlap: gr.Number
    seed: gr.Number
    sample: gr.Dropdown
    withdraw: gr.Button
    rates: gr.HTML

    @classmethod
    def build(cls, workspace: Workspace) -> SummaryTab:
        controls, has_team = workspace.controls, workspace.desks.mode != "public"
        with gr.Accordion("Share out a random sample", open=False, visible=has_team), gr.Row(equal_height=True):
            hint = "everyone, or names with commas" if workspace.desks.team else "names, with commas"
            annotators = gr.Textbox(label="Annotators", placeholder=hint, max_lines=1, scale=3)
            size = gr.Number(100, label="Items, at most", minimum=1, min_width=120)
            overlap = gr.Number(20, label="Judged twice, %", minimum=0, maximum=100, min_width=130)
            seed = gr.Number(0, label="Seed", min_width=90)
            draw = gr.Button("Draw", variant="primary", scale=0, min_width=90)
        with gr.Row(visible=has_team):
            sample = gr.Dropdown([_ALL], label="Sample", container=False, filterable=False, scale=0, min_width=240)
            withdraw = gr.Button("Withdraw this sample", size="md", scale=0, min_width=200, visible=False)
        tab = cls(workspace, annotators, size, overlap, seed, sample, withdraw, clickable_html())
        form, results = [controls.place, annotators, size, overlap, seed], [sample, controls.turn]
        on(draw.click, tab.draw, form, results, trigger_mode="once")
        on(withdraw.click, tab.withdraw_sample, [controls.place, sample], results, trigger_mode="once")
        on(tab.rates.select, tab.open_items, [controls.place], workspace.controls.all)
        sample.change(None, None, controls.turn, js=f"() => {NEW_TURN}")
        return tab

    @property
    def outputs(self) -> list[Block]:
        return [self.sample, self.withdraw, self.rates]

    def show(self, desk: Desk, collection: int, sample: int | None) -> Values:
        desk.require_lead()
        choices = _choices(desk, collection)
        drawn = next((number for _, number in choices[1:] if number == sample), None)
        gone = {"value": _EVERYTHING} if sample and not drawn else {}
        return {
            self.sample: gr.update(choices=choices, **gone),
            self.withdraw: gr.update(visible=bool(drawn)),
            self.rates: render("summary.html", summary=summarize(desk.store, collection, drawn)),
        }

    def draw(self, values: Values, request: gr.Request) -> Values:
        (desk := self.workspace.desk(values, request)).require_lead()
        names = [plain_name(name) for name in (values[self.annotators] or "").split(",") if name.strip()]
        if (team := self.workspace.desks.team) and (strangers := set(names) - set(team)):
            raise InputError(f"There is no account for {', '.join(sorted(strangers))}.")
        numbers = {"items": values[self.size], "judged_twice": values[self.overlap], "seed": values[self.seed]}
        asked, place = validated(_Draw, numbers), self.workspace.controls.read_place(values)
        size = min(asked.items, len(queue(desk.store, place.collection, desk.name, Filters("all"))))
        sample = draw_sample(desk.store, place.collection, names or team, size, asked.judged_twice / 100, asked.seed)
        chosen = gr.update(choices=_choices(desk, place.collection), value=sample)
        return {self.sample: chosen, self.workspace.controls.turn: new_turn()}

    def withdraw_sample(self, values: Values, request: gr.Request) -> Values:
        (desk := self.workspace.desk(values, request)).require_lead()
        withdraw_sample(desk.store, int(values[self.sample]))
        return {self.sample: _EVERYTHING, self.workspace.controls.turn: new_turn()}

    def open_items(self, values: Values, request: gr.Request, event: gr.EventData) -> Values:
        (desk := self.workspace.desk(values, request)).require_lead()
        controls, pin = self.workspace.controls, Pin(event.label, event.items, settling=True)
        opened = controls.open(desk, controls.read_place(values).collection, Filters("all"), pin)
        return opened | self.workspace.controls.go_to("judge")


def _choices(desk: Desk, collection: int) -> list[tuple[str, int]]:
    return [_ALL, *((f"sample {one.id} ({one.size:,} items)", one.id) for one in samples_of(desk.store, collection))]
