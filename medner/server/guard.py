"""What every request must pass before the application sees it."""

import logging
import re
import secrets
from collections.abc import Callable

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from medner.errors import describe
from medner.server.uploads import Uploads, serve_until_left

LARGEST_BODY = 5_000_000  # bytes
LARGEST_DOCUMENT = 40_000_000  # an annotated document is many times its text, and so is a file with a photo
_LARGE_BODIES = ("/revise", "/correct", "/brat", "/review/save", "/text")

_LOOPBACK = re.compile(r"(localhost|127(\.\d{1,3}){3}|\[::1\])(:\d+)?", re.IGNORECASE)
_TYPES = {"/text": "application/octet-stream"}
_POLICY = "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; frame-ancestors 'none'"
_HEADERS = {
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Content-Security-Policy": _POLICY,
}
_DOCS_HEADERS = {"Content-Security-Policy": f"{_POLICY}; script-src 'self' 'unsafe-inline'"}  # how Swagger UI starts


class RequestGuard:
    """Without a token, only loopback host names are served, which stops DNS rebinding.

    A page on another site is refused either way.
    """

    def __init__(self, app: ASGIApp, token: str | None, stopping: Callable[[], bool]) -> None:
        self._app, self._token, self._uploads = app, token, Uploads(stopping)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started = False

        async def send_with_headers(message: Message) -> None:
            nonlocal started
            if message["type"] == "http.response.start":
                started = True
                MutableHeaders(scope=message).update(_HEADERS | (_DOCS_HEADERS if scope["path"] == "/docs" else {}))
            await send(message)

        try:
            return await self._serve(scope, receive, send_with_headers)
        except ClientDisconnect:
            return None
        except HTTPException as refusal:
            reply = JSONResponse({"detail": refusal.detail}, refusal.status_code, refusal.headers)
        except Exception as error:  # uvicorn would log its message, which may quote the text
            logging.getLogger("uvicorn.error").error("a request failed: %s", describe(error))
            reply = JSONResponse({"detail": "the request failed"}, 500)
        if not started:
            await reply(scope, receive, send_with_headers)

    async def _serve(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers, limit = Headers(scope=scope), LARGEST_DOCUMENT if scope["path"] in _LARGE_BODIES else LARGEST_BODY
        self._check_site(headers)
        if scope["method"] != "POST":
            return await self._app(scope, receive, send)
        self._check_post(headers, scope["path"], limit)
        await serve_until_left(self._app, scope, await self._uploads.body(receive, limit), receive, send)

    def _check_site(self, headers: Headers) -> None:
        host, origin = headers.get("host", ""), headers.get("origin")
        if not (self._token or _LOOPBACK.fullmatch(host)):
            raise HTTPException(400, "this server answers only to localhost")
        if origin is not None and origin.partition("://")[2].lower() != host.lower():
            raise HTTPException(403, "requests from other sites are refused")

    def _check_post(self, headers: Headers, path: str, limit: int) -> None:
        given = headers.get("authorization", "").encode()
        if self._token and not secrets.compare_digest(given, f"Bearer {self._token}".encode()):
            raise HTTPException(401, "send the token as: Authorization: Bearer TOKEN", {"WWW-Authenticate": "Bearer"})
        if int(headers.get("content-length", 0)) > limit:
            raise HTTPException(413, f"the body is over {limit:,} bytes")
        wanted = _TYPES.get(path, "application/json")
        if headers.get("content-type", "").partition(";")[0].strip().lower() != wanted:
            raise HTTPException(415, f"send {wanted}")
