"""Annotate and render notes, in this process or in a pool of them."""

import multiprocessing
import os
import signal
import sys
import threading
import zlib
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from functools import partial
from typing import Any, NamedTuple, TypeVar

from medner.assembly import assemble
from medner.batch.notes import Note
from medner.batch.outputs import Shard, outputs
from medner.config import Config
from medner.document import Document
from medner.errors import MednerError, describe
from medner.formats.notes import note_text
from medner.pipeline import Pipeline
from medner.text.dates import note_date

Tag = TypeVar("Tag")


class Rendering(NamedTuple):
    files: dict[str, bytes]  # by suffix
    parts: dict[str, bytes]  # by file name, compressed
    lost: dict[str, int]


class Result(NamedTuple):
    renderings: dict[str, Rendering]
    words: int = 0
    failure: str = ""


class Renderer:
    def __init__(self, pipeline: Pipeline, formats: Sequence[str], carried: Sequence[str], shard: Shard) -> None:
        self.pipeline, self.arguments = pipeline, (formats, carried, shard)
        self.outputs = outputs(formats, carried, shard)

    def __call__(self, notes: Sequence[Note]) -> list[Result]:
        """Notes go through together, which a GPU needs; if one fails, each goes alone."""
        try:
            documents = self.pipeline.pipe(map(_document, notes))
            return list(map(self._render, documents))
        except Exception as error:
            return [Result({}, failure=describe(error))] if len(notes) == 1 else [self([note])[0] for note in notes]

    def _render(self, doc: Document) -> Result:
        renderings = {}
        for name, output in self.outputs.items():
            files = {suffix: write(doc).encode() for suffix, write in output.files.items()}
            parts = {
                file: zlib.compress(part, 1) if (part := joined.part(doc)) else b""
                for file, joined in output.joined.items()
            }
            renderings[name] = Rendering(files, parts, dict(output.lost(doc)))
        return Result(renderings, len(doc.text.split()))


def _document(note: Note) -> Document:
    text = note.content if isinstance(note.content, str) else note_text(note.content, note.suffix)
    try:
        text.encode()
    except UnicodeEncodeError:
        raise MednerError("its text holds half of a surrogate pair, which no file can store") from None
    return Document(text, note.id, date=note_date(note.date), meta=note.meta)


_renderer: Renderer | None = None  # a forked worker inherits it; a spawned one builds its own


def _start_worker(config: Config, arguments: tuple[Sequence[str], Sequence[str], Shard]) -> None:
    global _renderer

    def leave_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=leave_with_parent, daemon=True).start()
    os.environ["OMP_NUM_THREADS"] = "1"
    _renderer = _renderer or Renderer(assemble(config), *arguments)


def _work(notes: Sequence[Note]) -> list[Result]:
    assert _renderer is not None
    return _renderer(notes)


def in_parallel(
    renderer: Renderer, chunks: Iterable[tuple[Tag, list[Note]]], workers: int
) -> Iterator[tuple[Tag, list[Result]]]:
    """Each chunk's results, in order, with few chunks in memory at once."""
    if workers == 1:
        yield from ((tag, renderer(notes)) for tag, notes in chunks)
        return
    pool = _Pool(renderer, workers)
    try:
        for tag, notes in chunks:
            pool.submit(tag, notes)
            while len(pool.waiting) > 8 * workers or (pool.waiting and pool.waiting[0][2].done()):
                yield pool.collect()
        while pool.waiting:
            yield pool.collect()
    finally:
        pool.close()


class _Pool:
    """Outlives its workers: after one dies, the notes in hand go again one by one, and only a note that kills a
    second fails."""

    def __init__(self, renderer: Renderer, workers: int) -> None:
        global _renderer
        # Forking shares the loaded model, but is safe only on Linux and without torch's threads.
        fork = sys.platform == "linux" and "torch" not in sys.modules
        _renderer = renderer if fork else None
        context = multiprocessing.get_context("fork" if fork else "spawn")
        self._new = partial(
            ProcessPoolExecutor, workers, context, _start_worker, (renderer.pipeline.config, renderer.arguments)
        )
        self._executor = self._new()
        self.waiting: deque[tuple[Any, list[Note], Future[list[Result]]]] = deque()

    def submit(self, tag: object, notes: list[Note]) -> None:
        self.waiting.append((tag, notes, self._start(notes)))

    def _start(self, notes: list[Note]) -> Future[list[Result]]:
        try:
            return self._executor.submit(_work, notes)
        except BrokenProcessPool:
            self._executor.shutdown()
            self._executor = self._new()
            return self._executor.submit(_work, notes)

    def collect(self) -> tuple[Any, list[Result]]:
        tag, notes, future = self.waiting.popleft()
        try:
            return tag, future.result()
        except BrokenProcessPool:
            wait([future for _, _, future in self.waiting])
            return tag, [self._alone(note) for note in notes]

    def _alone(self, note: Note) -> Result:
        try:
            return self._start([note]).result()[0]
        except BrokenProcessPool:
            return Result({}, failure="a worker died on it twice, perhaps for lack of memory")

    def close(self) -> None:
        global _renderer
        self._executor.shutdown(cancel_futures=True)
        _renderer = None
