"""What runs have done, kept in the output folder so that the next one can go on from there."""

import json
import sqlite3
import zlib
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from medner.errors import MednerError
from medner.permissions import ANYONE
from medner.reading.notes import Outcome, Status
from medner.reading.rows import file_name

FORMAT = 2

_TABLES = """
CREATE TABLE IF NOT EXISTS done (note TEXT, format TEXT, stamp TEXT, hashes TEXT, lost TEXT,
    PRIMARY KEY (note, format)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS written (path TEXT, hash TEXT, PRIMARY KEY (path, hash)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS parts (note TEXT, file TEXT, content BLOB, UNIQUE (note, file));
CREATE TABLE IF NOT EXISTS origins (number INTEGER PRIMARY KEY, path TEXT UNIQUE);
CREATE TABLE IF NOT EXISTS notes (id TEXT PRIMARY KEY, stem TEXT, content TEXT, origin INT, run INT, position INT)
    WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS notes_in_order ON notes (origin, run, position);
CREATE TABLE IF NOT EXISTS folder (key TEXT PRIMARY KEY, value INT) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS unread (note TEXT, patient TEXT, origin INT, run INT);
CREATE TEMP TABLE seen (place TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TEMP TABLE troubles (position INT, id TEXT, source TEXT, status TEXT, reason TEXT);
"""
# Format 1 did not say where its notes came from, nor whether their files have a row's encoded id or a file's path.
_FROM_FORMAT_1 = """INSERT OR IGNORE INTO notes SELECT note, coalesce((
    SELECT file_name(note) FROM done AS own, json_each(own.hashes) WHERE own.note = done.note
    AND EXISTS (SELECT 1 FROM written WHERE path = file_name(note) || key)
), note), '', 0, 0, 0 FROM done GROUP BY note;"""


def _text(name: str) -> str:
    return name.encode(errors="backslashreplace").decode()  # a file name need not be valid UTF-8


class Held(NamedTuple):
    """A note that the folder holds."""

    content: str  # a hash of its text; empty if that is not known
    same_origin: bool


