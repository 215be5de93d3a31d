"""The lossless form of a Document."""

import datetime
import json
from pathlib import Path
from typing import Any

import msgspec

from medner.disk import read_text
from medner.document import Concept, Document, Entity, Reason, Relation, Section
from medner.errors import MednerError

FORMAT = 1


def to_dict(doc: Document) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "id": doc.id,
        "lang": doc.lang,
        "date": doc.date.isoformat() if doc.date else None,
        "meta": doc.meta,
        "text": doc.text,
        "entities": [_entity_dict(entity) for entity in doc.entities],
        "relations": [
            {"label": r.label, "head": r.head.id, "tail": r.tail.id, "score": r.score} for r in doc.relations
        ],
        "sentences": [list(sentence) for sentence in doc.sentences],
        "sections": [{"label": s.label, "start": s.start, "body": s.body, "end": s.end} for s in doc.sections],
        "records": doc.records,
    } | ({"dropped": doc.dropped} if doc.dropped else {})


def _entity_dict(entity: Entity) -> dict[str, Any]:
    return {
        "id": entity.id,
        "label": entity.label,
        "start": entity.start,
        "end": entity.end,
        "fragments": [list(fragment) for fragment in entity.fragments],
        "text": entity.text,
        "expansion": entity.expansion,
        "score": entity.score,
        "attributes": dict(entity.attributes),
        "concepts": [
            {"system": c.system, "code": c.code, "name": c.name, "score": c.score, "type": c.type}
            for c in entity.concepts
        ],
        "value": entity.value,
        "section": entity.section,
        "incidental": entity.incidental,
        "affirmed": entity.affirmed,
        "why": {
            aspect: {"stage": why.stage, "rule": why.rule, "cue": list(why.cue) if why.cue else None}
            for aspect, why in entity.why.items()
        },
    }


def from_dict(data: dict[str, Any]) -> Document:
    if not isinstance(data, dict) or "format" not in data:
        raise MednerError('not a medner document: it has no "format" key')
    if data["format"] != FORMAT:
        raise MednerError(f"this medner reads documents of format {FORMAT} only; upgrade medner")
    try:
        date = datetime.date.fromisoformat(data["date"]) if data.get("date") else None
        doc = Document(
            data["text"], data.get("id"), data.get("lang", "es"), date, records=dict(data.get("records", {}))
        )
        if not all(isinstance(field, str) for field in (doc.text, doc.lang, doc.id or "")):
            raise TypeError
        doc.entities = [_entity(doc, item) for item in data["entities"]]
        by_id = {entity.id: entity for entity in doc.entities}
        doc.relations = [
            Relation(item["label"], by_id[item["head"]], by_id[item["tail"]], item.get("score", 1.0))
            for item in data.get("relations", [])
        ]
        doc.sentences = [(start, end) for start, end in data.get("sentences", [])]
        doc.meta, doc.dropped = dict(data.get("meta", {})), dict(data.get("dropped", {}))
        doc.sections = [Section(**item) for item in data.get("sections", [])]
    except MednerError:
        raise
    except (KeyError, TypeError, ValueError, AttributeError):
        raise MednerError("not a medner document: a key is missing or holds the wrong kind of value") from None
    return doc


def _entity(doc: Document, item: dict[str, Any]) -> Entity:
    entity = doc.entity(
        item["label"],
        item.get("fragments") or [(item["start"], item["end"])],
        id=item["id"],
        score=item.get("score", 1.0),
        attributes=dict(item.get("attributes", {})),
        concepts=[Concept(**concept) for concept in item.get("concepts", [])],
        value=item.get("value"),
        expansion=item.get("expansion"),
        section=item.get("section"),
        incidental=item.get("incidental", False),
        why={
            aspect: Reason(why["stage"], why["rule"], (why["cue"][0], why["cue"][1]) if why["cue"] else None)
            for aspect, why in item.get("why", {}).items()
        },
    )
    named = [
        entity.label,
        entity.id,
        entity.expansion or "",
        *entity.attributes.values(),
        *(f for c in entity.concepts for f in (c.system, c.code, c.name, c.type)),
    ]
    if not all(isinstance(name, str) for name in named) or not isinstance(entity.value or {}, dict):
        raise TypeError
    if item.get("text", entity.text) != entity.text:
        raise MednerError(f"the text of the entity at {entity.start}-{entity.end} is not what stands at its offsets")
    return entity


def to_json(doc: Document) -> str:
    """One line of JSON."""
    return json.dumps(to_dict(doc), ensure_ascii=False) + "\n"


def json_bytes(content: object) -> bytes:
    """msgspec is several times faster, but refuses a lone surrogate, and a subclass of a number such as numpy's."""
    try:
        return msgspec.json.encode(content)
    except (UnicodeEncodeError, TypeError):
        return json.dumps(content).encode()


def from_json(line: str, source: str) -> Document:
    try:
        return from_dict(json.loads(line))
    except (json.JSONDecodeError, MednerError) as error:
        raise MednerError(f"{source}: {error}") from None


def read_json(path: Path) -> list[Document]:
    """A `.json` file's document, or the documents of a `.jsonl` file, one a line."""
    text = read_text(path)
    if path.suffix.lower() == ".json":
        return [from_json(text, str(path))]
    return [from_json(line, f"{path}, line {n}") for n, line in enumerate(text.split("\n"), 1) if line.strip()]
