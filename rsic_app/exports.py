"""Saves what the explain page shows."""

from collections.abc import Mapping
from pathlib import Path

from rsic_app.answers import Answers, Opened
from rsic_app.questions import Question
from rsic_core.errors import InputError
from rsic_core.explanation import FORMATS
from rsic_core.files import json_line, write_file
from rsic_core.scene import Scene

PICTURE_KINDS = {
    "pdf": "Figure, PDF",
    "svg": "Figure, SVG",
    "png": "Figure, PNG",
    "gif": "GIF",
    "html": "Interactive page",
    "json": "JSON",
    "geojson": "GeoJSON",
}
SCENE_KINDS = {kind: PICTURE_KINDS[kind] for kind in ("json", "geojson")}


def export(
    answers: Answers, visitor: str, question: Question, kind: str, options: Mapping[str, object], folder: Path
) -> Path:
    """Of the figure's `options`, those are used that the kind takes."""
    opened = answers.open(question)
    kept = answers.scene(visitor, opened) if question.tile is None else None
    if kind not in (kinds := SCENE_KINDS if kept else PICTURE_KINDS):
        raise InputError(f"This can be saved as {', '.join(kinds)}.")
    content = _of_scene(kept.scene, kind) if kept else _of_picture(answers, visitor, opened, kind, options)
    tile = "" if question.tile is None else f"-tile-{question.tile + 1}"
    write_file(path := folder / f"{opened.path.stem[:60]}{tile}.{kind}", content)
    return path


def _of_scene(scene: Scene, kind: str) -> bytes:
    if not scene.done:
        raise InputError("A scene can be exported when every tile is done.")
    return json_line(scene.to_geojson() if kind == "geojson" else scene.to_dict()).encode()


def _of_picture(answers: Answers, visitor: str, opened: Opened, kind: str, options: Mapping[str, object]) -> bytes:
    (result, *others), _ = answers.results(visitor, opened)
    taken = {name: options[name] for name in FORMATS[kind]}
    return answers.bench.scheduler.run(lambda: result.to_bytes(kind, others[0] if others else None, **taken))
