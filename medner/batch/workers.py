"""Annotate and render notes, in this process or in a pool of them."""

import zlib
from collections import deque
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import closing
from functools import partial
from typing import Any, NamedTuple, TypeVar

from medner.batch.interrupts import held_interrupts
from medner.batch.privacy import Privacy
from medner.batch.processes import Processes
from medner.document import Document
from medner.errors import MednerError, describe
from medner.formats.notes import notes_output
from medner.formats.registry import Shard, outputs
from medner.pipeline.runner import Pipeline
from medner.reading.notes import Note, TableLayout
from medner.review.corrected import CorrectedNotes
from medner.review.correcting import correct
from medner.text.dates import note_date

Tag = TypeVar("Tag")


class Rendering(NamedTuple):
    files: dict[str, bytes]  # by suffix
    parts: dict[str, bytes]  # by file name, compressed
    lost: dict[str, int]


class RenderedNote(NamedTuple):
    renderings: dict[str, Rendering]
    words: int = 0
    failure: str = ""
    dropped: Mapping[str, int] = {}
    remarks: tuple[str, ...] = ()  # what could not be read, in a note that was annotated all the same


class Renderer:
    def __init__(
        self,
        pipeline: Pipeline,
        formats: Sequence[str],
        carried: Sequence[str],
        shard: Shard,
        privacy: Privacy | None = None,
        layout: TableLayout | None = None,
        corrections: CorrectedNotes | None = None,
    ) -> None:
        self.pipeline, self.carried, self.layout = pipeline, carried, layout
        self.arguments = (formats, carried, shard, privacy, layout, corrections)
        self.corrections = corrections or CorrectedNotes()
        self._privacy, self._notes_only = privacy, bool(privacy and privacy.notes_only)
        self.outputs = outputs(formats, carried, shard, pipeline.tables)
        if self._notes_only:
            self.outputs = {"notes": notes_output(layout, carried, shard)}
        self._verbatim = not privacy and all(output.offsets_only for output in self.outputs.values())

    def __call__(self, notes: Sequence[Note]) -> list[RenderedNote]:
        """Notes go through together, which a GPU or an LLM server needs; if that raises, each goes alone."""
        try:
            read = [_document(note, self.pipeline, self._verbatim) for note in notes]
            documents = [doc for doc, _ in read]
            if privacy := self._privacy:
                lang = self.pipeline.config.lang
                documents = [privacy.document(doc, note, lang) for doc, note in zip(documents, notes, strict=True)]
            annotated = documents if self._notes_only else self._annotate(documents)
            return [self._render(doc, remarks) for doc, (_, remarks) in zip(annotated, read, strict=True)]
        except Exception as error:
            return (
                [RenderedNote({}, failure=describe(error))] if len(notes) == 1 else [self([note])[0] for note in notes]
            )

    def _annotate(self, notes: list[Document]) -> Iterator[Document | MednerError]:
        """A reviewer's reading of a note stands in for the pipeline's."""
        corrected = list(map(self.corrections.instead_of, notes))
        others = self.pipeline.attempt(note for note, doc in zip(notes, corrected, strict=True) if not doc)
        for doc in corrected:
            if doc:
                correct(self.pipeline, doc, None)
            yield doc or next(others)

    def _render(self, doc: Document | MednerError, remarks: tuple[str, ...]) -> RenderedNote:
        if isinstance(doc, MednerError):
            return RenderedNote({}, failure=describe(doc))
        renderings = {}
        for name, output in self.outputs.items():
            files = {suffix: write(doc).encode() for suffix, write in output.files.items()}
            parts = {
                file: zlib.compress(part, 1) if (part := joined.part(doc)) else b""
                for file, joined in output.joined.items()
            }
            renderings[name] = Rendering(files, parts, dict(output.lost(doc)))
        return RenderedNote(renderings, len(doc.text.split()), dropped=doc.dropped, remarks=remarks)


def _document(note: Note, pipeline: Pipeline, verbatim: bool) -> tuple[Document, tuple[str, ...]]:
    text, remarks = note.read_verbatim() if verbatim else note.read()
    try:
        text.encode()
    except UnicodeEncodeError:
        raise MednerError("its text holds half of a surrogate pair, which no file can store") from None
    try:
        date = note_date(note.date, note.date_order or pipeline.for_text(text).date_order) if note.date else None
    except MednerError as error:
        date, remarks = None, (*remarks, f"it is left undated: {error}")
    return Document(text, note.id, date=date, meta=note.meta), remarks


def _work(pipeline: Pipeline, arguments: tuple[Any, ...], notes: list[Note]) -> list[RenderedNote]:
    return Renderer(pipeline, *arguments)(notes)


def in_parallel(
    renderer: Renderer, chunks: Iterable[tuple[Tag, list[Note]]], workers: int
) -> Generator[tuple[Tag, list[RenderedNote]], None, None]:
    """Each chunk's results, in order, with few chunks in memory at once."""
    if workers == 1:
        yield from ((tag, renderer(notes)) for tag, notes in chunks)
    else:
        yield from _in_workers(renderer, chunks, workers)


def _in_workers(
    renderer: Renderer, chunks: Iterable[tuple[Tag, list[Note]]], workers: int
) -> Generator[tuple[Tag, list[RenderedNote]], None, None]:
    """After a worker dies, the notes in hand go again one by one, and only a note that kills a second worker fails."""
    waiting: deque[tuple[Tag, list[Note], Future[list[RenderedNote]]]] = deque()

    def results(future: Future[list[RenderedNote]]) -> list[RenderedNote]:
        check_interrupt()
        while wait([future], timeout=0.1).not_done:
            check_interrupt()
        return future.result()

    def alone(note: Note) -> RenderedNote:
        try:
            return results(start([note]))[0]
        except BrokenProcessPool:
            return RenderedNote({}, failure="a worker died on it twice, perhaps for lack of memory")

    def collect() -> tuple[Tag, list[RenderedNote]]:
        tag, notes, future = waiting.popleft()
        try:
            return tag, results(future)
        except BrokenProcessPool:
            wait([future for _, _, future in waiting])
            return tag, list(map(alone, notes))

    with held_interrupts() as check_interrupt, closing(Processes(renderer.pipeline, workers)) as processes:
        start = partial(processes.submit, _work, renderer.arguments)
        for tag, notes in chunks:
            check_interrupt()
            waiting.append((tag, notes, start(notes)))
            while len(waiting) > 8 * workers or (waiting and waiting[0][2].done()):
                yield collect()
        while waiting:
            yield collect()
