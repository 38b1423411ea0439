"""Who is asking. A browser is known by a cookie, and a member of a team also by Gradio's login."""

import hashlib
import secrets
from dataclasses import dataclass

import gradio as gr
from starlette.requests import HTTPConnection

_COOKIE = "rsic-visitor"


@dataclass(frozen=True)
class Visitor:
    key: str  # the same in all of a browser's tabs; where cookies are blocked, it lasts as long as the page
    user: str | None = None  # who is signed in

    @classmethod
    def of(cls, request: gr.Request) -> Visitor:
        """For events. A server function's request says neither who is signed in nor which page is asking."""
        return cls(browser_key(request) or f"page {request.session_hash}", request.username)


def browser_key(request: gr.Request | HTTPConnection) -> str | None:
    """A hash, so that it can stand in a download's address without giving the cookie away."""
    secret = dict(request.cookies).get(_COOKIE)
    return hashlib.sha256(secret.encode()).hexdigest()[:32] if secret else None


def new_cookie(request: HTTPConnection) -> str:
    """Over HTTPS it also works in another site's frame, which is where a Space is shown."""
    secure = request.headers.get("x-forwarded-proto", request.url.scheme).startswith("https")
    reach = "SameSite=None; Secure; Partitioned" if secure else "SameSite=Lax"
    return f"{_COOKIE}={secrets.token_urlsafe()}; Path=/; HttpOnly; {reach}"
