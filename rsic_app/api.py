"""/explain, for programs."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import gradio as gr

from rsic_app.guards import uploaded
from rsic_app.questions import Question
from rsic_app.workbench import Subject, Workbench
from rsic_core.errors import InputError
from rsic_core.files import JSON
from rsic_core.scene import Scene


def add_api(bench: Workbench) -> None:
    def explain(file: str) -> Iterator[JSON]:
        """A picture's caption, maps and boxes. A scene over 1,024 px gives its tiles' captions and its boxes."""
        with _told_to_the_caller():
            path, captioner = uploaded(file or ""), bench.registry.captioner()
            if scene := bench.limits.allowed(Scene.if_tiled(captioner, bench.limits.open(path))):
                for _ in scene.scan(bench.scheduler.advance):  # each pause lets Gradio end the job if its caller left
                    yield {"tiles_done": len(scene.tiles), "tiles_in_all": len(scene.grid)}
            yield (scene or bench.answer(Subject(path), Question(), captioner)).to_dict()

    async def only_uploads(url_or_file_path: str | Path | None) -> str:
        with _told_to_the_caller():
            return str(uploaded(str(url_or_file_path)))

    file = gr.File(label="file", visible=False)
    file.async_move_resource_to_block_cache = only_uploads  # type: ignore[method-assign]  # where Gradio would fetch a URL
    gr.Button(visible=False).click(explain, file, gr.JSON(visible=False), api_name="explain", concurrency_limit=8)


@contextmanager
def _told_to_the_caller() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise gr.Error(str(error), print_exception=False) from error
