"""/explain, for programs."""

from collections.abc import Iterator

import gradio as gr

from rsic_app.components import errors_shown
from rsic_app.guards import uploaded
from rsic_app.questions import Question
from rsic_app.workbench import Subject, Workbench
from rsic_core.files import JSON
from rsic_lab.tiling import scene_if_tiled


def add_api(bench: Workbench) -> None:
    def explain(file: gr.FileData) -> Iterator[JSON]:
        """A picture's caption, maps and boxes. A scene over 1,024 px gives its tiles' captions and its boxes."""
        with errors_shown():
            path = uploaded(str(file.get("path")) if isinstance(file, dict) else "")
            captioner = bench.registry.captioner()
            if scene := bench.limits.allowed(scene_if_tiled(captioner, bench.limits.open(path))):
                for _ in scene.scan(bench.scheduler.advance):  # each pause lets Gradio end the job if its caller left
                    yield {"tiles_done": len(scene.tiles), "tiles_in_all": len(scene.grid)}
            yield (scene or bench.answer(Subject(path), Question(), captioner)).to_dict()

    gr.api(explain, api_name="explain", concurrency_limit=8)
