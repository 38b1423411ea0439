"""Keeps visitors to their own uploads: no server paths, no addresses, no oversized requests."""

import atexit
import os
import re
import shutil
import tempfile
from functools import cache
from pathlib import Path

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from rsic_app.limits import Limits
from rsic_core.errors import InputError

# Gradio's routes that serve files or fetch addresses. The pages need none of them.
_CLOSED = re.compile(r"/gradio_api/(file[=/]|proxy=|run-history|process_recording|deep_link|stream/)")
_LOOPBACK = re.compile(r"(localhost|127(\.\d+){3}|\[::1\])(:\d+)?")


@cache
def uploads_folder() -> Path:
    """One that only this user can read, and that ends with the process."""
    folder = Path(tempfile.mkdtemp(prefix="rsic-", dir=os.environ.get("RSIC_TEMP"))).resolve()
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


def uploaded(path: str) -> Path:
    found = Path(path.replace("\0", "")).resolve()
    if not found.is_relative_to(folder := uploads_folder()):
        if found.is_relative_to(folder.parent) and found.relative_to(folder.parent).as_posix().startswith("rsic-"):
            raise InputError("That upload was lost when the server restarted: upload it again.")
        raise InputError("Upload the file itself: addresses and server paths are not accepted.")
    if not found.is_file():
        raise InputError("That upload has expired: upload it again.")
    return found


class Guard:
    """Refuses a request from its headers, before its body is read."""

    def __init__(self, app: ASGIApp, limits: Limits, loopback_only: bool) -> None:
        self.app, self.limits, self.loopback_only = app, limits, loopback_only

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._refusal(scope["path"], Headers(scope=scope)) if scope["type"] == "http" else None
        app = JSONResponse({"error": refusal[1]}, refusal[0]) if refusal else self.app
        await app(scope, receive, send)

    def _refusal(self, path: str, headers: Headers) -> tuple[int, str] | None:
        upload = path.rstrip("/").endswith("/gradio_api/upload")
        if _CLOSED.search(path):
            return 403, "This server does not fetch or serve files by name."
        # Another site could reach a local app, which has no login, through the visitor's browser.
        if self.loopback_only and not _LOOPBACK.fullmatch(headers.get("host", "")):
            return 403, "This app is local: start it with --host to reach it by another name."
        if "/component_server" in path and headers.get("sec-fetch-site", "same-origin") != "same-origin":
            return 403, "Only the app's own pages may call this."
        limit = self.limits.upload_bytes if upload else self.limits.message_bytes
        if int(headers.get("content-length", 0)) > limit + 4096:
            return 413, f"That is larger than this server's limit of {limit // 10**6} MB."
        if "transfer-encoding" in headers and not upload:  # Gradio counts an upload's bytes itself
            return 411, "Send the request with a Content-Length."
        return None
