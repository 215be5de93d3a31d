"""Read a store: one SQLite file of terms, concepts, parents and cross-maps."""

from __future__ import annotations

import json
import sqlite3
import threading
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePath
from typing import Any, NamedTuple, Unpack, cast

from medner.coding.terminology.building import FORMAT, Metadata, Origin, fill_store
from medner.coding.terminology.loose import Loosener
from medner.coding.terminology.rows import Row
from medner.errors import MednerError

_HIT = """SELECT key, term, system, code, name, iif(label = '', labels, label), type,
    terms.uses, mentions, concepts.uses FROM terms JOIN concepts USING (system, code) WHERE """
_LONGEST_ABBREVIATION = 4


class StoredTerm(NamedTuple):
    """A term with its concept."""

    key: str
    term: str
    system: str
    code: str
    name: str
    labels: str
    type: str
    uses: int
    mentions: int
    concept_uses: int


class Spelling(NamedTuple):
    label: str
    needs_capitals: bool
    reliability: float


def is_abbreviation(term: str) -> bool:
    """Short and in capitals, so that in lower case it may be another word."""
    return len(term) <= _LONGEST_ABBREVIATION and term.isupper()


def read_only_uri(path: PurePath) -> str:
    """SQLite refuses a URI that names a host, so a Windows network share's host goes in the path."""
    location = path.as_uri().removeprefix("file://")
    return f"file://{location if location.startswith('/') else '//' + location}?immutable=1"


class Store:
    """Read-only. The file is memory-mapped, so workers share one copy of it."""

    def __init__(self, name: str, database: sqlite3.Connection) -> None:
        self.name, self._database, self._lock = name, database, threading.Lock()
        self.meta = cast(Metadata, {key: json.loads(value) for key, value in self._rows("SELECT * FROM meta")})
        if self.meta["format"] != FORMAT:
            raise MednerError(f"the lexicon {name} has format {self.meta['format']}; upgrade medner to use it")
        self.loosen = Loosener(self.meta["loose"])

    @classmethod
    def open(cls, path: Path) -> Store:
        try:
            database = sqlite3.connect(read_only_uri(path.resolve()), uri=True, check_same_thread=False)
            database.execute("PRAGMA mmap_size = 2000000000")
            return cls(path.stem, database)
        except (sqlite3.DatabaseError, KeyError):
            raise MednerError(f"{path} is not a medner lexicon, or is damaged; add it again") from None

    @classmethod
    def in_memory(cls, name: str, rows: Iterable[Row], loosen: Loosener, **about: Unpack[Origin]) -> Store:
        database = sqlite3.connect(":memory:", check_same_thread=False)
        fill_store(database, rows, loosen, **about)
        return cls(name, database)

    def _rows(self, query: str, parameters: Sequence[Any] = ()) -> list[Any]:
        with self._lock:
            return self._database.execute(query, parameters).fetchall()

    def _hits(self, condition: str, parameters: Sequence[Any]) -> list[StoredTerm]:
        return list(map(StoredTerm._make, self._rows(_HIT + condition, parameters)))

    def with_loose_key(self, loose: str) -> list[StoredTerm]:
        return self._hits("loose = ?", [loose])

    def with_code(self, code: str) -> list[StoredTerm]:
        return self._hits("terms.code = ?", [code])

    def with_keys(self, keys: Sequence[str]) -> list[StoredTerm]:
        wanted = set(keys)
        found = self._hits("loose IN (SELECT value FROM json_each(?))", [json.dumps(list(map(self.loosen, keys)))])
        return [hit for hit in found if hit.key in wanted]

    def keys(self) -> list[str]:
        return [key for (key,) in self._rows("SELECT DISTINCT key FROM terms WHERE code != '' ORDER BY key")]

    def keys_with_grams(self, grams: Iterable[str], limit: int) -> list[str]:
        """The keys that best match these character trigrams, by BM25."""
        query = " OR ".join('"' + gram.replace('"', '""') + '"' for gram in grams)
        best = "SELECT rowid FROM grams WHERE grams MATCH ? ORDER BY rank LIMIT ?"
        return [key for (key,) in self._rows(f"SELECT key FROM terms WHERE rowid IN ({best})", [query, limit])]

    def gram_counts(self) -> dict[str, int]:
        return dict(self._rows("SELECT * FROM gram_counts"))

    def words_starting(self, prefix: str) -> list[str]:
        """Stems, as loose keys spell them."""
        return [
            word
            for (word,) in self._rows("SELECT word FROM words WHERE word BETWEEN ? AND ?", [prefix, prefix + "\uffff"])
        ]

    def spellings(self, reliability: float, uses: int = 0) -> dict[str, list[Spelling]]:
        """The terms to find in text. A mined term must be this reliable and have been marked this often."""
        found: defaultdict[str, list[Spelling]] = defaultdict(list)
        for key, term, labels, share in self._rows(
            """SELECT key, term, iif(label = '', coalesce(labels, ''), label), reliability
            FROM terms LEFT JOIN concepts USING (system, code)
            WHERE reliability = 0 OR (reliability >= ? AND mentions >= ?)""",
            [reliability, uses],
        ):
            spellings = (Spelling(label, is_abbreviation(term), share or 1.0) for label in labels.split() or [""])
            found[key] += [spelling for spelling in spellings if spelling not in found[key]]
        return found

    def describe(self, system: str, code: str) -> tuple[str, str] | None:
        """A concept's name and type."""
        return next(
            iter(self._rows("SELECT name, type FROM concepts WHERE system = ? AND code = ?", [system, code])), None
        )

    def maps(self, system: str, code: str) -> list[tuple[str, str]]:
        return self._rows("SELECT to_system, to_code FROM maps WHERE system = ? AND code = ?", [system, code])

    def maps_to(self, system: str) -> bool:
        return bool(self._rows("SELECT 1 FROM maps WHERE to_system = ? COLLATE NOCASE LIMIT 1", [system]))

    def parents(self, system: str, code: str) -> list[str]:
        return [
            parent
            for (parent,) in self._rows("SELECT parent FROM parents WHERE system = ? AND code = ?", [system, code])
        ]

    def descendants(self, system: str, code: str) -> list[str]:
        query = """WITH RECURSIVE below(code) AS (VALUES (?2) UNION
            SELECT parents.code FROM below JOIN parents ON system = ?1 AND parent = below.code)
            SELECT code FROM below"""
        return [found for (found,) in self._rows(query, [system, code]) if found != code]
