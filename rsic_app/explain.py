"""The explain page and the /explain API."""

import base64
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import gradio as gr

from rsic_app.guards import uploaded
from rsic_app.page import add_page
from rsic_app.questions import Question, mark_changes
from rsic_app.workbench import Subject, Workbench
from rsic_core.errors import InputError
from rsic_core.imagery import read_picture
from rsic_core.progress import under_way
from rsic_core.storage import EXAMPLES, json_line
from rsic_core.viewer import viewer_data

FIRST_EXAMPLE = "storage_tanks.jpg"


@dataclass(frozen=True)
class Choice:
    """What the page has selected."""

    file: str  # an example's name or an upload's path
    model: str | None = None
    detector: str | None = None
    other_model: str | None = None
    bands: tuple[int, ...] | None = None
    tile_size: int | None = None
    scene: str | None = None
    tile: int = 0

    @property
    def subject(self) -> Subject:
        return Subject(EXAMPLES.get(self.file) or uploaded(self.file), self.bands, self.scene, self.tile)


def build(bench: Workbench) -> None:
    def explain(choice: Choice, question: Question, before: list[list[str]]) -> dict[str, Any]:
        subject, captioner = choice.subject, bench.captioner(choice.model, choice.detector)
        raster = bench.open(subject.path, choice.bands)
        facts = {"band_count": raster.band_count, "georeferenced": bool(raster.georeference)}
        if not choice.scene and (scene := bench.scene_of(raster, captioner, choice.tile_size)):
            return facts | {"scene": bench.keep(scene)}
        others = [bench.captioner(choice.other_model, choice.detector)] if choice.other_model else []
        results = [viewer_data(bench.answer(subject, question, model)) for model in (captioner, *others)]
        for data, words in zip(results, before, strict=False):
            mark_changes(data, words)
        most_steps = max(model.config.max_steps for model in (captioner, *others))
        return facts | {
            "most_steps": most_steps,
            "results": [data | {"question": asdict(question)} for data in results],
        }

    def scan(key: str) -> dict[str, Any]:
        scene = bench.scene(key)
        count = len(tiles := bench.advance(scene))
        objects = [found.to_dict() for found in scene.objects[:500]] if scene.done else None
        return {"first": len(scene.tiles) - count, "tiles": [asdict(tile) for tile in tiles], "objects": objects}

    def export(choice: Choice, question: Question, kind: str) -> str:
        from rsic_core.viewer import figures

        result = bench.answer(choice.subject, question, bench.captioner(choice.model, choice.detector))
        return base64.b64encode(bench.run(lambda: figures.export(result, kind))).decode()

    def export_scene(key: str, kind: str) -> str:
        scene = bench.scene(key)
        text = json_line(scene.to_geojson()) if kind == "geojson" else scene.to_json()
        return base64.b64encode(text.encode()).decode()

    start = {
        "models": list(bench.models),
        "detectors": list(bench.detectors),
        "upload_bytes": bench.limits.upload_bytes,
        "examples": {name: read_picture(path).to_data_url(80) for name, path in EXAMPLES.items()},
        "file": FIRST_EXAMPLE,
        "answer": explain(Choice(FIRST_EXAMPLE), Question(), []),
    }
    add_page(["scene.js", "explain.js"], [explain, under_way, scan, export, export_scene], start)
    _add_api(bench)


def _add_api(bench: Workbench) -> None:
    def explain(file: str) -> Iterator[dict[str, Any]]:
        """A picture's caption, maps and boxes. A scene over 1,024 px gives its tiles' captions and its boxes."""
        try:
            path, captioner = uploaded(file or ""), bench.captioner()
            scene = bench.scene_of(bench.open(path), captioner)
            while scene and not scene.done:  # each pause lets Gradio end the job if its caller has gone
                bench.advance(scene)
                yield {"tiles_done": len(scene.tiles), "tiles_in_all": len(scene.grid)}
            yield (scene or bench.answer(Subject(path), Question(), captioner)).to_dict()
        except InputError as error:
            raise gr.Error(str(error), print_exception=False) from error

    async def only_uploads(url_or_file_path: str | Path | None) -> str:
        try:
            return str(uploaded(str(url_or_file_path)))
        except InputError as error:
            raise gr.Error(str(error), print_exception=False) from error

    file = gr.File(label="file", visible=False)
    file.async_move_resource_to_block_cache = only_uploads  # type: ignore[method-assign]  # where Gradio would fetch a URL
    gr.Button(visible=False).click(explain, file, gr.JSON(visible=False), api_name="explain", concurrency_limit=8)
