"""The REST API, and the page that uses it."""

import asyncio
import json
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, HTMLResponse, JSONResponse, Response
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel, Field
from starlette.types import ASGIApp

from medner.assembly import assemble, assemble_linker, open_lexicons
from medner.config import Config
from medner.document import Document
from medner.errors import MednerError
from medner.formats import html
from medner.formats.notes import note_text
from medner.resources import VERSION
from medner.server.guard import Guard
from medner.server.reference import reference_page
from medner.terminology.library import DEFAULT
from medner.text.dates import note_date

MOST_AT_ONCE = 1000
_STATIC = Path(__file__).parent / "static"

# With a length constraint, pydantic also refuses a lone surrogate.
Text = Annotated[str, Field(min_length=0)]


class Note(BaseModel):
    text: Text
    date: Annotated[Text | None, Field(description="The note's own date: 2024-04-03 or 03/04/2024.")] = None
    id: Text | None = None

    def document(self) -> Document:
        return Document(self.text, self.id, date=note_date(self.date))


class Notes(BaseModel):
    documents: Annotated[list[Note], Field(max_length=MOST_AT_ONCE)]


class Mentions(BaseModel):
    mentions: Annotated[list[Text], Field(max_length=MOST_AT_ONCE)]
    label: Annotated[Text | None, Field(description="The mentions' label, if known.")] = None
    top: Annotated[int, Field(ge=1, le=50)] = 5


class Shown(BaseModel):
    document: Annotated[dict[str, Any], Field(description="What /annotate returned.")]
    corrected: Annotated[bool, Field(description="Work out values and records again.")] = False


def create_app(config: Config, workers: int, token: str | None = None) -> ASGIApp:
    pipeline = assemble(config)
    linker = assemble_linker(config, open_lexicons(config.lang, config.lexicons or [DEFAULT]))
    threads = ThreadPoolExecutor(workers)  # the model runs outside the interpreter's lock
    # FastAPI's own documentation pages load scripts from the internet.
    app = FastAPI(title="medner", version=VERSION, docs_url=None, redoc_url=None)
    app.mount("/static", StaticFiles(directory=_STATIC))

    async def answer(work: Callable[[], object]) -> Response:
        def encoded() -> bytes:
            return json.dumps(work(), ensure_ascii=False).encode(errors="backslashreplace")

        return Response(await asyncio.wrap_future(threads.submit(encoded)), media_type="application/json")

    @app.exception_handler(RequestValidationError)
    def invalid(request: Request, error: RequestValidationError) -> Response:
        """The default reply repeats the body."""
        return JSONResponse(
            {"detail": [{key: fault[key] for key in ("type", "loc", "msg")} for fault in error.errors()[:20]]}, 422
        )

    @app.exception_handler(MednerError)
    def refused(request: Request, error: MednerError) -> Response:
        return JSONResponse({"detail": str(error)}, 422)

    @app.post("/annotate")
    async def annotate(note: Note) -> Response:
        """Annotate one note. Returns the document, as `Document.to_dict()` gives it."""
        return await answer(lambda: next(pipeline.pipe([note.document()])).to_dict())

    @app.post("/annotate/batch")
    async def annotate_batch(notes: Notes) -> Response:
        """Annotate several notes. Returns `documents`, in the same order."""
        return await answer(
            lambda: {"documents": [doc.to_dict() for doc in pipeline.pipe(map(Note.document, notes.documents))]}
        )

    @app.post("/link")
    async def link(asked: Mentions) -> Response:
        """Code mentions without documents.

        Returns `links`, each with ranked `concepts` and whether the best is `accepted`.
        """
        return await answer(
            lambda: {"links": [found.to_dict() for found in linker.pipe(asked.mentions, asked.label, asked.top)]}
        )

    @app.post("/render")
    async def render(shown: Shown) -> Response:
        """For the page: a document's `html` and `brat`, and with `corrected`, the revised `document`."""

        def rendered() -> dict[str, Any]:
            doc = Document.from_dict(shown.document)
            if shown.corrected:
                pipeline.revise(doc)
            return {
                "html": html.fragment(doc),
                "brat": doc.to_brat(),
                "document": doc.to_dict() if shown.corrected else None,
            }

        return await answer(rendered)

    @app.post("/text")
    async def text(request: Request, kind: Literal["txt", "docx", "pdf"] = "txt") -> Response:
        """For the page: the `text` of the file that is the body, sent as application/octet-stream."""
        content = await request.body()
        return await answer(lambda: {"text": note_text(content, f".{kind}")})

    @app.get("/health")
    async def health() -> dict[str, Any]:
        """Whether the server is up, and the labels and attributes that it can give."""
        labels, attributes, _ = pipeline.inventory
        values = {name: sorted(attributes[name]) for name in sorted(attributes)}
        return {"status": "ok", "version": VERSION, "labels": sorted(labels), "attributes": values}

    @app.get("/", include_in_schema=False)
    async def page() -> Response:
        return FileResponse(_STATIC / "index.html")

    @app.get("/docs", include_in_schema=False)
    async def docs() -> Response:
        return HTMLResponse(reference_page(app.openapi()))

    app.add_middleware(Guard, token=token)
    return app
