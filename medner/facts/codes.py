"""Codes: the note's distinct ICD-10 codes, as suggestions for a coder."""

from collections import defaultdict
from collections.abc import Iterator
from typing import TypedDict

from medner.coding.codebook.hierarchy import is_under
from medner.coding.codebook.systems import ICD10CM, ICD10PCS
from medner.document import Concept, Entity
from medner.facts import problems, procedures
from medner.facts.index import NoteIndex
from medner.facts.table import Table

_DIAGNOSIS_SECTION = "diagnosis"
_SYMPTOMS = "R"  # ICD-10's chapter of symptoms and signs, which a coder lists after the diseases


class CodeRow(TypedDict):
    rank: int
    system: str
    code: str
    name: str
    score: float
    evidence: str
    entity: str
    section: str | None
    mentions: int


def codes(note: NoteIndex) -> Iterator[CodeRow]:
    """The codes of the affirmed problems and procedures. A category is left out where the note has a code under it.

    Those of the diagnosis section come first, in its order. Then come diseases, symptoms and procedures, each by how
    much the note says of it.
    """
    found: defaultdict[tuple[str, str], list[tuple[Entity, Concept]]] = defaultdict(list)
    for entity, concept in _coded(note):
        found[concept.system, concept.code].append((entity, concept))
    families = defaultdict(list)
    for system, code in found:
        families[system, code[:3]].append(code)
    finest = [
        sorted(mentions, key=lambda pair: pair[0].section != _DIAGNOSIS_SECTION)
        for (system, code), mentions in found.items()
        if not any(other != code and is_under(other, code) for other in families[system, code[:3]])
    ]
    for rank, mentions in enumerate(sorted(finest, key=_standing), 1):
        entity, concept = mentions[0]
        yield {
            "rank": rank,
            "system": concept.system,
            "code": concept.code,
            "name": concept.name,
            "score": max(concept.score for _, concept in mentions),
            "evidence": entity.text,
            "entity": entity.id,
            "section": entity.section,
            "mentions": len(mentions),
        }


def _coded(note: NoteIndex) -> Iterator[tuple[Entity, Concept]]:
    rows = (*problems.TABLE.rows_of(note.doc), *procedures.TABLE.rows_of(note.doc))
    affirmed = {row["entity"] for row in rows if row["affirmed"]}
    for entity in note.doc.entities:
        if entity.id in affirmed:
            yield from ((entity, concept) for concept in entity.concepts if concept.system in (ICD10CM, ICD10PCS))


def _standing(mentions: list[tuple[Entity, Concept]]) -> tuple[int, float, int]:
    entity, concept = mentions[0]
    if concept.system == ICD10CM and entity.section == _DIAGNOSIS_SECTION:
        return 0, 0, entity.start
    kind = 3 if concept.system == ICD10PCS else 2 if concept.code.startswith(_SYMPTOMS) else 1
    return kind, -sum(concept.score for _, concept in mentions), entity.start


TABLE = Table("codes", CodeRow, lambda book: codes)
