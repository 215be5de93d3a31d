"""What every request must pass before the application sees it."""

import logging
import re
import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from medner.errors import describe

LARGEST_BODY = 5_000_000  # bytes
LARGEST_DOCUMENT = 40_000_000  # an annotated document is some twenty times its text
LONGEST_QUEUE = 64

_LOOPBACK = re.compile(r"(localhost|127(\.\d{1,3}){3}|\[::1\])(:\d+)?", re.IGNORECASE)
_TYPES = {"/text": "application/octet-stream"}
_HEADERS = {
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Content-Security-Policy": (
        "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src data:; frame-ancestors 'none'"
    ),
}


class Guard:
    """Without a token, only loopback host names are served, which stops DNS rebinding.

    A page on another site is refused either way.
    """

    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app, self._token, self._waiting = app, token, 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started, received = False, 0
        limit, posts = LARGEST_DOCUMENT if scope["path"] == "/revise" else LARGEST_BODY, scope["method"] == "POST"

        async def send_with_headers(message: Message) -> None:
            nonlocal started
            if message["type"] == "http.response.start":
                started = True
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        async def receive_within_limit() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > limit:
                raise HTTPException(413, f"the body is over {limit:,} bytes")
            return message

        if refusal := self._refusal(Headers(scope=scope), scope["path"], posts, limit):
            headers = {429: {"Retry-After": "1"}, 401: {"WWW-Authenticate": "Bearer"}}.get(refusal[0])
            return await JSONResponse({"detail": refusal[1]}, refusal[0], headers)(scope, receive, send_with_headers)
        self._waiting += posts
        try:
            await self._app(scope, receive_within_limit, send_with_headers)
        except Exception as error:  # uvicorn would log its message, which may quote the text
            logging.getLogger("uvicorn.error").error("a request failed: %s", describe(error))
            if not started:
                await JSONResponse({"detail": "the request failed"}, 500)(scope, receive, send_with_headers)
        finally:
            self._waiting -= posts

    def _refusal(self, headers: Headers, path: str, posts: bool, limit: int) -> tuple[int, str] | None:
        host, origin = headers.get("host", ""), headers.get("origin")
        if not (self._token or _LOOPBACK.fullmatch(host)):
            return 400, "this server answers only to localhost"
        if origin is not None and origin.partition("://")[2].lower() != host.lower():
            return 403, "requests from other sites are refused"
        if not posts:
            return None
        given = headers.get("authorization", "").encode()
        if self._token and not secrets.compare_digest(given, f"Bearer {self._token}".encode()):
            return 401, "send the token as: Authorization: Bearer TOKEN"
        if int(headers.get("content-length", 0)) > limit:
            return 413, f"the body is over {limit:,} bytes"
        wanted = _TYPES.get(path, "application/json")
        if headers.get("content-type", "").partition(";")[0].strip().lower() != wanted:
            return 415, f"send {wanted}"
        return (429, "the server is busy") if self._waiting >= LONGEST_QUEUE else None
