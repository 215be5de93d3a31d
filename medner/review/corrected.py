"""A review's corrected notes, for whatever would otherwise use the pipeline's own reading of them."""

import hashlib
from collections.abc import Iterator
from pathlib import Path

from medner.document import Document
from medner.review.store import ReviewStore, Saved


class CorrectedNotes:
    """Those saved under these folders. Of two with one id, the first folder's counts."""

    def __init__(self, *roots: Path) -> None:
        stores = [ReviewStore(root) for root in dict.fromkeys(roots)]
        self._stores = [store for store in stores if store.exists()]

    def __iter__(self) -> Iterator[Saved]:
        return (saved for store in self._stores for saved in store.all())

    def stamp(self, key: str) -> str:
        """It changes with each correction of the note, and is empty if there is none."""
        path = next(filter(None, (store.file_of(key) for store in self._stores)), None)
        return hashlib.sha256(path.read_bytes()).hexdigest()[:24] if path else ""

    def instead_of(self, note: Document) -> Document | None:
        saved = next(filter(None, (store.load(note.id or "") for store in self._stores)), None)
        return corrected(saved, note) if saved else None


def corrected(saved: Saved, note: Document) -> Document | None:
    """None if the text has changed since. The patient and the other columns are the note's, and so is the date unless
    the reviewer set one."""
    doc = Document.from_dict(saved.document)
    if doc.text != note.text:
        return None
    doc.meta = note.meta
    if saved.document["date"] == saved.found_date:
        doc.date = note.date
    return doc
