"""A page is one gr.HTML component whose script calls Python functions by name."""

import json
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import gradio as gr
from anyio import from_thread
from fastapi import Response
from pydantic import ConfigDict, ValidationError, validate_call

from rsic_app.components import _modules_root
from rsic_core.errors import InputError
from rsic_core.files import JSON
from rsic_core.validation import validated


@dataclass(frozen=True)
class Caller:
    key: str = ""  # the browser's own secret
    name: str = ""  # as the page knows it
    user: str | None = None  # who is signed in


def add_page(
    module: str,
    handlers: Sequence[Callable[..., object]],
    start: JSON,
    scope: Callable[[Caller], object] = lambda caller: caller,
) -> None:
    """The module's `mount` gets `start`. A handler's first argument is what `scope` makes of who is calling."""
    config = ConfigDict(arbitrary_types_allowed=True, allow_inf_nan=False)
    checked = {handler.__name__: validate_call(config=config)(handler) for handler in handlers}

    def call(message: dict, request: gr.Request) -> Response:
        try:
            user = from_thread.run(request.app.get_current_user, request)
            caller = validated(Caller, {**message.get("visitor", {}), "user": user})
            answer = {"value": checked[message["name"]](scope(caller), **message["arguments"])}
        except InputError as error:
            answer = {"error": str(error)}
        except ValidationError as error:
            problem = error.errors()[0]
            answer = {"error": f"{problem['loc'][-1]}: {problem['msg']}."}
        except Exception:
            logging.getLogger("rsic").exception("A page's request failed")
            answer = {"error": "The server could not do that. Its log has the reason."}
        return Response(_json(answer), media_type="application/json")

    script = f"""const address = window.gradio_config.root;
        import(`${{address}}/{_modules_root()}/rsic_app/static/{module}`)
          .then((page) => page.mount({{ element, server, upload, address }}, {_json(start)}));"""
    gr.HTML(html_template='<div id="rsic"></div>', js_on_load=script, apply_default_css=False, server_functions=[call])


def _json(value: object) -> str:
    """Dataclasses by their fields. Unlike `json_line`, it takes the lone surrogates that users' text can hold."""
    return json.dumps(value, separators=(",", ":"), default=vars)
