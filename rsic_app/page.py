"""A page is one gr.HTML component whose script calls Python functions by name."""

import json
import logging
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import gradio as gr
from anyio import from_thread
from fastapi import Response
from pydantic import ConfigDict, ValidationError, validate_call

from rsic_core import viewer
from rsic_core.errors import InputError
from rsic_core.storage import joined_files

STATIC = Path(__file__).parent / "static"

# Given to Gradio as `css`, the rules would be rewritten and some lost.
HEAD = f"<style>{viewer.STYLE}{joined_files(STATIC, 'app.css', 'review.css')}</style>"


def add_page(
    scripts: Sequence[str],
    handlers: Sequence[Callable[..., Any]],
    start: object,
    scope: Callable[..., Any] | None = None,
) -> None:
    """The script gets `start`, and `call(name, arguments)` for each handler.

    `scope(user, visitor)`, if given, makes each handler's first argument from who is calling.
    """
    config = ConfigDict(arbitrary_types_allowed=True, allow_inf_nan=False)
    checked = {handler.__name__: validate_call(config=config)(handler) for handler in handlers}

    def call(message: dict[str, Any], request: gr.Request) -> Response:
        try:
            user = from_thread.run(request.app.get_current_user, request)
            first = [scope(user, message.get("visitor"))] if scope else []
            answer = {"value": checked[message["name"]](*first, **message["arguments"])}
        except InputError as error:
            answer = {"error": str(error)}
        except ValidationError as error:
            problem = error.errors()[0]
            answer = {"error": f"{problem['loc'][-1]}: {problem['msg']}."}
        except Exception:
            logging.getLogger("rsic").exception("A page's request failed")
            answer = {"error": "The server could not do that. Its log has the reason."}
        return Response(json.dumps(answer, separators=(",", ":")), media_type="application/json")

    code = [viewer.SCRIPT, f"const start = {json.dumps(start)};", joined_files(STATIC, "shell.js", *scripts)]
    gr.HTML(
        html_template='<div id="rsic"></div>',
        js_on_load="\n".join(code),
        apply_default_css=False,
        server_functions=[call],
    )
