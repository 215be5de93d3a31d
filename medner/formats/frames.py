"""A document as flat rows, and as pandas DataFrames."""

from __future__ import annotations

from bisect import bisect_left
from typing import TYPE_CHECKING, Any

from medner.document import Document, Entity
from medner.errors import MednerError

if TYPE_CHECKING:
    import pandas

_MENTION = "system code affirmed assertion subject section"
COLUMNS = {
    table: tuple(columns.split())
    for table, columns in {
        "entities": f"entity label start end text score {_MENTION} name status timex amount unit "
        "sentence_start sentence_end",
        "concepts": "entity system code name score",
        "relations": "label head head_text tail tail_text score",
        "medications": f"entity drug {_MENTION} state dose amount unit form route frequency per_day as_needed "
        "duration daily_dose daily_unit",
        "measurements": f"entity test {_MENTION} result comparator amount amount_max amounts unit",
        "problems": f"entity problem {_MENTION} status site date duration",
        "timeline": f"entity event {_MENTION} label relation when timex",
        "criteria": "kind text start end entities thresholds",
        "behaviour": f"entity trigger {_MENTION} action status source drug new_drug dose effect",
    }.items()
}


def mention(entity: Entity, name: str) -> dict[str, Any]:
    """The columns that say which entity a row is about, and how far it is true of the patient."""
    concept = entity.concepts[0] if entity.concepts else None
    return {
        "entity": entity.id,
        name: entity.text,
        "system": concept and concept.system,
        "code": concept and concept.code,
        "affirmed": entity.affirmed,
        "assertion": entity.attributes.get("Assertion", "Affirmed"),
        "subject": entity.attributes.get("Subject", "Patient"),
        "section": entity.section,
    }


def sentence_of(doc: Document, entity: Entity) -> tuple[int, int]:
    place = bisect_left(doc.sentences, (entity.start + 1,)) - 1
    return doc.sentences[place] if place >= 0 else (entity.start, entity.end)


def rows(doc: Document, table: str) -> list[dict[str, Any]]:
    if table == "entities":
        return [
            mention(entity, "text")
            | {"label": entity.label, "start": entity.start, "end": entity.end, "score": entity.score}
            | {"name": entity.concepts[0].name if entity.concepts else None, "status": entity.attributes.get("Status")}
            | {key: (entity.value or {}).get(key) for key in ("timex", "amount", "unit")}
            | dict(zip(("sentence_start", "sentence_end"), sentence_of(doc, entity), strict=True))
            for entity in doc.entities
        ]
    if table == "concepts":
        return [
            {"entity": entity.id, "system": c.system, "code": c.code, "name": c.name, "score": c.score}
            for entity in doc.entities
            for c in entity.concepts
        ]
    if table == "relations":
        cells = [(r.label, r.head.id, r.head.text, r.tail.id, r.tail.text, r.score) for r in doc.relations]
        return [dict(zip(COLUMNS[table], row, strict=True)) for row in cells]
    if table not in COLUMNS:
        raise MednerError(f"there is no table {table!r}; the tables are {', '.join(COLUMNS)}")
    return doc.records.get(table, [])


def to_pandas(doc: Document, table: str) -> pandas.DataFrame:
    try:
        import pandas
    except ImportError:
        raise MednerError("DataFrames need pandas: pip install pandas") from None
    return pandas.DataFrame(rows(doc, table), columns=list(COLUMNS[table]))
