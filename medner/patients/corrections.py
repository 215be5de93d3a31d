"""Put a review's corrected notes in the place of the run's own rows for them."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from medner.document import Document
from medner.formats.tables import DOCUMENTS, Columns, as_arrow
from medner.review.corrected import CorrectedNotes, corrected
from medner.review.sources import entries, read_entry, run_in
from medner.text.dates import note_date

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection


def apply_corrections(database: DuckDBPyConnection, folder: Path, tables: Mapping[str, Columns]) -> int:
    """Each table becomes a view with the corrections. Returns how many notes have some."""
    documents = _corrected_notes(database, folder)
    if not documents:
        return 0
    kinds = dict(database.execute("SELECT table_name, table_type FROM information_schema.tables").fetchall())
    for name, columns in tables.items():  # the documents come first
        database.from_arrow(as_arrow(documents, name, columns)).create(f"corrected_{name}")
        database.execute(f"ALTER {'VIEW' if kinds[name] == 'VIEW' else 'TABLE'} {name} RENAME TO uncorrected_{name}")
        database.execute(f"""CREATE VIEW {name} AS
            FROM uncorrected_{name} ANTI JOIN corrected_{DOCUMENTS} USING (document)
            UNION ALL BY NAME FROM corrected_{name}""")
    return len(documents)


def _corrected_notes(database: DuckDBPyConnection, folder: Path) -> list[Document]:
    reviews = {saved.document["id"]: saved for saved in CorrectedNotes(folder)}
    query = f"SELECT document, patient, date, text FROM {DOCUMENTS} WHERE document IN (SELECT unnest(?::VARCHAR[]))"
    rows = database.execute(query, [list(reviews)]).fetchall() if reviews else []
    beside = _texts_beside(folder, {key for key, _, _, text in rows if text is None})
    notes = (
        Document(text or beside.get(key, ""), key, date=note_date(date), meta={"patient": patient} if patient else {})
        for key, patient, date, text in rows
    )
    return [doc for note in notes if (doc := corrected(reviews[note.id], note))]


def _texts_beside(folder: Path, keys: set[str]) -> dict[str, str]:
    """Tables in CSV have no text. It is in the files that were reviewed."""
    listed = entries(folder, run_in(folder)) if keys else ()
    return {entry.id: read_entry(folder, entry).doc.text for entry in listed if entry.id in keys}
