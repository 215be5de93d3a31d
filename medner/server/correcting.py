"""The routes that the page uses for one note. None of them stores anything."""

from typing import Annotated, Any

from fastapi import APIRouter
from fastapi.responses import Response
from pydantic import BaseModel, Field

from medner.api import deidentify
from medner.document import Document
from medner.pipeline.languages import ByLanguage
from medner.pipeline.runner import Pipeline
from medner.review.brat import reviewed_brat, with_brat
from medner.review.codes import code_search
from medner.review.correcting import correct
from medner.review.corrections import Correction
from medner.review.findings import Code, shown_code
from medner.review.states import states_for
from medner.review.views import View, view
from medner.server.queue import Queue
from medner.server.work import Corrected, NoteBody, Text


class Opening(NoteBody):
    ann: Annotated[Text | None, Field(description="The BRAT annotations of `text`, to take instead of new ones.")] = (
        None
    )


class Correcting(BaseModel):
    document: Annotated[dict[str, Any], Field(description="A document, as /annotate returns it.")]
    correction: Annotated[Correction, Field(discriminator="action")] | None = None


class CodeQuery(BaseModel):
    query: Annotated[str, Field(max_length=200, description="Words of a name, a code, or SYSTEM:CODE.")]
    label: Annotated[Text, Field(description="The mention's label, whose systems come first.")] = ""
    lang: Annotated[Text, Field(description="The note's language, if the server reads several.")] = ""


class Plain(BaseModel):
    text: Text


def _open(pipeline: Pipeline, note: Opening) -> View:
    if note.ann is None:
        return view(pipeline.config, next(pipeline.pipe([note.document(pipeline)])))
    return view(pipeline.config, with_brat(pipeline, note.text, note.ann, note.id))


def _correct(pipeline: Pipeline, asked: Correcting) -> View:
    doc = Document.from_dict(asked.document)
    return view(pipeline.config, doc, correct(pipeline, doc, asked.correction))


def _brat(pipeline: Pipeline, asked: Corrected) -> dict[str, str]:
    doc = Document.from_dict(asked.document)
    return {"ann": reviewed_brat(doc, states_for(pipeline.config, doc.lang))}


def _codes(pipeline: Pipeline, asked: CodeQuery) -> dict[str, list[Code]]:
    by_language = pipeline.pipelines if isinstance(pipeline, ByLanguage) else {}
    reading = by_language.get(asked.lang) or pipeline.for_text("")
    return {"codes": list(map(shown_code, code_search(reading.config.lang).find(asked.query, asked.label)))}


def _deidentify(pipeline: Pipeline, note: Plain) -> dict[str, str]:
    return {"text": deidentify(note.text, pipeline.config.lang).text}


def note_routes(queue: Queue) -> APIRouter:
    routes = APIRouter(tags=["the page"])

    @routes.post("/open")
    async def open_note(note: Opening) -> Response:
        """Annotate a note, or read its BRAT. Returns the `document`, its `findings` and each entity's `states`."""
        return await queue.reply(_open, note)

    @routes.post("/correct")
    async def correct_note(asked: Correcting) -> Response:
        """Apply one correction, or none, and work the facts out again. Returns what /open does."""
        return await queue.reply(_correct, asked)

    @routes.post("/brat")
    async def brat(asked: Corrected) -> Response:
        """Returns the document's `ann`, with notes that keep its date and the reviewer's decisions for /open."""
        return await queue.reply(_brat, asked)

    @routes.post("/codes")
    async def find_codes(asked: CodeQuery) -> Response:
        """Search ICD-10, ATC and LOINC by name or code. Returns `codes`, each with `system`, `code` and `name`."""
        return await queue.reply(_codes, asked)

    @routes.post("/deidentify")
    async def deidentify_note(note: Plain) -> Response:
        """Returns the `text` with its identifiers masked."""
        return await queue.reply(_deidentify, note)

    return routes
