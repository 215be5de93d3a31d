"""A folder under review: its notes in order, and what was saved of each."""

from collections.abc import Callable
from functools import lru_cache
from itertools import chain, count, takewhile
from pathlib import Path
from statistics import fmean
from typing import TypedDict

from medner.document import Document
from medner.errors import MednerError
from medner.labels import EVENTS
from medner.pipeline.runner import Pipeline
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
    failure: str | None  # why there is no view


class ReviewQueue:
    """One thread at a time may use it."""

    def __init__(self, pipeline: Pipeline, folder: Path) -> None:
        if not folder.is_dir():
            raise MednerError(f"{folder} is not a folder; for a table or zip, review the output of `medner batch`")
        self.pipeline, self.folder, self.run = pipeline, folder, run_in(folder)
        self.listing, self.store = Listing(entries(folder, self.run)), ReviewStore(folder)
        if not (first := self.listing.at(0)):
            advice = "; run the batch again with --format jsonl, which has their text" if self.run else ""
            raise MednerError(f"{folder} holds no notes{advice}")
        self.store.claim(folder / first.name)
        self._recent = lru_cache(maxsize=8)(self.annotated)

    def annotated(self, entry: ListedNote) -> Document:
        """Without any correction."""
        return read_entry(self.pipeline, self.folder, entry)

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

    def open(self, position: int) -> Opened:
        """A note that cannot be read keeps its place, so that the reviewer can go past it."""
        entry = self.entry(position)
        try:
            saved = self.store.load(entry.id)
            doc = Document.from_dict(saved.document) if saved else self._recent(entry)
        except MednerError as error:
            return {"place": self._place(position, None), "view": None, "failure": str(error)}
        return {"place": self._place(position, saved), "view": view(self.pipeline, doc), "failure": None}

    def save(self, doc: Document, revision: int, correction: Correction | None, done: bool) -> Opened:
        """`doc` is the note as the page has it, and `revision` the one that the page last saw."""
        position = self.position_of(doc.id or "")
        entry = self.entry(position)
        earlier = self.store.load(entry.id)
        if revision != (earlier.revision if earlier else 0):
            raise StaleError("the note was changed in another tab; open it again")
        if doc.text != (earlier.document["text"] if earlier else self._recent(entry).text):
            raise StaleError("that is not the text of the note with this id; open it again")
        shown = view(self.pipeline, doc, correct(self.pipeline, doc, correction))
        found = earlier.found if earlier else found_in(self._recent(entry))
        saved = Saved(shown["document"], found, revision + 1, done)
        self.store.save(entry.id, saved, self.folder / entry.name)
        return {"place": self._place(position, saved), "view": shown, "failure": None}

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
