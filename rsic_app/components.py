"""What both pages are made of, beside Gradio's own components."""

import html
import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import gradio as gr
from gradio.components import Component
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles

from rsic_core.errors import InputError
from rsic_core.files import read_text
from rsic_core.hashing import file_hash
from rsic_core.viewer import pages

STATIC = Path(__file__).parent / "static"
_MODULES = {"rsic_app/static": STATIC, "rsic_core/viewer/static": pages.STATIC}  # served as they lie


def head() -> str:
    """Given to Gradio as `css`, the rules would be rewritten and some lost."""
    return f"<style>{pages.style()}{''.join(map(read_text, sorted(STATIC.glob('*.css'))))}</style>"


def module_routes() -> list[Mount]:
    return [Mount(f"/{_modules_root()}/{path}", StaticFiles(directory=folder)) for path, folder in _MODULES.items()]


@cache
def _modules_root() -> str:
    """It changes with the scripts, so that a browser never mixes cached ones with new ones."""
    return f"modules/{file_hash(*sorted(file for folder in _MODULES.values() for file in folder.glob('*.js')))[:12]}"


def call_script(module: str, call: str) -> str:
    """A JavaScript expression that calls an export of static/`module`. The address is relative, for proxies."""
    address = f"new URL('{_modules_root()}/rsic_app/static/{module}', document.baseURI)"
    return f"import({address}).then((module) => module.{call})"


def scripted_html(module: str, events: Sequence[str] = (), **props: Any) -> gr.HTML:
    """A component that the module's `mount` fills, and that can trigger `events`. A page has one."""
    mount = call_script(module, "mount({ element, props, trigger, watch, upload })")
    return gr.HTML(
        html_template='<div id="rsic"></div>',
        js_on_load=f"{mount}; // triggers {json.dumps(list(events))}",  # Gradio finds an event's name in this text
        apply_default_css=False,
        **props,
    )


def add_navbar(signed_in: bool) -> None:
    gr.Navbar([("Sign out", "logout")] if signed_in else None, main_page_name="Explain")


def add_download(trigger: Callable[..., Any], make: Callable[..., Path], inputs: Sequence[Component], name: str) -> Any:
    """On `trigger`, the browser saves the file that `make` wrote in a `download_folder`. Returns the event.

    A DownloadButton hands over the file that it already has, so a hidden one is clicked when it gets a new one.
    """
    button = gr.DownloadButton(visible="hidden", elem_id=name)
    button.change(None, js=f"() => void setTimeout(() => document.getElementById('{name}').click())")
    return trigger(make, inputs, button, api_visibility="private", concurrency_limit=None, trigger_mode="multiple")


@contextmanager
def errors_shown() -> Iterator[None]:
    """Bad input becomes Gradio's error message, which it would otherwise read as HTML."""
    try:
        yield
    except InputError as error:
        raise gr.Error(html.escape(str(error), quote=False), print_exception=False) from error
