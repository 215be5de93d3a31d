"""A folder under review: its notes in order, and what was saved of each."""

import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from itertools import chain, count, takewhile
from pathlib import Path
from statistics import fmean
from typing import TypedDict

from medner.document import Document
from medner.errors import MednerError
from medner.labels import EVENTS
from medner.pipeline.deferred import DeferredPipeline
from medner.review.brat import with_brat
from medner.review.correcting import correct
from medner.review.corrections import Correction
from medner.review.listing import Listing
from medner.review.sources import ListedNote, entries, read_entry, run_in
from medner.review.store import ReviewStore, Saved, StaleError, found_in
from medner.review.views import View, view


class Place(TypedDict):
    """Where a note stands in the queue, and how far the queue has got."""

    id: str
    position: int
    revision: int
    done: bool
    total: int
    counting: bool  # the total is still growing
    finished: int


class Opened(TypedDict):
    place: Place
    view: View | None
    text: str | None  # without a view: the note's text, while its facts are not ready
    failure: str | None  # why there is no view


class ReviewQueue:
    """One thread at a time may use it."""

    def __init__(self, pipeline: DeferredPipeline, folder: Path) -> None:
        if not folder.is_dir():
            raise MednerError(f"{folder} is not a folder; for a table or zip, review the output of `medner batch`")
        self.pipeline, self.config, self.folder, self.run = pipeline, pipeline.config, folder, run_in(folder)
        self.listing, self.store = Listing(entries(folder, self.run)), ReviewStore(folder)
        if not (first := self.listing.at(0)):
            advice = "; run the batch again with --format jsonl, which has their text" if self.run else ""
            raise MednerError(f"{folder} holds no notes{advice}")
        self.store.claim(folder / first.name)
        self._recent = lru_cache(maxsize=8)(self.annotated)
        self._in_hand: tuple[Saved, Document] | None = None

    def annotated(self, entry: ListedNote) -> Document:
        """Without any correction: a note that a batch wrote as it was corrected is annotated again."""
        doc, ann = read_entry(self.folder, entry)
        if not (self.run and self.run.has_corrections and self.store.file_of(entry.id)):
            if entry.is_json:
                return doc
            if ann is not None:
                return with_brat(self.pipeline(), doc.text, ann, entry.id)
        return next(self.pipeline().pipe([doc]))

    def prepare(self) -> None:
        """Do now what the first correction would wait for, and count the notes. Any thread may call it."""
        pipeline, first = self.pipeline(), self.entry(0)
        if first.is_json:
            with suppress(MednerError):  # the page says why
                pipeline.revise(read_entry(self.folder, first).doc)
        threading.Thread(target=self.listing.finish, daemon=True).start()

    def put_least_sure_first(self, progress: Callable[[int, int], None] = lambda done, total: None) -> None:
        """This reads every note that is not done. Those that are come last."""
        listed, doubts = self.listing.all(), {}
        for number, entry in enumerate(listed, 1):
            try:
                doubts[entry] = -1.0 if self.store.is_done(entry.id) else doubt(self.annotated(entry))
            except MednerError:
                doubts[entry] = 0.0  # the page says why, when its turn comes
            progress(number, len(listed))
        self.listing = Listing(iter(sorted(listed, key=lambda entry: -doubts[entry])))

    def position_of(self, key: str) -> int:
        if (position := self.listing.position_of(key)) is None:
            raise MednerError("the queue has no such note")
        return position

    def next_to_do(self, start: int = 0) -> int:
        """The first note from `start` on that is not done, going round; if all are, the one before `start`."""
        later = takewhile(self.listing.at, count(start))
        waiting = (place for place in chain(later, range(start)) if not self.store.is_done(self.entry(place).id))
        return next(waiting, max(start - 1, 0))

    def entry(self, position: int) -> ListedNote:
        if not (entry := self.listing.at(position)):
            raise MednerError("the queue has no such note")
        return entry

    def open(self, position: int, at_once: bool = False) -> Opened:
        """A note that cannot be read keeps its place, so that the reviewer can go past it.

        With `at_once`, a note that would have to wait for the pipeline to load gives only its text.
        """
        entry = self.entry(position)
        unread: Opened = {"place": self._place(position, None), "view": None, "text": None, "failure": None}
        try:
            saved = self.store.load(entry.id)
            if at_once and not (saved or self.pipeline.loaded or entry.is_json):
                return {**unread, "text": read_entry(self.folder, entry).doc.text}
            doc = Document.from_dict(saved.document) if saved else self._recent(entry)
        except MednerError as error:
            return {**unread, "failure": str(error)}
        return {**unread, "place": self._place(position, saved), "view": view(self.config, doc)}

    def save(self, note: Document | str, revision: int, correction: Correction | None, done: bool) -> Opened:
        """`note` is the one that the page has, or only its id if that is the saved one. `revision` is the last that the
        page saw."""
        position = self.position_of(note if isinstance(note, str) else note.id or "")
        entry = self.entry(position)
        earlier = self.store.load(entry.id) or self._unsaved(entry)
        if revision != earlier.revision or (isinstance(note, str) and not revision):
            raise StaleError("the note was changed in another tab; open it again")
        doc = self._take(earlier) if isinstance(note, str) else note
        if doc.text != earlier.document["text"]:
            raise StaleError("that is not the text of the note with this id; open it again")
        shown = view(self.config, doc, correct(self.pipeline(), doc, correction))
        saved = earlier._replace(document=shown["document"], revision=revision + 1, done=done)
        self.store.save(entry.id, saved, self.folder / entry.name)
        self._in_hand = saved, doc
        return {"place": self._place(position, saved), "view": shown, "text": None, "failure": None}

    def _take(self, saved: Saved) -> Document:
        """The document of the last save is used again, and is given up first, since a correction may fail midway."""
        in_hand, self._in_hand = self._in_hand, None
        if not in_hand or in_hand[0] is not saved:
            return Document.from_dict(saved.document)
        return replace(in_hand[1], records=dict(in_hand[1].records))

    def _unsaved(self, entry: ListedNote) -> Saved:
        document = (doc := self._recent(entry)).to_dict()
        return Saved(document, found_in(doc), document["date"], revision=0, done=False)

    def _place(self, position: int, saved: Saved | None) -> Place:
        counting = not self.listing.is_complete
        return {
            "id": self.entry(position).id,
            "position": position,
            "revision": saved.revision if saved else 0,
            "done": bool(saved and saved.done),
            "total": len(self.listing),
            "counting": counting,
            "finished": self.store.count_done(),
        }


def doubt(doc: Document) -> float:
    """The mean chance that one of the note's problems, drugs, procedures and findings is wrong, by their scores."""
    return fmean([1 - entity.score for entity in doc.labelled(*EVENTS)] or [0])