class State:
    """The database stays locked, so a second run on the folder is refused.

    `notes` has each note that the folder holds, and the run that last met it. `done` has its stamp (of the settings and
    its content) and its files' hashes. `parts` has its rows of the joined files. `written` has every hash that medner
    ever wrote to a path, which is how an edit shows.
    """

    def __init__(self, path: Path, origin: Path) -> None:
        self._database = database = sqlite3.connect(path, timeout=0)
        try:
            database.executescript(
                "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL"
            )
            found = database.execute("PRAGMA user_version").fetchone()[0]
            if found > FORMAT:
                raise MednerError(f"a later medner wrote {path}; upgrade medner, or use another output folder")
            database.create_function("file_name", 1, file_name)
            migration = _FROM_FORMAT_1 if found == 1 else ""
            database.executescript(f"PRAGMA secure_delete = ON; {_TABLES} {migration} PRAGMA user_version = {FORMAT};")
        except sqlite3.DatabaseError as error:
            database.close()
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise MednerError(f"another run is writing to {path.parent.parent}") from None
            raise
        name = [_text(str(origin.resolve()))]
        database.execute("INSERT OR IGNORE INTO origins (path) VALUES (?)", name)
        self._origin = database.execute("SELECT number FROM origins WHERE path = ?", name).fetchone()[0]
        runs = "SELECT max(run) AS run FROM notes UNION SELECT max(run) FROM unread"
        self._run = database.execute(f"SELECT coalesce(max(run), 0) + 1 FROM ({runs})").fetchone()[0]

    def close(self) -> None:
        self._database.close()

    def commit(self) -> None:
        self._database.commit()

    @property
    def mode(self) -> int:
        """The widest mode that all the inputs so far allow."""
        row = self._database.execute("SELECT value FROM folder WHERE key = 'mode'").fetchone()
        return row[0] if row else ANYONE

    @mode.setter
    def mode(self, mode: int) -> None:
        self._database.execute("REPLACE INTO folder VALUES ('mode', ?)", [mode])

    def is_new(self, place: str) -> bool:
        """False if this run has met that place before."""
        return self._database.execute("INSERT OR IGNORE INTO seen VALUES (?)", [_text(place)]).rowcount == 1

    def held(self, note: str) -> Held | None:
        query = "SELECT content, origin = ? FROM notes WHERE id = ?"
        row = self._database.execute(query, [self._origin, _text(note)]).fetchone()
        return row and Held._make(row)

    def hold(self, note: str, stem: str, content: str, position: int) -> None:
        row = [_text(note), _text(stem), content, self._origin, self._run, position]
        self._database.execute("REPLACE INTO notes VALUES (?, ?, ?, ?, ?, ?)", row)

    def earlier(self, note: str, format: str, stamp: str) -> tuple[dict[str, str], dict[str, int]] | None:
        """The hashes of a note's files by suffix, and what the format lost, if it was done with this stamp."""
        query = "SELECT hashes, lost FROM done WHERE note = ? AND format = ? AND stamp = ?"
        row = self._database.execute(query, [_text(note), format, stamp]).fetchone()
        return row and (json.loads(row[0]), json.loads(row[1]))

    def record(self, note: str, format: str, stamp: str, hashes: Mapping[str, str], lost: Mapping[str, int]) -> None:
        self._database.execute(
            "REPLACE INTO done VALUES (?, ?, ?, ?, ?)",
            [_text(note), format, stamp, json.dumps(hashes), json.dumps(lost)],
        )

    def undo(self, note: str) -> None:
        """The note leaves the joined files, and will be annotated again."""
        for table in ("done", "parts"):
            self._database.execute(f"DELETE FROM {table} WHERE note = ?", [_text(note)])

    def wrote(self, path: str, digest: str) -> bool:
        query = "SELECT 1 FROM written WHERE path = ? AND hash = ?"
        return bool(self._database.execute(query, [_text(path), digest]).fetchone())

    def claim(self, path: str, digest: str) -> None:
        self._database.execute("INSERT OR IGNORE INTO written VALUES (?, ?)", [_text(path), digest])

    def disclaim(self, path: str) -> None:
        self._database.execute("DELETE FROM written WHERE path = ?", [_text(path)])

    def is_claimed(self, path: str) -> bool:
        return bool(self._database.execute("SELECT 1 FROM written WHERE path = ?", [_text(path)]).fetchone())

    def claimed(self) -> Iterator[str]:
        return (path for (path,) in self._database.execute("SELECT DISTINCT path FROM written"))

    def add_part(self, note: str, file: str, packed: bytes) -> None:
        self._database.execute("REPLACE INTO parts VALUES (?, ?, ?)", [_text(note), file, packed])

    def parts(self, file: str) -> Iterator[bytes]:
        """Those of every note: input after input as they first came, and each in its own order."""
        query = """SELECT parts.content FROM notes INDEXED BY notes_in_order CROSS JOIN parts ON note = id AND file = ?
            WHERE length(parts.content) ORDER BY origin, run, position"""
        return (zlib.decompress(content) for (content,) in self._database.execute(query, [file]))

    def absent(self) -> Iterator[tuple[str, str]]:
        """The id and stem of each note that the folder holds and this run has not met."""
        return self._database.execute("SELECT id, stem FROM notes WHERE run != ?", [self._run])

    def outdated(self, formats: Collection[str], settings: str) -> dict[str, int]:
        """How many absent notes of each input are in some joined file, but lack these formats or settings."""
        query = """SELECT coalesce(path, ''), count(*) FROM notes LEFT JOIN origins ON number = origin
            WHERE run != :run AND EXISTS (SELECT 1 FROM parts WHERE note = id) AND :count > (
                SELECT count(*) FROM done WHERE note = id AND format IN (SELECT value FROM json_each(:formats))
                AND substr(stamp, 1, length(:settings)) = :settings
            ) GROUP BY origin"""
        values = {"run": self._run, "count": len(formats), "formats": json.dumps([*formats]), "settings": settings}
        return dict(self._database.execute(query, values))

    def forget_absent(self) -> None:
        """Rebuilding the file leaves no trace of them in it, even in pages that an earlier version freed."""
        for table in ("done", "parts"):
            query = f"DELETE FROM {table} WHERE note NOT IN (SELECT id FROM notes WHERE run = ?)"
            self._database.execute(query, [self._run])
        for table in ("notes", "unread"):
            self._database.execute(f"DELETE FROM {table} WHERE run != ?", [self._run])
        self._database.execute("DELETE FROM origins WHERE number != ?", [self._origin])
        self._database.executescript("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")

    def add_trouble(self, position: int, outcome: Outcome) -> None:
        self._database.execute("INSERT INTO troubles VALUES (?, ?, ?, ?, ?)", [position, *map(_text, outcome[:4])])
        if outcome.status == Status.FAILED:
            row = [_text(outcome.id), _text(outcome.patient), self._origin, self._run]
            self._database.execute("INSERT INTO unread VALUES (?, ?, ?, ?)", row)

    def unread(self) -> list[tuple[str, str]]:
        """The id and patient of each note that failed: in this run, or in another input's last run and not since."""
        query = """DELETE FROM unread WHERE run != :run
            AND (origin = :origin OR note IN (SELECT id FROM notes WHERE run = :run))"""
        self._database.execute(query, {"run": self._run, "origin": self._origin})
        return self._database.execute("SELECT DISTINCT note, patient FROM unread ORDER BY 1, 2").fetchall()

    def troubles(self) -> Iterator[tuple[int, str, str, str, str]]:
        """The position, id, source, status and reason of each input that has a reason."""
        return self._database.execute("SELECT * FROM troubles")
