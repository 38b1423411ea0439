"""Keeps visitors to their own files: no server paths, no addresses, no oversized requests."""

import atexit
import os
import re
import shutil
import tempfile
from functools import cache
from pathlib import Path

import gradio as gr
from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rsic_app import gradio_internals
from rsic_app.limits import Limits
from rsic_app.visitors import browser_key, new_cookie
from rsic_core.errors import InputError

_LOOPBACK = re.compile(r"(localhost|127(\.\d+){3}|\[::1\])(:\d+)?")
_NO_COOKIE = "no-cookie"


class LostUploadError(InputError):
    """The file was here once, so sending it again mends this."""


@cache
def uploads_folder() -> Path:
    """One that only this user can read, and that ends with the process."""
    folder = Path(tempfile.mkdtemp(prefix="rsic-", dir=os.environ.get("RSIC_TEMP"))).resolve()
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


def uploaded(path: str) -> Path:
    if not (found := _upload_path(path)).is_file():
        raise LostUploadError(f"The upload of {found.name} has expired: upload it again.")
    return found


def _upload_path(path: str) -> Path:
    found, folder = Path(os.path.normpath(path.replace("\0", ""))), uploads_folder()
    holder = found.parent.parent
    if gradio_internals.UPLOAD_FOLDER.fullmatch(found.parent.name):
        if holder == folder:
            return found
        if holder.parent == folder.parent and holder.name.startswith("rsic-"):
            raise LostUploadError(f"The upload of {found.name} was lost when the server restarted: upload it again.")
    raise InputError("Upload the file itself: addresses and server paths are not accepted.")


def download_folder(request: gr.Request) -> Path:
    """A new, empty one, whose files only this browser can fetch. Without a cookie, its random name guards them."""
    (own := uploads_folder() / "downloads" / (browser_key(request) or _NO_COOKIE)).mkdir(parents=True, exist_ok=True)
    (folder := own / os.urandom(16).hex()).mkdir()
    return folder


def _may_fetch(request: Request, path: str) -> bool:
    owner = Path(os.path.normpath(path)).parent.parent
    return owner.parent == uploads_folder() / "downloads" and owner.name in (browser_key(request), _NO_COOKIE)


class Guard:
    """Refuses a request from its headers where it can, before its body is read."""

    def __init__(self, app: ASGIApp, limits: Limits, loopback_only: bool) -> None:
        self.app, self.limits, self.loopback_only = app, limits, loopback_only

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        request, upload = Request(scope, receive), bool(gradio_internals.UPLOAD_ROUTE.search(scope["path"]))
        if refusal := self._refusal(request, upload):
            return await JSONResponse({"error": refusal[1]}, refusal[0])(scope, receive, send)
        if request.method == "POST" and not upload:
            try:
                for path in gradio_internals.named_files(body := await request.body()):
                    _upload_path(path)
            except InputError as error:
                status, content = gradio_internals.refusal_of_input(str(error))
                return await JSONResponse(content, status)(scope, receive, send)
            receive = _replaying(body, receive)
        await self.app(scope, receive, send if browser_key(request) else _with_cookie(request, send))

    def _refusal(self, request: Request, upload: bool) -> tuple[int, str] | None:
        path, headers = request.scope["path"], request.headers
        _, by_name, file = path.partition(gradio_internals.FILE_ROUTE)
        if gradio_internals.CLOSED_ROUTES.search(path) or (by_name and not _may_fetch(request, file)):
            return 403, "This server fetches no address, and serves only the files that it made for you."
        # Another site could reach a local app, which has no login, through the visitor's browser.
        if self.loopback_only and not _LOOPBACK.fullmatch(headers.get("host", "")):
            return 403, "This app is local: start it with --host to reach it by another name."
        foreign = request.method == "POST" and headers.get("sec-fetch-site", "same-origin") != "same-origin"
        if foreign and (self.loopback_only or "cookie" in headers):
            return 403, "Only the app's own pages may call this."
        limit = self.limits.upload_bytes if upload else self.limits.message_bytes
        if int(headers.get("content-length", 0)) > limit + 4096:
            return 413, f"That is larger than this server's limit of {limit // 10**6} MB."
        if "transfer-encoding" in headers and not upload:  # Gradio counts an upload's bytes itself
            return 411, "Send the request with a Content-Length."
        return None


def _replaying(body: bytes, receive: Receive) -> Receive:
    unread = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay


def _with_cookie(request: Request, send: Send) -> Send:
    """Only a page sets it: the requests that a page then makes at once would each set another."""

    async def send_with_cookie(message: Message) -> None:
        if message["type"] == "http.response.start":
            headers = MutableHeaders(scope=message)
            if headers.get("content-type", "").startswith("text/html"):
                headers.append("set-cookie", new_cookie(request))
        await send(message)

    return send_with_cookie
