"""The gallery and the summary, as HTML. A click on an element with `data-chosen` is their `select` event."""

from pathlib import Path

import gradio as gr
from jinja2 import Environment, FileSystemLoader, StrictUndefined

_environment = Environment(loader=FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=StrictUndefined)
_ON_CLICK = """element.addEventListener('click', ({ target }) => {
  const chosen = target.closest('[data-chosen]')?.dataset.chosen;
  if (chosen) trigger('select', JSON.parse(chosen));
});"""


def clickable_html() -> gr.HTML:
    return gr.HTML(js_on_load=_ON_CLICK, apply_default_css=False, elem_classes="review-sheet")


def render(template: str, **values: object) -> str:
    return _environment.get_template(template).render(values)
