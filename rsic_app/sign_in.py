"""Tells a page that its sign-in has ended. Gradio's own answer to such an event shows as an empty error."""

from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_ENDED = "Your sign-in has ended: reload the page, and sign in again."


class EndedSignIn:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refused = False

        async def reworded(message: Message) -> None:
            nonlocal refused
            if message.get("status") == 401:
                refused = True
                await JSONResponse({"error": _ENDED}, 401)(scope, receive, send)
            elif not refused:
                await send(message)

        await self.app(scope, receive, reworded if scope.get("method") == "POST" else send)
