"""Draw a seeded sample of facts, or of a cohort's evidence, from the notes as the pipeline left them."""

import random
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, TypedDict

from medner.disk import opener
from medner.document import Document
from medner.errors import MednerError
from medner.reading.cells import Unreadable
from medner.reading.tables import read_table
from medner.review.findings import Finding, findings
from medner.review.queue import ReviewQueue
from medner.review.sources import ListedNote
from medner.review.states import states_for

EVIDENCE = "evidence"  # as a table's name
_AROUND = 300  # characters of the note on either side of a fact
_MOST_NOTES_A_FACT = 20  # bounds the search for the facts of a rare table
_COLUMNS = {name: [name] for name in ("document", "start", "end")}


class SampledFact(TypedDict):
    note: str
    start: int
    table: str
    concept: str
    before: str
    words: str
    after: str
    finding: Finding | None
    answer: bool | None


class _Evidence(NamedTuple):
    line: int
    note: str
    start: int
    end: int
    criterion: str


def draw_facts(queue: ReviewQueue, size: int, seed: int, table: str | None = None) -> list[SampledFact]:
    """Affirmed facts, since those are what gets counted.

    They are drawn from the pooled facts of at least `size` random notes, so that each fact has the same chance and few
    share a note.
    """
    chance, pool = random.Random(seed), list[SampledFact]()
    listed = sorted(queue.listing.all())
    for number, entry in enumerate(chance.sample(listed, min(len(listed), size * _MOST_NOTES_A_FACT))):
        if number >= size and len(pool) >= size:
            break
        pool += (question for question in _affirmed(queue, entry) if table in (None, question["table"]))
    if not pool:
        raise MednerError("the notes that were drawn have no such facts")
    return chance.sample(pool, min(size, len(pool)))


def _affirmed(queue: ReviewQueue, entry: ListedNote) -> Iterator[SampledFact]:
    try:
        doc = queue.annotated(entry)
    except MednerError:  # it gave no facts to count either
        return
    for finding in _findings(queue, doc):
        if finding["affirmed"]:
            code = finding["code"]
            concept = f"{code['code']} {code['name']}".strip() if code else finding["words"].lower()
            yield _question(doc, finding["start"], finding["end"], finding["table"], concept, finding)


def draw_evidence(queue: ReviewQueue, size: int, seed: int, path: Path) -> list[SampledFact]:
    """Rows of a table with `document`, `start` and `end`. Its `criterion`, if it has one, is the concept."""
    rows = list(_evidence(path))
    if not rows:
        raise MednerError(f"{path} has no row with a start and an end")
    return [_asking(queue, path, row) for row in random.Random(seed).sample(rows, min(size, len(rows)))]


def _evidence(path: Path) -> Iterator[_Evidence]:
    if not path.is_file():
        raise MednerError(f"{path} is not a file")
    try:
        table = read_table(path.name, opener(path), _COLUMNS)
    except MednerError as error:
        raise MednerError(f"{path}: {error}") from None
    places = [table.column([name]) for name in (*_COLUMNS, "criterion")]
    for line, cells in table.rows:
        note, start, end, criterion = (cells[at] if at is not None and at < len(cells) else "" for at in places)
        if start.isdecimal() and end.isdecimal():
            yield _Evidence(line, note, int(start), int(end), criterion)
        elif start or end or isinstance(cells, Unreadable):
            raise MednerError(f"{path}, line {line}: its start and end are not whole numbers")


def _asking(queue: ReviewQueue, path: Path, row: _Evidence) -> SampledFact:
    # A CSV has an apostrophe before an id that a spreadsheet would take for a formula.
    positions = (queue.listing.position_of(key) for key in (row.note, row.note.removeprefix("'")))
    position = next((position for position in positions if position is not None), None)
    doc = None if position is None else queue.annotated(queue.entry(position))
    if doc is None or not row.start < row.end <= len(doc.text):
        raise MednerError(f"{path}, line {row.line}: {queue.folder} has no such note or place; is it of this run?")
    near = (found for found in _findings(queue, doc) if found["start"] < row.end and row.start < found["end"])
    return _question(doc, row.start, row.end, EVIDENCE, row.criterion or EVIDENCE, next(near, None))


def _findings(queue: ReviewQueue, doc: Document) -> list[Finding]:
    return findings(doc, states_for(queue.config, doc.lang))


def _question(doc: Document, start: int, end: int, table: str, concept: str, finding: Finding | None) -> SampledFact:
    first, last = max(start - _AROUND, 0), end + _AROUND
    return {
        "note": doc.id or "",
        "start": start,
        "table": table,
        "concept": concept,
        "before": ("…" if first > 0 else "") + doc.text[first:start],
        "words": doc.text[start:end],
        "after": doc.text[end:last] + ("…" if last < len(doc.text) else ""),
        "finding": finding,
        "answer": None,
    }
