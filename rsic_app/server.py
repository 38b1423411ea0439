"""Puts the pages together and serves them."""

import os
import signal
import sys
from pathlib import Path

import gradio as gr
from starlette.middleware import Middleware

from rsic_app import explain
from rsic_app.guards import Guard
from rsic_app.page import STATIC
from rsic_core import viewer
from rsic_core.workbench import PRIVATE, PUBLIC, Workbench

_UPLOAD_LIFETIME = 3600  # seconds
_QUEUE = 64


def serve(
    model: str, detector: str | None, host: str | None, port: int | None, share: bool, accounts: Path | None, store: Path | None, tags: Path | None
) -> None:
    on_space = "SPACE_ID" in os.environ
    host = host or os.environ.get("GRADIO_SERVER_NAME") or ("0.0.0.0" if on_space else "127.0.0.1")
    local = host in ("127.0.0.1", "localhost", "::1", "[::1]") and not share and not on_space
    bench = Workbench(model, detector, PRIVATE if local or accounts else PUBLIC)

    with gr.Blocks(title="rsic", analytics_enabled=False, fill_width=True, delete_cache=(300, _UPLOAD_LIFETIME)) as app:
        explain.build(bench)

    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # so that uploads are removed
    app.queue(max_size=_QUEUE, api_open=False).launch(
        server_name=host,
        server_port=port,
        share=share,
        max_file_size=bench.limits.upload_bytes,
        app_kwargs={"middleware": [Middleware(Guard, bench.limits.upload_bytes, local and not accounts)]},
        theme=gr.themes.Base(font=["system-ui", "sans-serif"], font_mono=["monospace"], primary_hue="orange"),
        css=viewer.STYLE + (STATIC / "app.css").read_text(encoding="utf-8"),
        favicon_path=STATIC / "icon.svg",
        footer_links=[],
        run_history=False,
        enable_monitoring=False,
        ssr_mode=False,
        mcp_server=False,
        pwa=True,
    )
