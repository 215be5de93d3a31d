"""MEDSPANER's flavour of BRAT, where an attribute can be an entity on the same span."""

from collections import defaultdict

from medner.document import Document

ATTRIBUTE_OF = {
    **dict.fromkeys(["Negated", "Speculated", "Contraindicated", "Hypothetical"], "Assertion"),
    **dict.fromkeys(["History_of", "Future"], "Status"),
    **dict.fromkeys(["Patient", "Family_member", "Other"], "Experiencer"),
}


def fold_attribute_spans(doc: Document) -> None:
    """Turn entities labelled `Negated`, `History_of`... into attributes of the entities on their span."""
    marks: defaultdict[tuple[int, int], dict[str, str]] = defaultdict(dict)
    for mark in doc.labelled(*ATTRIBUTE_OF):
        marks[mark.start, mark.end][ATTRIBUTE_OF[mark.label]] = mark.label
    doc.entities = [entity for entity in doc.entities if entity.label not in ATTRIBUTE_OF]
    for entity in doc.entities:
        entity.attributes.update(marks.get((entity.start, entity.end), {}))
