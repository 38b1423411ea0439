"""The Add tab: uploads, the examples, and a blind comparison of two collections."""

import html
from dataclasses import dataclass

import gradio as gr
from gradio.blocks import Block

from rsic_app.guards import uploads_folder
from rsic_app.review.events import AWAY, Values, on, shown
from rsic_app.review.file_box import NO_FILES, FileBox
from rsic_app.review.workspace import Workspace
from rsic_app.unpacking import NamedFile
from rsic_app.uploads import Upload, add_upload
from rsic_app.visitors import Visitor
from rsic_app.workbench import Workbench
from rsic_core.errors import InputError
from rsic_core.paths import EXAMPLES
from rsic_lab.review.comparison import compare
from rsic_lab.review.desk import Desk
from rsic_lab.review.queue import collections

_PROBLEMS_SHOWN = 200


@dataclass(frozen=True)
class AddTab:
    workspace: Workspace
    bench: Workbench
    pictures: FileBox
    predictions: FileBox
    with_model: gr.Checkbox
    receipt: gr.Textbox
    comparing: gr.Row
    first: gr.Dropdown
    second: gr.Dropdown

    @classmethod
    def build(cls, workspace: Workspace, bench: Workbench) -> AddTab:
        with gr.Row():
            pictures = FileBox.build("Pictures or zips, and any references", "review-pictures")
            predictions = FileBox.build("Another system's captions, if any", "review-captions")
        with_model = gr.Checkbox(
            True,
            label="Caption the pictures with this app's model",
            info="Another system's captions are COCO JSON, JSONL or CSV. Two systems are also compared, blind.",
        )
        with gr.Row():
            add = gr.Button("Add for review", variant="primary")
            examples = gr.Button("Try it on the examples")
        receipt = gr.Textbox(label="What was read", interactive=False, lines=2, max_lines=10)
        with gr.Row(elem_classes=AWAY, equal_height=True) as comparing:
            first, second = (gr.Dropdown(label=label, interactive=True) for label in ("One collection", "Another"))
            pair_up = gr.Button("Compare them, blind", scale=0, min_width=220)
        tab = cls(workspace, bench, pictures, predictions, with_model, receipt, comparing, first, second)

        place, files = workspace.controls.place, [pictures.held, predictions.held]
        outputs = [*workspace.controls.all, receipt, *files]
        slow = {"show_progress": "full", "show_progress_on": receipt}
        on(add.click, tab.add_files, [place, *files, with_model], outputs, trigger_mode="once", **slow)
        on(examples.click, tab.add_examples, [place], outputs, trigger_mode="once", **slow)
        on(pair_up.click, tab.compare, [place, first, second], workspace.controls.all)
        predictions.held.change(None, predictions.held, with_model, js=f"(held) => held === '{NO_FILES}'")
        return tab

    @property
    def outputs(self) -> list[Block]:
        return [self.comparing, self.first, self.second]

    def show(self, desk: Desk | None) -> Values:
        offered = collections(desk.store, desk.name) if desk else []
        choices = [(one.name, one.id) for one in offered if not one.is_comparison]
        menus = {menu: gr.update(choices=choices) for menu in (self.first, self.second)}
        return menus | {self.comparing: shown(len(choices) > 1)}

    def add_files(self, values: Values, request: gr.Request, progress: gr.Progress = gr.Progress()) -> Values:  # noqa: B008
        files, predictions = self.pictures.files(values), self.predictions.files(values)
        if not files:
            raise InputError("Choose the pictures first, as files or in a zip.")
        name = files[0].name + (f" and {len(files) - 1:,} more" if files[1:] else "")
        return self._add(Upload(name, files, predictions, bool(values[self.with_model])), values, request, progress)

    def add_examples(self, values: Values, request: gr.Request, progress: gr.Progress = gr.Progress()) -> Values:  # noqa: B008
        files = [NamedFile(path.name, path) for name, path in EXAMPLES.items() if not name.startswith("large")]
        return self._add(Upload("examples", files), values, request, progress)

    def _add(self, upload: Upload, values: Values, request: gr.Request, progress: gr.Progress) -> Values:
        self.workspace.desks.admit(Visitor.of(request))
        desk = self.workspace.desk(values, request)

        def report(done: int, total: int) -> None:
            self.workspace.desk(values, request)  # keeps a try-out from being idle
            progress((done, total), "Adding", unit="pictures")

        progress(0, "Reading the files")
        receipt = add_upload(desk.store, upload, self.bench, uploads_folder(), report)
        lines = [*receipt.read, *receipt.problems[:_PROBLEMS_SHOWN]]
        if more := len(receipt.problems[_PROBLEMS_SHOWN:]):
            lines.append(f"And {more:,} more problems.")
        updates = {self.receipt: "\n".join(lines)}
        if receipt.problems:
            rest = f" The Add tab lists {len(receipt.problems) - 1:,} more." if receipt.problems[1:] else ""
            gr.Warning(html.escape(receipt.problems[0] + rest, quote=False), duration=20)
        if not receipt.collection:
            return updates
        updates |= {self.pictures.held: NO_FILES, self.predictions.held: NO_FILES}
        return updates | self.workspace.controls.open(desk, receipt.collection) | self.workspace.controls.go_to("judge")

    def compare(self, values: Values, request: gr.Request) -> Values:
        desk = self.workspace.desk(values, request)
        comparison = compare(desk.store, values[self.first], values[self.second])
        return self.workspace.controls.open(desk, comparison) | self.workspace.controls.go_to("judge")
