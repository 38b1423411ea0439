"""What both pages are made of, beside Gradio's own components."""

import html
import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any

import gradio as gr
from gradio.components import Component
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.staticfiles import StaticFiles

from rsic_core.errors import InputError
from rsic_core.files import read_text
from rsic_core.hashing import file_hash
from rsic_core.viewer import pages

STATIC = Path(__file__).parent / "static"
_MODULES = {"rsic_app/static": STATIC, "rsic_core/viewer/static": pages.STATIC}  # served as they lie


def theme() -> gr.themes.Base:
    """Compact, and in the colours of viewer.css."""
    fonts = {"font": ["system-ui", "sans-serif"], "font_mono": ["monospace"]}
    return gr.themes.Base(primary_hue="orange", spacing_size="sm", text_size="md", **fonts).set(
        body_background_fill="#f5f6f8",
        body_background_fill_dark="#0e1117",
        block_background_fill_dark="#171b24",
        body_text_color_subdued="#5b6474",
        body_text_color_subdued_dark="#9aa4b5",
        block_title_text_size="12px",
        block_radius="10px",
        border_color_primary="#dde1e8",
        border_color_primary_dark="#2b3240",
        checkbox_background_color_selected="*primary_700",
        checkbox_background_color_selected_dark="*primary_700",
        checkbox_border_color_selected="*primary_700",
        checkbox_border_color_selected_dark="*primary_700",
        input_border_width="1px",
        input_background_fill="#fff",
        input_background_fill_dark="#202633",
        input_border_color_focus="*primary_700",
        input_border_color_focus_dark="*primary_400",
        input_padding="6px 8px",
        input_placeholder_color="#5b6474",
        input_placeholder_color_dark="#9aa4b5",
        button_primary_background_fill="*primary_700",
        button_primary_background_fill_dark="*primary_700",
    )


def head() -> str:
    """Given to Gradio as `css`, the rules would be rewritten and some lost."""
    return f"<style>{pages.STYLE}{''.join(map(read_text, sorted(STATIC.glob('*.css'))))}</style>"


def module_routes() -> list[Route]:
    """A `Mount` would find no file behind a proxy that strips a prefix."""

    async def serve(files: StaticFiles, request: Request) -> Response:
        return await files.get_response(request.path_params["name"], request.scope)

    return [
        Route(f"/{_modules_root()}/{path}/{{name}}", partial(serve, StaticFiles(directory=folder)))
        for path, folder in _MODULES.items()
    ]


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
    gr.Navbar([("Sign out", "logout?all_session=false")] if signed_in else None, main_page_name="Explain")
    gr.HTML("<h1>rsic</h1><p>captions aerial pictures, and shows why</p>", js_on_load=None, elem_id="title")


def add_download(
    trigger: Callable[..., Any], make: Callable[..., Path], inputs: Sequence[Component], name: str, **options: Any
) -> Any:
    """On `trigger`, the browser saves the file that `make` wrote in a `download_folder`. Returns the event.

    A DownloadButton hands over the file that it already has, so a hidden one is clicked when it gets a new one.
    """
    button = gr.DownloadButton(visible="hidden", elem_id=name)
    button.change(None, js=f"() => void setTimeout(() => document.getElementById('{name}').click())")
    options |= {"api_visibility": "private", "concurrency_limit": None, "trigger_mode": "multiple"}
    return trigger(make, inputs, button, **options)


@contextmanager
def errors_shown() -> Iterator[None]:
    """Bad input becomes Gradio's error message, which it would otherwise read as HTML."""
    try:
        yield
    except InputError as error:
        raise gr.Error(html.escape(str(error), quote=False), print_exception=False) from error
