"""Who is reviewing, and what the page opens on: a report's link, or where they left off."""

import html
from contextlib import suppress
from dataclasses import asdict, dataclass
from urllib.parse import parse_qsl

import gradio as gr

from rsic_app.desks import GUEST, NoTryOutError
from rsic_app.review.events import Values, hidden_text, on, shown
from rsic_app.review.selection import Pin, Selection
from rsic_app.review.workspace import Workspace
from rsic_app.visitors import Visitor
from rsic_core.errors import InputError
from rsic_core.validation import validated
from rsic_lab.review.desk import Desk, plain_name
from rsic_lab.review.items import items_of_run
from rsic_lab.review.queue import Filters

# Following a second link in the same tab would load nothing by itself.
_READ_LINK = "() => (addEventListener('hashchange', () => location.reload()), location.hash.slice(1))"


@dataclass(frozen=True)
class _Remembered:
    annotator: str = ""
    collection: int = 0
    filters: Filters | None = None


@dataclass(frozen=True)
class Entrance:
    workspace: Workspace
    form: gr.Column
    name: gr.Textbox
    desk: gr.Column  # the rest of the page
    who: gr.Button
    remembered: gr.BrowserState
    link: gr.Textbox  # what follows the # in the address

    @classmethod
    def build(cls, workspace: Workspace, desk: gr.Column, who: gr.Button) -> Entrance:
        with gr.Column(visible=False, elem_id="review-name") as form:
            name = gr.Textbox(label="Your name", info="Who is reviewing?", max_lines=1, max_length=60, autofocus=True)
            start = gr.Button("Start", variant="primary")
        # Nothing in it is secret, but with a random key it could not be read after a restart.
        remembered = gr.BrowserState({}, storage_key=f"rsic-review-{workspace.desks.mode}", secret="rsic")
        entrance = cls(workspace, form, name, desk, who, remembered, link := hidden_text())

        outputs = [*workspace.controls.all, form, desk, who]
        arrived = gr.on(None, None, None, link, js=_READ_LINK)
        on(arrived.then, entrance.arrive, [remembered, link], outputs)
        for trigger in (name.submit, start.click):
            on(trigger, entrance.give_name, [remembered, link, name], outputs)
        on(who.click, entrance.ask_name, [who], outputs)
        return entrance

    def remember(self, selection: Selection) -> Values:
        place = selection.place
        filters = None if place.pin else selection.filters
        return {self.remembered: asdict(_Remembered(place.annotator, place.collection, filters))}

    def arrive(self, values: Values, request: gr.Request) -> Values:
        known = {"public": GUEST, "team": request.username, "local": self._last(values).annotator}
        name = known[self.workspace.desks.mode]
        return self._enter(name, values, request) if name else self.ask_name(values)

    def ask_name(self, _: Values) -> Values:
        return {self.form: gr.update(visible=True), self.desk: shown(False)}

    def give_name(self, values: Values, request: gr.Request) -> Values:
        return self._enter(values[self.name] or "", values, request)

    def _enter(self, name: str, values: Values, request: gr.Request) -> Values:
        name, last, controls = plain_name(name), self._last(values), self.workspace.controls
        entered = {self.form: gr.update(visible=False), self.desk: shown(True), self.who: name}
        try:
            desk = self.workspace.desks.of(Visitor.of(request), name)
        except NoTryOutError as error:
            if last.collection:
                gr.Warning(str(error), duration=None)
            return entered | controls.offer_nothing(name)
        entered |= controls.go_to("judge")
        if "run" in (link := dict(parse_qsl(values[self.link]))):
            try:
                return entered | self._follow(desk, link)
            except InputError as error:
                gr.Warning(html.escape(str(error), quote=False), duration=None)
        last = last if last.annotator == name else _Remembered()
        return entered | controls.open(desk, last.collection, last.filters)

    def _follow(self, desk: Desk, link: dict[str, str]) -> Values:
        (collection, items, comparison), controls = items_of_run(desk.store, link["run"]), self.workspace.controls
        if "compare" in link:
            if not comparison:
                raise InputError("That evaluation has no two captions that differ, so there is nothing to compare.")
            return controls.open(desk, comparison)
        if "lines" not in link:
            return controls.open(desk, collection)
        at_line = {str(line): item for line, item in enumerate(items)}
        chosen = [at_line[line] for line in link["lines"].split(",") if line in at_line]
        return controls.open(desk, collection, Filters("all"), Pin(link.get("label", "From the report"), chosen))

    def _last(self, values: Values) -> _Remembered:
        with suppress(InputError):
            return validated(_Remembered, values[self.remembered])
        return _Remembered()
