"""Cohorts from the tables of a release that gave no ICD-10 or ATC codes. Its mentions are coded as they open."""

from collections.abc import Sequence

from medner.coding.codebook.systems import ICD10CM
from medner.coding.medicines.lists import CLASS
from medner.coding.medicines.names import load_medicines
from medner.errors import MednerError
from medner.patients.criteria.conditions import Alternative, EvidenceSource
from medner.patients.run import COLUMNS, Run, missing_columns
from medner.pipeline.lexicons import shelf

REMARK = "An earlier medner wrote this run; a new batch would find more, and fewer that are wrong."
_LACKING = (EvidenceSource.RESULTS, EvidenceSource.ALLERGIES, EvidenceSource.HABITS)
_PLACED = """
CREATE VIEW placed AS
SELECT stored_entities.*, stored_entities.text AS mention,
    strlen(left(documents.text, sentence_start)) AS sentence_start_byte,
    strlen(left(documents.text, sentence_end)) AS sentence_end_byte
FROM stored_entities JOIN stored_documents AS documents USING (document)
"""
_TABLES = {
    "documents": "FROM stored_documents",
    "concepts": "FROM stored_concepts",
    "entities": "FROM placed",
    "problems": """SELECT placed.* EXCLUDE (name), text AS problem, icd10, coded.name
        FROM placed LEFT JOIN coded_problems AS coded USING (text) WHERE label = 'DISO'""",
    "medications": """SELECT stored_medications.*, ingredient, atc, mention, start, "end", sentence_start_byte,
        sentence_end_byte
        FROM stored_medications JOIN placed USING (document, entity) LEFT JOIN coded_drugs USING (text)""",
}


def complete(run: Run) -> None:
    """Give it today's tables. Those that it has nothing for are empty."""
    _code_problems(run)
    _code_drugs(run)
    run.database.execute(_PLACED)
    for name in COLUMNS:
        rows = _TABLES.get(name, "SELECT document FROM stored_documents LIMIT 0")
        present = run.database.sql(rows).columns
        run.database.execute(
            f"CREATE VIEW {name} AS SELECT {', '.join(['*', *missing_columns(name, present)])} FROM ({rows})"
        )


def answerable(reading: Alternative, words: Alternative) -> Alternative:
    """Such a run has habits, allergies and tests only as mentions, so they are found by their words."""
    if reading.about or EvidenceSource.HABIT_AMOUNTS in dict(reading.conditions):
        raise MednerError(
            "an earlier medner wrote this run, without the units that a threshold needs; run its batch again"
        )
    if not any(source in _LACKING for source, _ in reading.conditions):
        return reading
    return words._replace(meaning="a mention with these very words, since the run has no table of such facts")


def _code_problems(run: Run) -> None:
    """Only whole, known terms are coded, since the words around them are not at hand."""
    book = shelf(run.languages[0]).book(ICD10CM)
    texts = run.rows("SELECT DISTINCT text FROM stored_entities WHERE label = 'DISO' AND affirmed")
    concepts = ((text, book(text)) for (text,) in texts if book.whole(text))
    _store(run, "coded_problems", "icd10", "name", [(text, c.code, c.name) for text, c in concepts if c])


def _code_drugs(run: Run) -> None:
    medicines = load_medicines(run.languages[0])
    named = ((text, medicines.named(text)) for (text,) in run.rows("SELECT DISTINCT drug FROM stored_medications"))
    rows = [(text, None if m.kind == CLASS else m.ingredients, next(iter(m.codes), None)) for text, m in named if m]
    _store(run, "coded_drugs", "ingredient", "atc", rows)


def _store(run: Run, table: str, first: str, second: str, rows: Sequence[Sequence[str | None]]) -> None:
    columns = ", ".join(f"unnest(?::VARCHAR[]) AS {name}" for name in ("text", first, second))
    run.rows(f"CREATE TABLE {table} AS SELECT {columns}", [[row[place] for row in rows] for place in range(3)])
