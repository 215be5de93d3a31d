"""The NOTE_NLP table of the OMOP Common Data Model, version 5.4."""

import csv
import datetime
import io
from collections.abc import Iterable
from typing import IO

from medner.document import Document, Entity
from medner.errors import MednerError
from medner.formats.frames import sentence_of
from medner.labels import CUE_LABELS, DETAILS
from medner.resources import VERSION

COLUMNS = (
    "note_nlp_id,note_id,section_concept_id,snippet,offset,lexical_variant,note_nlp_concept_id,"
    "note_nlp_source_concept_id,nlp_system,nlp_date,nlp_datetime,term_exists,term_temporal,term_modifiers"
)
_LARGEST_ID = 2**31 - 1
_LONGEST_TEXT = 250
_ROW_END = b"\0"  # PostgreSQL's text cannot hold it, so no row does


def note_id(doc: Document) -> int:
    """A file's name will do, if it is a number."""
    name = (doc.id or "").rpartition("/")[2]
    if not (name.isascii() and name.isdigit() and len(name) < 20 and int(name) <= _LARGEST_ID):
        raise MednerError(f"OMOP needs a note id that is a whole number up to {_LARGEST_ID:,}; see --id-column")
    return int(name)


def omop_part(doc: Document) -> bytes:
    """A row for each finding, drug, procedure and site, and for each of its standard concepts.

    Details go in `term_modifiers`.
    """
    note, system, today = note_id(doc), f"medner {VERSION}", datetime.date.today().isoformat()
    details: dict[Entity, list[str]] = {}
    for relation in doc.relations:
        if relation.tail.label in DETAILS:
            details.setdefault(relation.head, []).append(
                f"{relation.tail.label}={relation.tail.text.replace(';', ',')}"
            )
    buffer = io.StringIO()
    writer = csv.writer(buffer, lineterminator="\r\n" + _ROW_END.decode())
    for entity in doc.entities:
        if entity.label in DETAILS or entity.label in CUE_LABELS:
            continue
        first, last = sentence_of(doc, entity)
        start = max(first, min(entity.start - 100, last - _LONGEST_TEXT))
        snippet, variant = (
            _fit(text, _LONGEST_TEXT) for text in (doc.text[start : min(last, start + _LONGEST_TEXT)], entity.text)
        )
        temporal = {"History_of": "past", "Family_history_of": "past", "Future": "future"}.get(
            entity.attributes.get("Status", ""), "present"
        )
        modifiers = _fit(";".join(_modifiers(entity) + details.get(entity, [])), 2000)
        for concept in [c.code for c in entity.concepts if c.system == "OMOP"] or ["0"]:
            exists = "Y" if entity.affirmed else "N"
            writer.writerow(
                [note, 0, snippet, entity.start, variant, concept, 0, system, today, None, exists, temporal, modifiers]
            )
    return buffer.getvalue().encode()


def _fit(text: str, length: int) -> str:
    return text[:length].replace("\0", " ")


def _modifiers(entity: Entity) -> list[str]:
    assertion = entity.attributes.get("Assertion")
    named = {"Negated": "Negation", "Speculated": "Uncertain", "Hypothetical": "Conditional"}
    return [
        f"Label={entity.label}",
        f"End={entity.end}",
        *([f"{named.get(assertion, assertion)}=true"] if assertion else []),
        *([f"Subject={entity.attributes['Subject']}"] if "Subject" in entity.attributes else []),
        *([f"Section={entity.section}"] if entity.section else []),
        *(f"{concept.system}={concept.code}" for concept in entity.concepts if concept.system != "OMOP"),
    ]


def join_omop(parts: Iterable[bytes], out: IO[bytes], first_id: int, step: int) -> None:
    """Shards number their rows from different `first_id`s with the same `step`, so that ids never clash."""
    out.write(COLUMNS.encode() + b"\r\n")
    for place, row in enumerate(row for part in parts for row in part.split(_ROW_END)[:-1]):
        out.write(b"%d,%s" % (first_id + place * step, row))
