"""The bodies that the API takes, and what a worker does with each."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Annotated, Any

from pydantic import BaseModel, Field

from medner.coding.linking.linker import Linker
from medner.coding.terminology.library import DEFAULT
from medner.config import Config
from medner.document import Document
from medner.formats import html
from medner.formats.json import json_bytes
from medner.formats.registry import NOTE_WRITERS
from medner.pipeline.lexicons import assemble_linker, open_lexicons
from medner.pipeline.runner import Pipeline
from medner.reading.documents import file_text, shown_text
from medner.text.dates import note_date

MOST_AT_ONCE = 1000

# With a length constraint, pydantic also refuses a lone surrogate.
Text = Annotated[str, Field(min_length=0)]


class NoteBody(BaseModel):
    text: Annotated[Text, Field(description="Plain text, HTML, RTF or CDA. Offsets fit the reply's `text`.")]
    date: Annotated[Text | None, Field(description="The note's own date: 2024-04-03 or 03/04/2024.")] = None
    id: Text | None = None

    def document(self, pipeline: Pipeline) -> Document:
        text = shown_text(self.text).text
        return Document(text, self.id, date=note_date(self.date, pipeline.for_text(text).date_order))


class Notes(BaseModel):
    documents: Annotated[list[NoteBody], Field(max_length=MOST_AT_ONCE)]

    def shares(self, characters: int) -> Iterator[list[NoteBody]]:
        share, size = [], 0
        for note in self.documents:
            share.append(note)
            size += len(note.text)
            if size >= characters:
                yield share
                share, size = [], 0
        if share:
            yield share


class Mentions(BaseModel):
    mentions: Annotated[list[Text], Field(max_length=MOST_AT_ONCE)]
    label: Annotated[Text | None, Field(description="The mentions' label, if known.")] = None
    top: Annotated[int, Field(ge=1, le=50)] = 5


class Corrected(BaseModel):
    document: Annotated[dict[str, Any], Field(description="What /annotate returned, with corrections.")]


def encoded(subject: object, work: Callable[..., object], *arguments: object) -> bytes:
    return json_bytes(work(subject, *arguments))


def _view(doc: Document) -> dict[str, Any]:
    return {"document": doc.to_dict(), "html": html.fragment(doc), "brat": NOTE_WRITERS["brat"](doc)}


def annotate(pipeline: Pipeline, note: NoteBody, view: bool) -> dict[str, Any]:
    [doc] = pipeline.pipe([note.document(pipeline)])
    return _view(doc) if view else doc.to_dict()


def annotate_all(pipeline: Pipeline, notes: list[NoteBody]) -> list[dict[str, Any]]:
    return [doc.to_dict() for doc in pipeline.pipe(note.document(pipeline) for note in notes)]


@cache
def _linker(config: Config) -> Linker:
    return assemble_linker(config, open_lexicons(config.lang, config.lexicons or [DEFAULT]))


def link(pipeline: Pipeline, asked: Mentions) -> dict[str, Any]:
    linker = _linker(pipeline.for_text(" ".join(asked.mentions)).config)
    return {"links": [found.to_dict() for found in linker.pipe(asked.mentions, asked.label, asked.top)]}


def revise(pipeline: Pipeline, corrected: Corrected) -> dict[str, Any]:
    doc = Document.from_dict(corrected.document)
    pipeline.revise(doc)
    return _view(doc)


def text(pipeline: Pipeline, content: bytes, kind: str) -> dict[str, Any]:
    return file_text(content, f".{kind}")._asdict()
