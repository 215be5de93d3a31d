"""MEDSPANER's JSON, and its flavour of BRAT, where an attribute can be an entity on the same span."""

import json
from collections import defaultdict

from medner.document import Document, Entity

ATTRIBUTE_OF = {
    **dict.fromkeys(["Negated", "Speculated", "Contraindicated", "Hypothetical"], "Assertion"),
    **dict.fromkeys(["History_of", "Future"], "Status"),
    **dict.fromkeys(["Patient", "Family_member", "Other"], "Experiencer"),
}


def fold_attribute_spans(doc: Document) -> None:
    """Turn entities labelled `Negated`, `History_of`... into attributes of the entities on their span, if there
    are any."""
    on_span = defaultdict(list)
    for entity in doc.entities:
        if entity.label not in ATTRIBUTE_OF:
            on_span[entity.start, entity.end].append(entity)
    related = {end for relation in doc.relations for end in (relation.head, relation.tail)}
    marks = [mark for mark in doc.labelled(*ATTRIBUTE_OF) if (mark.start, mark.end) in on_span and mark not in related]
    for mark in marks:
        for entity in on_span[mark.start, mark.end]:
            name = ATTRIBUTE_OF[mark.label]
            entity.attributes.setdefault(name, mark.label)
            if "entity" in mark.why:
                entity.why.setdefault(name, mark.why["entity"])
    folded = set(marks)
    doc.entities = [entity for entity in doc.entities if entity not in folded]


# Its JSON has room for one attribute, so what denies the finding comes first.
_KEYS = {
    "Assertion": "assertion",
    "Subject": "experiencer",
    "Experiencer": "experiencer",
    "Status": "status",
    "Population_data": "attribute",
}
_CODE_KEYS = {"UMLS": "umls", "SNOMEDCT": "snomed", "OMOP": "omop"}


def to_medspaner(doc: Document) -> str:
    return json.dumps([_entity(entity) for entity in doc.entities], indent=4) + "\n"


def _entity(entity: Entity) -> dict[str, str | int]:
    item: dict[str, str | int] = {
        "entity_group": entity.label,
        "word": entity.text,
        "start": entity.start,
        "end": entity.end,
    }
    if name := next((name for name in _KEYS if name in entity.attributes), None):
        value = entity.attributes[name]
        item["attribute" if value == "Contraindicated" else _KEYS[name]] = value
    for system, key in _CODE_KEYS.items():
        parts = [
            (c.code, c.name, c.type) if system == "UMLS" else (c.name, c.code)
            for c in entity.concepts
            if c.system == system
        ]
        if parts:
            item[key] = " | ".join("; ".join(filter(None, fields)) for fields in parts)
    return item
