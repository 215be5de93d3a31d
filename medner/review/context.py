"""What the rules say of a mention that a reviewer made, which no stage has seen."""

from dataclasses import replace

from medner.context.agreement import CONTEXT_ATTRIBUTES
from medner.document import Document, Entity, Relation
from medner.draft import Draft
from medner.labels import CUE_LABELS, INCIDENTAL
from medner.pipeline.runner import Pipeline

_STAGES = ("sections", "context")
_REACH = 1000  # characters within which other mentions can bear on it; headings reach from any distance


def read_context(pipeline: Pipeline, doc: Document, entity: Entity) -> None:
    """The stages run on a copy, so that no other mention changes."""
    near = (other for other in doc.entities if abs(other.start - entity.start) < _REACH or other.label in CUE_LABELS)
    copies = {other: replace(other, attributes=dict(other.attributes), why=dict(other.why)) for other in near}
    scratch, read = Document(doc.text, lang=doc.lang, entities=list(copies.values())), copies[entity]
    draft = Draft(scratch, pipeline.segment(doc.text))
    for step in pipeline.steps:
        if step.name in _STAGES:
            step.run(draft)
    entity.attributes = read.attributes
    entity.why |= {aspect: read.why[aspect] for aspect in (*CONTEXT_ATTRIBUTES, INCIDENTAL) if aspect in read.why}
    originals = {copy: original for original, copy in copies.items()}
    for link in scratch.relations:
        if link.tail is read and link.head.label in CUE_LABELS:
            if link.head not in originals:
                doc.entities.append(link.head)
            doc.relations.append(Relation(link.label, originals.get(link.head, link.head), entity))
