"""What a reviewer saves: a file a note, in one folder.

A finished note is `NAME.json`, a document like any other with a `review` key beside the usual ones, so the folder is a
corpus. Until then it is `NAME.unfinished`, which no corpus reader takes.
"""

import hashlib
import json
import os
import re
import sqlite3
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from medner.disk import writing_whole
from medner.document import Document
from medner.errors import MednerError
from medner.formats.json import json_bytes
from medner.reading.folders import STATE_FOLDER
from medner.reading.inputs import private_as
from medner.review.sources import REVIEWED

FORMAT = 1
_DONE, _UNFINISHED = ".json", ".unfinished"
_NOT_IN_NAMES = re.compile(r"[^\w-]+")
_LONGEST_NAME = 40  # characters of the id, each of up to four bytes


class StaleError(MednerError):
    """Someone else saved first."""


class UnwritableError(MednerError):
    """The disk is full, or the folder cannot be written to."""


class OriginalMention(NamedTuple):
    """A mention as the pipeline left it."""

    label: str
    start: int
    end: int
    is_coded: bool


class Saved(NamedTuple):
    document: dict[str, Any]
    found: list[OriginalMention]
    found_date: str | None  # the note's date before any correction
    revision: int
    done: bool


def found_in(doc: Document) -> list[OriginalMention]:
    return [OriginalMention(entity.label, entity.start, entity.end, bool(entity.concepts)) for entity in doc.entities]


class ReviewStore:
    def __init__(self, root: Path) -> None:
        self.folder = root / REVIEWED
        self._lock: sqlite3.Connection | None = None
        self._last: tuple[object, Saved] | None = None

    def claim(self, source: Path) -> None:
        """Make the folder, and keep any second process out of it. Its `.medner` also keeps a batch from reading it."""
        own = self.folder / STATE_FOLDER
        if any(path.is_symlink() for path in (self.folder, own, own / "lock")):
            raise MednerError(f"{self.folder} is or holds a link, and a review writes only inside its folder")
        if self.folder.is_dir() and not own.exists() and any(self.folder.glob("*.txt")):
            raise MednerError(f"{self.folder} holds notes of your own, and a review is saved there; rename it")
        try:
            with private_as([source], self.folder):
                own.mkdir(parents=True, exist_ok=True)
                self._lock = sqlite3.connect(own / "lock", timeout=0, check_same_thread=False)
                self._lock.execute("BEGIN EXCLUSIVE")
        except (OSError, sqlite3.Error) as error:
            if isinstance(error, sqlite3.Error) and error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise MednerError(f"another `medner review` has {self.folder.parent} open; use its page") from None
            raise MednerError(f"cannot write to {self.folder}: {getattr(error, 'strerror', error)}") from None

    def close(self) -> None:
        if self._lock:
            self._lock.close()

    def _path(self, key: str, done: bool) -> Path:
        """The hash keeps apart the ids that differ only in case, or in what a name cannot hold."""
        digest = hashlib.sha256(key.encode(errors="backslashreplace")).hexdigest()[:12]
        return self.folder / f"{_NOT_IN_NAMES.sub('_', key)[:_LONGEST_NAME]}-{digest}{_DONE if done else _UNFINISHED}"

    def exists(self) -> bool:
        """A folder of that name may be the user's own."""
        return (self.folder / STATE_FOLDER).is_dir()

    def is_done(self, key: str) -> bool:
        return self._path(key, True).exists()

    def count_done(self) -> int:
        return sum(name.endswith(_DONE) for name in os.listdir(self.folder))

    def files(self) -> list[Path]:
        return sorted(path for suffix in (_DONE, _UNFINISHED) for path in self.folder.glob(f"*{suffix}"))

    def all(self) -> Iterator[Saved]:
        return map(_read_saved, self.files())

    def file_of(self, key: str) -> Path | None:
        return next(filter(Path.exists, (self._path(key, True), self._path(key, False))), None)

    def load(self, key: str) -> Saved | None:
        """The last one saved is not read again, unless its file has changed."""
        if not (path := self.file_of(key)):
            return None
        return self._last[1] if self._last and self._last[0] == _version(path) else _read_saved(path)

    def save(self, key: str, saved: Saved, source: Path) -> None:
        """The file is replaced under the name that it has, and then renamed, so there is never a second one."""
        path, wanted = self._path(key, self.is_done(key)), self._path(key, saved.done)
        review = {"format": FORMAT, "revision": saved.revision, "found": saved.found, "found_date": saved.found_date}
        write_privately(path, json_bytes(saved.document | {"review": review}), [source])
        os.replace(path, wanted)
        self._last = _version(wanted), saved


def _version(path: Path) -> object:
    found = path.stat()
    return path, found.st_mtime_ns, found.st_size


def write_privately(path: Path, content: bytes, sources: Iterable[Path]) -> None:
    """Whole or not at all, on the disk before it counts as saved, and no more readable than any of the `sources`."""
    partial = path.with_name(f".{os.getpid()}.partial")
    try:
        with private_as(sources, path.parent):
            path.parent.mkdir(parents=True, exist_ok=True)
            partial.unlink(missing_ok=True)
            with writing_whole(path, partial) as stream:
                stream.write(content)
                stream.flush()
                os.fsync(stream.fileno())
    except OSError as error:
        raise UnwritableError(f"cannot write to {path.parent}: {error.strerror}") from None


def read_versioned(path: Path, key: str | None = None) -> dict[str, Any]:
    """A file of the review, whose `format` is at its top or under `key`."""
    try:
        content: dict[str, Any] = json.loads(path.read_bytes())
        is_later = (content[key] if key else content)["format"] > FORMAT
    except (OSError, ValueError, LookupError, TypeError):
        raise MednerError(
            f"a file in {path.parent} cannot be read, or was not saved by a review", private=f"It is {path.name}."
        ) from None
    if is_later:
        raise MednerError(f"a later medner saved the review in {path.parent}; upgrade medner")
    return content


def _read_saved(path: Path) -> Saved:
    document = read_versioned(path, "review")
    review = document.pop("review")
    found = list(map(OriginalMention._make, review["found"]))
    return Saved(document, found, review.get("found_date"), review["revision"], path.suffix == _DONE)
