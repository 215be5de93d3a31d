"""A document as flat rows, and as pandas DataFrames."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypedDict

from medner.document import Document, Entity
from medner.errors import MednerError
from medner.facts.index import value_of
from medner.facts.table import MentionRow, column_types, mention
from medner.facts.tables import OPTIONAL_TABLES, TABLES

if TYPE_CHECKING:
    import pandas


class _SpanRow(TypedDict):
    entity: str
    label: str
    start: int
    end: int
    text: str
    score: float


class EntityRow(_SpanRow, MentionRow):
    name: str | None
    status: str | None
    timex: str | None
    amount: float | None
    unit: str | None
    sentence_start: int
    sentence_end: int
    expansion: str | None


class ConceptRow(TypedDict):
    entity: str
    system: str
    code: str
    name: str
    score: float


class RelationRow(TypedDict):
    label: str
    head: str
    head_text: str
    tail: str
    tail_text: str
    score: float


MENTION_COLUMNS = {
    "entities": column_types(EntityRow),
    "concepts": column_types(ConceptRow),
    "relations": column_types(RelationRow),
}
COLUMNS = MENTION_COLUMNS | {table.name: table.columns for table in (*TABLES, *OPTIONAL_TABLES)}


def rows(doc: Document, table: str) -> Sequence[Mapping[str, Any]]:
    if table == "entities":
        return [_entity_row(doc, entity) for entity in doc.entities]
    if table == "concepts":
        return [
            ConceptRow(entity=entity.id, system=c.system, code=c.code, name=c.name, score=c.score)
            for entity in doc.entities
            for c in entity.concepts
        ]
    if table == "relations":
        return [
            RelationRow(
                label=r.label,
                head=r.head.id,
                head_text=r.head.text,
                tail=r.tail.id,
                tail_text=r.tail.text,
                score=r.score,
            )
            for r in doc.relations
        ]
    if table not in COLUMNS and table not in doc.records:
        raise MednerError(f"there is no table {table!r}; the tables are {', '.join({**COLUMNS, **doc.records})}")
    return doc.records.get(table, [])


def _entity_row(doc: Document, entity: Entity) -> EntityRow:
    sentence_start, sentence_end = doc.sentence_of(entity)
    return {
        **mention(entity),
        "label": entity.label,
        "start": entity.start,
        "end": entity.end,
        "text": entity.text,
        "score": entity.score,
        "name": entity.concepts[0].name if entity.concepts else None,
        "status": entity.attributes.get("Status"),
        "timex": value_of(entity, "timex"),
        "amount": value_of(entity, "amount"),
        "unit": value_of(entity, "unit"),
        "sentence_start": sentence_start,
        "sentence_end": sentence_end,
        "expansion": entity.expansion,
    }


def to_pandas(doc: Document, table: str) -> pandas.DataFrame:
    """A table that a user's stage added has the columns of its rows."""
    import pandas

    return pandas.DataFrame(rows(doc, table), columns=list(COLUMNS[table]) if table in COLUMNS else None)
