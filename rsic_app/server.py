"""Puts the pages together and serves them."""

import atexit
import gc
import hmac
import os
import shutil
import signal
import sys
import tempfile
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import gradio as gr
import psutil
from platformdirs import user_data_path
from starlette.middleware import Middleware

from rsic_app.api import add_api
from rsic_app.components import STATIC, add_navbar, head, module_routes, theme
from rsic_app.desks import Desks
from rsic_app.explain import ExplainPage
from rsic_app.gradio_internals import allow_large_selections
from rsic_app.guards import Guard, uploads_folder
from rsic_app.limits import PRIVATE, PUBLIC
from rsic_app.registry import Registry
from rsic_app.review.page import ReviewPage
from rsic_app.sign_in import EndedSignIn
from rsic_app.workbench import Workbench
from rsic_core.errors import InputError
from rsic_core.files import read_text
from rsic_lab.review.bucket import BUCKET_VARIABLE, TOKEN_VARIABLE, Bucket
from rsic_lab.review.desk import Account, parse_accounts
from rsic_lab.review.items import import_run
from rsic_lab.review.labels import WORD_TAGS, read_tags
from rsic_lab.review.store import Store

_UPLOAD_LIFETIME = 3600  # seconds
_QUEUE = 64
_TEMPORARY = ("overlay", "tmpfs", "ramfs", "devtmpfs")  # file systems


@dataclass(frozen=True)
class Server:
    model: str = "default"
    detector: str | None = "bundled"
    host: str | None = None
    port: int | None = None
    share: bool = False
    accounts: Path | None = None
    store: Path | None = None
    records: Path | None = None
    runs: Sequence[Path] = ()
    tags: Path | None = None

    def serve(self) -> None:
        on_space = "SPACE_ID" in os.environ
        host = self.host or ("0.0.0.0" if on_space else "127.0.0.1")
        local = host in ("127.0.0.1", "localhost") and not self.share and not on_space
        accounts = self._accounts()
        store = self._open_store(trusted=local or bool(accounts), on_space=on_space)
        tags = read_tags(self.tags) if self.tags else WORD_TAGS
        bench = Workbench(Registry.of(self.model, self.detector), PRIVATE if store else PUBLIC)
        desks = Desks(store, accounts)
        threading.Thread(target=desks.erase_idle_for_ever, daemon=True).start()
        os.environ["GRADIO_TEMP_DIR"] = str(uploads_folder())
        allow_large_selections()

        def log_in(name: str, password: str) -> bool:
            return name in accounts and hmac.compare_digest(password.encode(), accounts[name].password.encode())

        sweep = _UPLOAD_LIFETIME / 12, _UPLOAD_LIFETIME  # how often, and past what age
        with gr.Blocks(title="rsic", analytics_enabled=False, fill_width=True, delete_cache=sweep) as app:
            add_navbar(signed_in=bool(accounts))
            ExplainPage.of(bench).build()
            add_api(bench)
        with app.route("Review", "/review"):
            add_navbar(signed_in=bool(accounts))
            ReviewPage.build(bench, desks, tags)

        gc.freeze()  # a full collection would walk Gradio's own objects, and stall every visitor for 0.1 s
        signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # so that uploads are removed
        app.queue(max_size=_QUEUE, api_open=False).launch(
            server_name=host,
            server_port=self.port,
            share=self.share,
            auth=log_in if accounts else None,
            max_file_size=bench.limits.upload_bytes,
            app_kwargs={
                "middleware": [Middleware(Guard, bench.limits, local and not accounts), Middleware(EndedSignIn)],
                "routes": module_routes(),
            },
            theme=theme(),
            head=head(),
            favicon_path=STATIC / "icon.svg",
            state_session_capacity=4 * _QUEUE,  # Gradio keeps each caller's last answer
            footer_links=[],
            run_history=False,
            enable_monitoring=False,
            ssr_mode=False,
            mcp_server=False,
            pwa=True,  # without it, the page's link to its manifest fails
            prevent_thread_lock=True,
        )
        bench.registry.load_soon()
        app.block_thread()

    def _accounts(self) -> dict[str, Account]:
        if self.accounts:
            return parse_accounts(read_text(self.accounts), self.accounts.name)
        text = os.environ.get("RSIC_ACCOUNTS")
        return {} if text is None else parse_accounts(text.removeprefix("\ufeff"), "RSIC_ACCOUNTS")

    def _open_store(self, trusted: bool, on_space: bool) -> Store | None:
        if not trusted:
            if self.store or self.records or self.runs:
                raise InputError("A public app opens no store and no runs: add --accounts, or leave them out.")
            return None
        if self.records and self.store:
            raise InputError("Reviews are kept either in a store or as records: give one of the two.")
        if on_space and not (self.records and _is_mounted(self.records)):
            raise InputError(
                "A Space's disk is wiped at restart, so a team's reviews would be lost there: "
                "mount a bucket, and set RSIC_RECORDS to a folder in it."
            )
        if self.records:
            atexit.register(shutil.rmtree, scratch := tempfile.mkdtemp(prefix="rsic-store-"), ignore_errors=True)
            store = Store.open(Path(scratch), self.records, _bucket(on_space))
        else:
            store = Store.open(self.store or user_data_path("rsic"))
        for folder in self.runs:
            import_run(store, folder)
        return store


def _bucket(needed: bool) -> Bucket | None:
    place, token = os.environ.get(BUCKET_VARIABLE, ""), os.environ.get(TOKEN_VARIABLE)
    if "/" in place and token:
        return Bucket(place, token)
    if needed or place:
        raise InputError(
            "A bucket receives a change some time after it is written, so the app must be able to ask for it: "
            f"set {BUCKET_VARIABLE} to the records' OWNER/BUCKET/FOLDER, and {TOKEN_VARIABLE} to a token that reads it."
        )
    return None


def _is_mounted(folder: Path) -> bool:
    """Whether the folder is on storage from outside the container."""
    holders = [part for part in psutil.disk_partitions(all=True) if folder.resolve().is_relative_to(part.mountpoint)]
    nearest = max(reversed(holders), key=lambda part: len(part.mountpoint), default=None)
    return nearest is not None and nearest.mountpoint != "/" and nearest.fstype not in _TEMPORARY
