"""A place to drop files, which counts them. `gr.File` alone would list them all, and a tab stalls on 50,000."""

from dataclasses import dataclass

import gradio as gr

from rsic_app.components import call_script
from rsic_app.guards import uploaded
from rsic_app.review.events import Values, hidden_text
from rsic_app.unpacking import NamedFile
from rsic_core.validation import validated

NO_FILES = "[]"


@dataclass(frozen=True)
class _Arrived:
    name: str  # Gradio stores a file without the & or # in its name, by which a table of captions knows it
    path: str


@dataclass(frozen=True)
class FileBox:
    held: gr.Textbox  # what has arrived, as JSON

    @classmethod
    def build(cls, label: str, elem_id: str) -> FileBox:
        with gr.Column(min_width=280, elem_id=elem_id, elem_classes="review-files"):
            target = gr.File(label=label, file_count="multiple", height=170)
            remove, held = gr.Button(size="md", visible=False), hidden_text(NO_FILES)
        take, describe = (call_script("file_box.js", f"{name}(...values)") for name in ("take", "describe"))
        target.upload(None, [held, target], [held, target], js=f"(...values) => {take}")
        held.change(None, held, remove, js=f"(...values) => {describe}")
        remove.click(None, None, held, js=f"() => '{NO_FILES}'")
        return cls(held)

    def files(self, values: Values) -> list[NamedFile]:
        return [NamedFile(one.name, uploaded(one.path)) for one in validated(list[_Arrived], values[self.held])]
