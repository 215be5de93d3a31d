"""The REST API, and the page that uses it."""

import asyncio
import mimetypes
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any, Literal

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse, Response
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline
from starlette.types import ASGIApp

from medner.config import Config
from medner.draft import Inventory
from medner.errors import EndpointError, MednerError
from medner.pipeline.assembly import assemble
from medner.pipeline.deferred import DeferredPipeline
from medner.resources import VERSION
from medner.review.queue import ReviewQueue
from medner.review.store import StaleError, UnwritableError
from medner.server import work
from medner.server.correcting import note_routes
from medner.server.guard import RequestGuard
from medner.server.queue import Queue
from medner.server.reviewing import review_routes
from medner.server.work import Corrected, Mentions, NoteBody, Notes

_SHARE = 20_000  # characters of a batch that a worker takes at once
STATIC = Path(__file__).parent / "static"
_STATUSES: dict[type[MednerError], int] = {EndpointError: 502, StaleError: 409, UnwritableError: 507}
_FILE = {"required": True, "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}}


def create_app(
    config: Config,
    workers: int,
    token: str | None = None,
    stopping: Callable[[], bool] = lambda: False,
    review: ReviewQueue | None = None,
) -> ASGIApp:
    """`stopping` tells whether the server is shutting down. Without a `review`, nothing is stored."""
    pipeline = review.pipeline if review else DeferredPipeline.of(assemble(config))
    queue = Queue.of_pipeline(pipeline, workers)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        yield
        queue.close()

    # Windows' registry can say that a script is plain text, which a browser will not run.
    mimetypes.add_type("text/javascript", ".js")
    mimetypes.add_type("text/css", ".css")
    # FastAPI's own documentation pages load scripts from the internet.
    app = FastAPIOffline(title="medner", version=VERSION, redoc_url=None, lifespan=lifespan)
    app.mount("/static", StaticFiles(directory=STATIC))

    _add_error_replies(app)
    _add_work_routes(app, queue, pipeline)
    _add_health_and_page(app, queue, pipeline, reviewing=review is not None)
    app.include_router(note_routes(queue))
    if review:
        app.include_router(review_routes(review))
    app.add_middleware(RequestGuard, token=token, stopping=stopping)
    return app


def _add_error_replies(app: FastAPI) -> None:
    @app.exception_handler(RequestValidationError)
    def invalid(request: Request, error: RequestValidationError) -> Response:
        """The default reply repeats the body."""
        faults = [{key: fault[key] for key in ("type", "loc", "msg")} for fault in error.errors()[:20]]
        for fault in faults:
            if fault["type"] == "union_tag_invalid":  # pydantic's message quotes the tag
                fault["msg"] = "There is no such action"
        return JSONResponse({"detail": faults}, 422)

    @app.exception_handler(MednerError)
    def refused(request: Request, error: MednerError) -> Response:
        return JSONResponse({"detail": str(error)}, _STATUSES.get(type(error), 422))


def _add_work_routes(app: FastAPI, queue: Queue, pipeline: DeferredPipeline) -> None:
    @app.post("/annotate")
    async def annotate(note: NoteBody, view: bool = False) -> Response:
        """Annotate one note. Returns the document, as `Document.to_dict()` gives it; with `?view=true`, as
        /revise does."""
        return await queue.reply(work.annotate, note, view)

    @app.post("/annotate/batch")
    async def annotate_batch(notes: Notes) -> Response:
        """Annotate several notes. Returns `documents`, in the same order."""
        shares = notes.shares((pipeline.loaded or await asyncio.to_thread(pipeline)).characters_at_once or _SHARE)
        listed = await queue.answer_each(work.annotate_all, [(share,) for share in shares])
        return Response(
            b'{"documents": [%s]}' % b", ".join(part[1:-1] for part in listed), media_type="application/json"
        )

    @app.post("/link")
    async def link(asked: Mentions) -> Response:
        """Code mentions without documents.

        Returns `links`, each with ranked `concepts` and whether the best is `accepted`.
        """
        return await queue.reply(work.link, asked)

    @app.post("/revise")
    async def revise(corrected: Corrected) -> Response:
        """Work out the values and records of `{"document": ...}` again, after you changed its entities or relations.

        Returns the `document`, its `html` and its `brat`.
        """
        return await queue.reply(work.revise, corrected)

    @app.post("/text", openapi_extra={"requestBody": _FILE})
    async def text(request: Request, kind: Literal["txt", "docx", "pdf"] = "txt") -> Response:
        """Read a file, whose bytes are the body. Returns its `text`, and `remarks` on what could not be read.

        Its content shows its format. `kind` only makes a damaged Word or PDF file fail as one.
        """
        return await queue.reply(work.text, await request.body(), kind)


def _add_health_and_page(app: FastAPI, queue: Queue, pipeline: DeferredPipeline, reviewing: bool) -> None:
    @app.get("/health")
    async def health() -> dict[str, Any]:
        """Whether the server is `ok` or `busy`, how many requests are waiting, and the labels and attributes.

        A review is `loading` for its first seconds, and lists no labels until then.
        """
        loaded = pipeline.loaded
        labels, attributes, relations = loaded.inventory if loaded else Inventory(frozenset(), {}, frozenset())
        values = {name: sorted(attributes[name]) for name in sorted(attributes)}
        load = {"status": "busy" if queue.is_full else "ok" if loaded else "loading", "waiting": queue.waiting}
        scheme = {"labels": sorted(labels), "attributes": values, "relations": sorted(relations)}
        return load | {"version": VERSION, "lang": Path(pipeline.config.lang).name, "reviewing": reviewing} | scheme

    @app.get("/", include_in_schema=False)
    async def page() -> Response:
        return FileResponse(STATIC / "index.html")
