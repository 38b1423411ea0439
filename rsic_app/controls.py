"""The explain page's controls.

To add one, give `Question` a field, and return a component under that field's name from `add_settings`. The page then
sends its changes, shows it as in force, and keeps it true to the result. `control_states` is for one that needs more.
"""

import html
from collections.abc import Iterable
from itertools import zip_longest

import gradio as gr
from gradio.components import Component
from PIL import Image

from rsic_app.answers import Answer
from rsic_app.exports import PICTURE_KINDS, SCENE_KINDS
from rsic_app.questions import MAX_BEAM
from rsic_app.registry import Registry
from rsic_core.files import JSON
from rsic_core.imagery import read_picture
from rsic_core.paths import EXAMPLES
from rsic_core.tiles import MIN_TILE

_THUMBNAIL = 80  # pixels
_HINT = "Type your own sentence and press Enter"


def add_examples() -> gr.Dataset:
    """The thumbnails are inline, since the server hands out no file but a visitor's own downloads."""
    samples = []
    for path in EXAMPLES.values():
        with Image.open(path) as image:
            image.thumbnail((_THUMBNAIL, _THUMBNAIL))  # decodes a JPEG at a fraction of its size
            source, name = read_picture(image).to_data_url(), html.escape(path.stem.replace("_", " "))
        samples.append([f'<img src="{source}" alt="{name}" title="{name}">'])
    return gr.Dataset(
        components=["html"], samples=samples, samples_per_page=len(samples), show_label=False, elem_id="examples"
    )


def add_sentence() -> gr.Textbox:
    return gr.Textbox(
        label="Your sentence", max_lines=1, placeholder=_HINT, show_label=False, container=False, elem_id="sentence"
    )


def add_settings(registry: Registry) -> dict[str, Component]:
    models = list(registry.models)
    settings = {
        "model": _menu("Model", models),
        "other_model": _menu("Compare with", [("no other model", ""), *models]),
        "detector": _menu("Detector", list(registry.detectors)),
        "wording": _menu("Wording", [("none", "")]),
    }
    with gr.Row():
        settings |= {
            "beam_size": gr.Number(label="Beam", minimum=1, maximum=MAX_BEAM, placeholder="own", min_width=48),
            "max_steps": gr.Number(label="Most steps", minimum=1, placeholder="own", min_width=76),
            "stop_at": gr.Number(label="Stop at %", minimum=1, maximum=100, placeholder="own", min_width=66),
        }
    with gr.Row():
        settings |= {
            "bands": gr.Textbox(label="Bands", max_lines=1, placeholder="auto", min_width=50),
            "tile_size": gr.Number(label="Tile size", minimum=MIN_TILE, placeholder="auto", min_width=50),
        }
    return settings | {"whole": gr.Checkbox(label="Describe as one")}


def add_format() -> gr.Dropdown:
    return _menu("Format", _choices(PICTURE_KINDS.items()))


def add_figure_options() -> dict[str, Component]:
    """By their names in `FigureOptions`."""
    return {
        "words": gr.Dropdown([], label="Only these words", multiselect=True),
        "steps": gr.Checkbox(True, label="Each step of a word"),
        "boxes": gr.Checkbox(True, label="Boxes and their weights"),
        "picture": gr.Checkbox(True, label="A clean copy first"),
        "columns": gr.Radio([1, 2], value=2, label="Width in columns"),
    }


def control_states(answer: Answer) -> dict[str, JSON]:
    """How the controls look beside this answer. One that gets no value here shows its field of the question."""
    question, facts = answer.question, answer.facts
    kinds = dict(SCENE_KINDS if answer.scene else PICTURE_KINDS)
    if not facts.georeferenced:
        kinds["geojson"] += ": not georeferenced"
    words = [" / ".join(dict.fromkeys(filter(None, same))) for same in zip_longest(*facts.words)]
    stop_at = question.stop_at or _shared(round(100 - 100 * s.epsilon, 6) for s in facts.searches)
    return {
        "text": gr.update(
            interactive=bool(answer.results),
            placeholder="Open a tile to try your own sentence" if answer.scene else _HINT,
        ),
        "wording": gr.update(
            choices=[("none", ""), *((name, name) for name in facts.wordings)], visible=bool(facts.wordings)
        ),
        "beam_size": gr.update(value=_shared(s.beam_size for s in facts.searches), interactive=not question.text),
        "max_steps": gr.update(
            value=question.max_steps or _shared(s.max_steps for s in facts.searches), maximum=facts.most_steps
        ),
        "stop_at": gr.update(value=stop_at if facts.rethinks else None, interactive=facts.rethinks),
        "bands": gr.update(visible=facts.band_count > 1, placeholder=f"auto, of {facts.band_count}"),
        "tile_size": gr.update(value=facts.tile_size or question.tile_size, visible=facts.large and not facts.whole),
        "whole": gr.update(value=facts.whole, visible=facts.large),
        "kind": gr.update(choices=_choices(kinds.items()), value=next(iter(kinds))),
        "words": gr.update(choices=[(f"{n + 1} {text}", n) for n, text in enumerate(words)], value=[]),
    }


def _menu(label: str, choices: list) -> gr.Dropdown:
    return gr.Dropdown(choices, label=label, filterable=False)


def _choices(named: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
    return [(label, value) for value, label in named]


def _shared(values: Iterable[float]) -> float | None:
    """None where two models differ."""
    first, *others = set(values)
    return None if others else first
