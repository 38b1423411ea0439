"""How the review page's events are wired."""

import json
import secrets
from collections.abc import Callable, Iterable
from typing import Any

import gradio as gr
from gradio.blocks import Block

from rsic_app.components import errors_shown

type Values = dict[Block, Any]  # by component: an event's inputs as the browser has them, or its updates

AWAY = "review-away"  # the class of what is not shown
NEW_TURN = "String(Math.random())"  # as JavaScript


def new_turn() -> str:
    return secrets.token_hex(8)


def on(
    trigger: Callable[..., Any],
    handler: Callable[..., object],
    inputs: Iterable[Block] = (),
    outputs: Iterable[Block] = (),
    **options: object,
) -> Any:
    """Handlers check their own inputs, and keep no session. Gradio shows errors only of events that are queued."""
    usual = {"preprocess": False, "show_progress": "hidden", "trigger_mode": "always_last", "concurrency_limit": None}
    return trigger(errors_shown()(handler), set(inputs), set(outputs), api_visibility="private", **usual | options)


def as_json(value: object) -> str:
    """Dataclasses by their fields. As text, Gradio passes it on without looking through it for files."""
    return json.dumps(value, separators=(",", ":"), default=vars)


def hidden_text(value: str = "") -> gr.Textbox:
    return gr.Textbox(value, visible=False, container=False)


def shown(wanted: object) -> object:
    """An update in place of `visible`, which Gradio would pass on to everything inside a row or a column."""
    return gr.update(elem_classes=[] if wanted else [AWAY])
