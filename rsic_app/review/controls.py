"""The controls that hold the selection: the collection, the filters and the search."""

import json
from dataclasses import dataclass, replace

import gradio as gr
from gradio.blocks import Block

from rsic_app.review.events import NEW_TURN, Values, as_json, hidden_text, new_turn, shown
from rsic_app.review.selection import Pin, Place, Selection
from rsic_core.validation import validated
from rsic_lab.review.desk import Desk
from rsic_lab.review.queue import Collection, Filters, collections, measure_range

_STATES = {"todo": "to do", "done": "done", "errors": "judged faulty", "all": "all"}
_ORDERS = {  # a minus sign puts the highest first
    "id": "as listed",
    "score": "worst score",
    "-score": "best score",
    "fit": "worst fit",
    "-fit": "best fit",
    "confidence": "least confident",
    "-confidence": "most confident",
    "-steps": "most steps",
    "steps": "fewest steps",
    "-disagreement": "against the detector",
    "-suspicion": "suspect references",
    "scene": "scene class",
}
_SCALES = {
    "score": "CIDEr",
    "fit": "Fit",
    "confidence": "Confidence",
    "steps": "Steps",
    "disagreement": "Classes",
    "suspicion": "Nats",
}


@dataclass(frozen=True)
class Controls:
    collection: gr.Dropdown
    tab: gr.Radio
    state: gr.Dropdown
    order: gr.Dropdown
    low: gr.Number
    high: gr.Number
    word: gr.Textbox
    scene: gr.Dropdown
    phrase: gr.Textbox
    assigned: gr.Checkbox
    place: gr.Textbox  # a `Place`, as JSON
    page: gr.Number  # of the gallery
    turn: gr.Textbox  # whatever changes the selection changes this last, and the page then shows the selection

    @classmethod
    def build(cls, top: gr.Row, filters: gr.Row) -> Controls:
        menu, text = {"filterable": False, "interactive": True}, {"max_lines": 1, "max_length": 200}
        with top:
            collection = gr.Dropdown(label="Collection", container=False, visible=False, min_width=150, **menu)
            tab = gr.Radio(label="View", container=False, interactive=True, elem_id="review-tabs")
        with filters:
            state = gr.Dropdown([(name, key) for key, name in _STATES.items()], label="Show", min_width=130, **menu)
            assigned = gr.Checkbox(label="My share", visible=False, scale=0, min_width=115)
            order = gr.Dropdown(label="Order", min_width=170, **menu)
            low = gr.Number(None, label="from", step=0.01, visible=False, min_width=135)
            high = gr.Number(None, label="to", step=0.01, visible=False, min_width=100)
            word = gr.Textbox(label="Word in the caption", min_width=150, **text)
            scene = gr.Dropdown(label="Scene class", visible=False, min_width=140, **menu)
            phrase = gr.Textbox(label="Find pictures of", placeholder="a phrase, then Enter", min_width=180, **text)
        unseen = hidden_text(as_json(Place())), gr.Number(1, visible=False), hidden_text()
        controls = cls(collection, tab, state, order, low, high, word, scene, phrase, assigned, *unseen)
        controls._report_changes()
        return controls

    def _report_changes(self) -> None:
        at_once = (self.tab, self.state, self.low, self.high, self.word, self.scene, self.assigned)
        changes = [*(control.change for control in at_once), self.phrase.submit, self.phrase.blur]
        gr.on(changes, None, None, [self.page, self.turn], js=f"() => [1, {NEW_TURN}]")
        self.order.change(
            None, None, [self.low, self.high, self.page, self.turn], js=f"() => [null, null, 1, {NEW_TURN}]"
        )

    @property
    def all(self) -> list[Block]:
        return list(vars(self).values())

    def read_place(self, values: Values) -> Place:
        return validated(Place, json.loads(values[self.place]))

    def read(self, values: Values) -> Selection:
        order = values[self.order] or "id"
        filters = {name: values[getattr(self, name)] for name in ("state", "assigned", "low", "high")}
        filters |= {"word": values[self.word] or "", "scene": values[self.scene] or ""}
        filters |= {"order": order.removeprefix("-"), "descending": order.startswith("-")}
        return Selection(self.read_place(values), validated(Filters, filters), (values[self.phrase] or "").strip())

    def open(self, desk: Desk, wanted: int = 0, filters: Filters | None = None, pin: Pin | None = None) -> Values:
        """Select a collection, by default the one last worked on. It opens on this person's share, if they have one."""
        offered = collections(desk.store, desk.name)
        if not offered:
            return self.offer_nothing(desk.name)
        chosen = next((one for one in offered if one.id == wanted), offered[0])
        filters = filters or Filters(assigned=chosen.assigned > 0)
        orders, order = _orders_of(chosen), f"-{filters.order}" if filters.descending else filters.order
        scenes = [("any", ""), *((scene, scene) for scene in chosen.scenes)]
        scene = filters.scene if filters.scene in chosen.scenes else ""
        return self.move_to(Place(desk.name, chosen.id, pin, new_turn())) | {
            self.collection: gr.update(
                choices=[(_label(one), one.id) for one in offered], value=chosen.id, visible=True
            ),
            self.state: filters.state,
            self.order: gr.update(
                choices=[(_ORDERS[one], one) for one in orders], value=order if order in orders else "id"
            ),
            self.low: None,
            self.high: None,
            self.word: filters.word,
            self.scene: gr.update(choices=scenes, value=scene, visible=bool(chosen.scenes)),
            self.phrase: "",
            self.assigned: gr.update(value=filters.assigned and chosen.assigned > 0, visible=chosen.assigned > 0),
        }

    def offer_nothing(self, annotator: str) -> Values:
        return self.move_to(Place(annotator)) | self.go_to("add") | {self.collection: gr.update(visible=False)}

    def go_to(self, tab: str) -> Values:
        return {self.tab: tab}

    def pin(self, values: Values, pin: Pin | None) -> Values:
        return self.move_to(replace(self.read_place(values), pin=pin))

    def move_to(self, place: Place) -> Values:
        return {self.place: as_json(place), self.page: 1, self.turn: new_turn()}

    def show_order(self, desk: Desk, selection: Selection) -> Values:
        """A search has its own order. The range's empty fields show the least and the most that the collection has."""
        order, menu = selection.filters.order, {self.order: shown(not selection.by_likeness)}
        if not (span := measure_range(desk.store, selection.place.collection, order)):
            return menu | {self.low: gr.update(visible=False), self.high: gr.update(visible=False)}
        return menu | {
            self.low: gr.update(visible=True, label=f"{_SCALES[order]} from", placeholder=f"{span[0]:.3g}"),
            self.high: gr.update(visible=True, placeholder=f"{span[1]:.3g}"),
        }


def _orders_of(collection: Collection) -> list[str]:
    possible = {"id", *collection.measures}
    if collection.scenes:
        possible.add("scene")
    if not collection.is_comparison:
        possible.add("fit")  # measured when it is first asked for
    return [order for order in _ORDERS if order.removeprefix("-") in possible]


def _label(collection: Collection) -> str:
    share = f"; {collection.assigned:,} shared out to you" if collection.assigned else ""
    return f"{collection.name} ({collection.size:,}{share})"
