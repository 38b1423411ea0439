"""The explain page: Gradio's controls around our viewer.

The question lives in the browser, in static/explain.js. A control only reports its change there. The viewer then
triggers `ask` with the whole question, and `show` once the latest answer is on screen, which sets the controls.
"""

import asyncio
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import gradio as gr
from gradio.components import Component

from rsic_app import controls
from rsic_app.answers import Answer, Answers, Scanned
from rsic_app.components import add_download, call_script, errors_shown, scripted_html
from rsic_app.exports import export
from rsic_app.first_page import first_question, saved_answer
from rsic_app.guards import LostUploadError, download_folder
from rsic_app.in_force import parts_in_force
from rsic_app.questions import Question
from rsic_app.visitors import Visitor
from rsic_app.workbench import Workbench
from rsic_core.errors import InputError
from rsic_core.explanation import FORMATS
from rsic_core.files import JSON, json_line
from rsic_core.paths import EXAMPLES
from rsic_core.progress import under_way
from rsic_core.validation import validated

# The models have a queue of their own, and a plain request is answered sooner than one in Gradio's.
_DIRECT = {"queue": False, "trigger_mode": "multiple", "show_progress": "hidden", "api_visibility": "private"}


@dataclass(frozen=True)
class ExplainPage:
    answers: Answers
    first: Answer
    first_is_saved: bool

    @classmethod
    def of(cls, bench: Workbench) -> ExplainPage:
        """Without a saved first answer, this loads the models."""
        answers, saved = Answers(bench), saved_answer(bench.registry)
        return cls(answers, saved or answers.answer("", first_question(bench.registry)), saved is not None)

    def build(self) -> None:
        with gr.Column(elem_id="explain"):
            with gr.Row(elem_id="top"):
                upload = gr.UploadButton(
                    "Upload or paste", variant="primary", size="md", scale=0, min_width=130, elem_id="upload"
                )
                examples = controls.add_examples()
                sentence = controls.add_sentence()
            with gr.Row(elem_id="body"):
                with gr.Column(scale=0, min_width=224, elem_id="panels"):
                    with gr.Accordion("Models and search", open=False) as settings_panel:
                        settings = {"text": sentence} | controls.add_settings(self.answers.bench.registry)
                    with gr.Accordion("Export", open=False) as export_panel:
                        kind, download = controls.add_format(), gr.Button("Download", size="md")
                        options = controls.add_figure_options()
                kept_true = settings | {"kind": kind, "words": options["words"]}
                viewer = self._add_viewer(list(kept_true))
        progress = gr.HTML(elem_id="progress")

        upload.upload(inputs=upload, **_in_browser("uploads.arrived(value)"))
        examples.click(inputs=examples, **_in_browser(f"open({json.dumps(list(EXAMPLES))}[value])"))
        for name, control in settings.items():
            _report_changes(name, control)
        viewer.show(outputs=list(kept_true.values()), **_in_browser("controls.updates()"))
        viewer.widen(outputs=[settings_panel, export_panel], **_in_browser("controls.opened(2)"))

        viewer.ask(self.ask, outputs=viewer, **_DIRECT).failure(**_in_browser("closeRequest()"))
        viewer.scan(self.scan, outputs=viewer, **_DIRECT).failure(**_in_browser("scanFailed()"))
        viewer.wait(self.report_loading, outputs=progress, concurrency_limit=None, api_visibility="private")
        self._wire_export(download, viewer, kind, options)

    def _add_viewer(self, control_names: list[str]) -> gr.HTML:
        start = {
            "answer": self._shown(self.first),
            "saved": self.first_is_saved,
            "controls": control_names,
            "upload_bytes": self.answers.bench.limits.upload_bytes,
        }
        events = ["ask", "scan", "show", "wait", "widen"]
        return scripted_html("explain.js", events, start=json_line(start), elem_id="viewer")

    def _wire_export(
        self, button: gr.Button, viewer: gr.HTML, kind: gr.Dropdown, options: Mapping[str, Component]
    ) -> None:
        names, figure = list(options), list(options.values())

        def show_options(kind: str) -> list[JSON]:
            return [gr.update(visible=name in FORMATS.get(kind, ())) for name in names]

        def save(request: gr.Request, shown: str, kind: str, *values: object) -> Path:
            chosen = dict(zip(names, values, strict=True))
            chosen["words"] = chosen["words"] or None
            with errors_shown():
                question, visitor = validated(Question, shown), Visitor.of(request).key
                return export(self.answers, visitor, question, kind, chosen, download_folder(request))

        # The browser fills the menus, so the server does not know their choices.
        kind.change(show_options, kind, figure, preprocess=False, **_DIRECT | {"trigger_mode": "always_last"})
        button.click(None, outputs=button, js="() => 'Preparing…'", api_visibility="private")  # listeners run in order
        saving = add_download(button.click, save, [viewer, kind, *figure], "export", preprocess=False)
        for ended in (saving.success, saving.failure):  # `then` does not follow an error
            ended(None, outputs=button, js=f"() => '{button.value}'", api_visibility="private")
        saving.failure(**_in_browser("checkUpload()"))

    def ask(self, event: gr.EventData, request: gr.Request) -> JSON:
        def answer() -> JSON:
            question, visitor = validated(Question, event.question), Visitor.of(request).key
            return self._shown(self.answers.answer(visitor, question, event.before, event.new_file))

        return gr.update(reply=_reply(event.number, answer))

    def scan(self, event: gr.EventData, request: gr.Request) -> JSON:
        def tiles() -> Scanned:
            return self.answers.scan(Visitor.of(request).key, validated(Question, event.question), event.have)

        return gr.update(scanned=_reply(event.number, tiles))

    async def report_loading(self, progress: gr.Progress = gr.Progress()) -> str:  # noqa: B008
        """A model's first use downloads and prepares it."""
        while self.answers.bench.registry.loading.locked():
            if (bars := list(under_way.values())) and (bar := bars[-1]).total:
                progress((round(bar.n / 1e6), round(bar.total / 1e6) or 1), bar.label, unit="MB")
            else:
                progress(0, bars[-1].label if bars else "Loading the model")
            await asyncio.sleep(0.25)
        return ""

    def _shown(self, answer: Answer) -> JSON:
        parts = parts_in_force(answer, first_question(self.answers.bench.registry))
        return {**vars(answer), "parts": list(parts), "controls": controls.control_states(answer)}


def _reply(number: int, work: Callable[[], object]) -> str:
    """A refusal is a reply too, since the page must know which of its requests it is for."""
    try:
        return json_line({"number": number, "value": work()})
    except InputError as error:
        return json_line({"number": number, "error": str(error), "lost": isinstance(error, LostUploadError)})


def _in_browser(call: str) -> JSON:
    """The arguments of an event that only calls the page of explain.js. `value` is the event's input."""
    page = f"(globalThis.explainPage ?? await {call_script('explain.js', 'mounted')})"
    return {"fn": None, "js": f"async (value) => {page}.{call}", "show_progress": "hidden", "api_visibility": "private"}


def _report_changes(name: str, control: Component) -> None:
    def report(method: str, *triggers: object) -> None:
        gr.on(triggers, inputs=control, **_in_browser(f"controls.{method}('{name}', value)"))

    if not isinstance(control, gr.Textbox | gr.Number):
        return report("enter", control.input)
    report("type", control.input)
    report("enter", control.submit)
    if name != "text":  # a sentence waits for Enter
        report("leave", control.blur)
