"""Write a store from an importer's rows."""

import hashlib
import json
import os
import sqlite3
from collections import Counter
from collections.abc import Iterable
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import TypedDict, Unpack

from medner.coding.terminology.loose import Loosener, LooseSettings
from medner.coding.terminology.rows import CrossMap, Dropped, Entry, Parent, Row, Term
from medner.errors import MednerError
from medner.text.keys import phrase_key

FORMAT = 1
LONGEST_TERM = 1000  # characters

_TABLES = """
CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT);
CREATE TABLE concepts (system TEXT, code TEXT, name TEXT, labels TEXT, type TEXT, rank INT, uses INT DEFAULT 0,
    PRIMARY KEY (system, code)) WITHOUT ROWID;
CREATE TABLE terms (key TEXT, loose TEXT, term TEXT, system TEXT, code TEXT, label TEXT, uses INT, mentions INT,
    reliability REAL);
CREATE TABLE parents (system TEXT, code TEXT, parent TEXT, PRIMARY KEY (system, parent, code)) WITHOUT ROWID;
CREATE TABLE maps (system TEXT, code TEXT, to_system TEXT, to_code TEXT,
    PRIMARY KEY (system, code, to_system, to_code)) WITHOUT ROWID;
CREATE TABLE words (word TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE gram_counts (gram TEXT PRIMARY KEY, terms INT) WITHOUT ROWID;
CREATE VIRTUAL TABLE grams USING fts5(key, content='', tokenize='trigram');
CREATE TEMP TABLE incoming AS SELECT * FROM terms;
"""
_INSERTS = {
    Term: "INSERT INTO incoming VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
    Entry: """INSERT INTO concepts VALUES (?, ?, ?, ?, ?, ?, 0) ON CONFLICT (system, code) DO UPDATE SET
        name = iif(excluded.rank < rank, excluded.name, name), rank = min(rank, excluded.rank),
        labels = iif(labels = '', excluded.labels, labels), type = iif(type = '', excluded.type, type)""",
    Parent: "INSERT OR IGNORE INTO parents VALUES (?, ?, ?)",
    CrossMap: "INSERT OR IGNORE INTO maps VALUES (?, ?, ?, ?)",
}
_INDEXES = """
INSERT INTO terms SELECT key, loose, max(term), system, code, label, uses, mentions, reliability FROM incoming
    GROUP BY key, system, code, label;
DROP TABLE incoming;
CREATE INDEX terms_by_loose ON terms (loose);
CREATE INDEX terms_by_code ON terms (code);
CREATE INDEX parents_by_code ON parents (code);
INSERT OR IGNORE INTO concepts SELECT system, code, term, '', '', 9, 0 FROM terms WHERE code != '';
UPDATE concepts SET uses = total FROM (SELECT system s, code c, sum(uses) total FROM terms WHERE uses GROUP BY 1, 2)
    WHERE system = s AND code = c;
INSERT INTO grams (rowid, key) SELECT min(rowid), ' ' || key || ' ' FROM terms WHERE code != '' GROUP BY key ORDER BY 1;
INSERT INTO grams (grams) VALUES ('optimize');
CREATE VIRTUAL TABLE temp.vocabulary USING fts5vocab(main, grams, row);
INSERT INTO gram_counts SELECT term, doc FROM vocabulary;
"""


class Origin(TypedDict, total=False):
    """Where a store's terms came from."""

    source: str  # the kind of file
    mined: bool  # from an annotated corpus, so that each term has its reliability
    recognise: bool  # whether its terms are found in text as the user's own, and not only linked to


class Metadata(Origin):
    """What a store records about itself."""

    format: int
    fingerprint: str
    kept: dict[str, int]  # rows, by table
    dropped: dict[str, int]  # rows, by reason
    systems: list[str]
    loose: LooseSettings


def fill_store(
    database: sqlite3.Connection, rows: Iterable[Row], loosen: Loosener, **about: Unpack[Origin]
) -> Metadata:
    """Returns the store's metadata: `about`, with what was `kept` and `dropped`."""
    database.executescript(
        "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -200000;" + _TABLES
    )
    dropped: Counter[str] = Counter()
    words: set[str] = set()
    digest, rows = hashlib.sha256(), iter(rows)
    while chunk := list(islice(rows, 20_000)):
        digest.update(repr(list(map(tuple, chunk))).encode(errors="replace"))
        batches: dict[type, list[tuple[object, ...]]] = {kind: [] for kind in _INSERTS}
        for row in chunk:
            if isinstance(row, Dropped):
                dropped[row.reason] += 1
            elif not isinstance(row, Term):
                batches[type(row)].append(row)
            elif len(row.term) <= LONGEST_TERM and (key := phrase_key(row.term)):
                loose = loosen(key)
                words.update(loose.split())
                batches[Term].append((key, loose, *row))
            else:
                dropped[f"empty, or over {LONGEST_TERM} characters"] += 1
        for kind, batch in batches.items():
            database.executemany(_INSERTS[kind], batch)
    database.executemany("INSERT INTO words VALUES (?)", ((word,) for word in sorted(words)))
    offered = database.execute("SELECT count(*) FROM incoming").fetchone()[0]
    database.executescript(_INDEXES)
    kept = {
        table: database.execute(f"SELECT count(*) FROM {table}").fetchone()[0]
        for table in ("terms", "concepts", "parents", "maps")
    }
    dropped["repeated"] = offered - kept["terms"]
    if not (kept["terms"] or kept["maps"]):
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in (+dropped).items())
        raise MednerError("it has no usable terms" + (f" (dropped: {reasons})" if reasons else ""))
    meta: Metadata = {
        **about,
        "format": FORMAT,
        "fingerprint": digest.hexdigest()[:16],
        "kept": kept,
        "dropped": +dropped,
        "systems": [system for (system,) in database.execute("SELECT DISTINCT system FROM concepts")],
        "loose": loosen.settings,
    }
    database.executemany("INSERT INTO meta VALUES (?, ?)", ((key, json.dumps(value)) for key, value in meta.items()))
    database.commit()
    return meta


def write_store(path: Path, rows: Iterable[Row], loosen: Loosener, **about: Unpack[Origin]) -> Metadata:
    """A store already at `path` is replaced only once the new one is whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with closing(sqlite3.connect(partial)) as database:
            meta = fill_store(database, rows, loosen, **about)
        with partial.open("rb+") as written:
            os.fsync(written.fileno())
        os.replace(partial, path)
    except sqlite3.OperationalError as error:
        raise MednerError(f"cannot write {path}: {error}") from None
    except PermissionError:  # Windows does not replace a file that is open
        raise MednerError(
            f"cannot replace {path}: it is read-only or in use; stop any medner server, batch or notebook that uses it"
        ) from None
    finally:
        partial.unlink(missing_ok=True)
    return meta
