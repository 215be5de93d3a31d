"""Attributes that are written as entities, as MEDSPANER and some taggers write them."""

from collections import defaultdict

from medner.document import Document

# MEDSPANER says whose a finding is in `Experiencer`, where medner's own rules write `Subject`.
MEDSPANER_ATTRIBUTES = {
    **dict.fromkeys(["Negated", "Speculated", "Contraindicated", "Hypothetical"], "Assertion"),
    **dict.fromkeys(["History_of", "Future"], "Status"),
    **dict.fromkeys(["Patient", "Family_member", "Other"], "Experiencer"),
}


def fold_attribute_spans(doc: Document) -> None:
    """Turn entities labelled `Negated`, `History_of`... into attributes of the entities on their span, if there
    are any."""
    on_span = defaultdict(list)
    for entity in doc.entities:
        if entity.label not in MEDSPANER_ATTRIBUTES:
            on_span[entity.start, entity.end].append(entity)
    related = {end for relation in doc.relations for end in (relation.head, relation.tail)}
    marks = [
        mark
        for mark in doc.labelled(*MEDSPANER_ATTRIBUTES)
        if (mark.start, mark.end) in on_span and mark not in related
    ]
    for mark in marks:
        for entity in on_span[mark.start, mark.end]:
            name = MEDSPANER_ATTRIBUTES[mark.label]
            entity.attributes.setdefault(name, mark.label)
            if "entity" in mark.why:
                entity.why.setdefault(name, mark.why["entity"])
    folded = set(marks)
    doc.entities = [entity for entity in doc.entities if entity not in folded]
