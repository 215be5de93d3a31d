"""BRAT that a reviewer can open again. Notes beside the usual lines carry what its attributes cannot.

They are notes and not attributes, so that a model trained on the file learns nothing from them.
"""

import re
from collections.abc import Iterator
from typing import get_args

from medner.document import Document, Entity
from medner.formats.brat import from_brat, to_brat
from medner.pipeline.runner import Pipeline
from medner.review.overruling import overrule
from medner.review.states import BY_REVIEWER, MARKS, State, States, states_for, was_corrected
from medner.text.dates import note_date

_DATE, _STATE, _CORRECTED = "NoteDate", "State", "Corrected"
_NOTE = re.compile(rf"#\d+\t({_DATE}|{_STATE}|{_CORRECTED}) (T\S+)\t(.*)")


def reviewed_brat(doc: Document, states: States) -> str:
    usual = to_brat(doc)
    numbered = enumerate(_notes(doc, states), usual.count("\n#") + 1)
    return usual + "".join(
        f"#{number}\t{kind} {entity.id}\t{content}\n" for number, (kind, entity, content) in numbered
    )


def _notes(doc: Document, states: States) -> Iterator[tuple[str, Entity, str]]:
    if doc.date and doc.entities:  # a note must be about some annotation
        yield _DATE, doc.entities[0], doc.date.isoformat()
    for entity in filter(was_corrected, doc.entities):
        state = states.of(entity)
        if MARKS[state].means or (state == "incidental" and was_corrected(entity, "Assertion")):
            yield _STATE, entity, state
        yield _CORRECTED, entity, " ".join(aspect for aspect in entity.why if was_corrected(entity, aspect))


def with_brat(pipeline: Pipeline, text: str, ann: str, id: str | None) -> Document:
    """BRAT holds no sections, scores or reasons. A mention that the pipeline finds just so gets them from it."""
    given, doc = from_brat(text, ann), pipeline(text, id=id)
    found = {(entity.label, entity.fragments): entity for entity in doc.entities}
    for entity in given.entities:
        section = doc.section_at(entity.start)
        entity.section = section.label if section else None
        if same := found.get((entity.label, entity.fragments)):
            entity.expansion = same.expansion
            if entity.concepts or not same.concepts:  # a low score and no code would cost it its row
                entity.score = same.score
            entity.why = {
                aspect: why
                for aspect, why in same.why.items()
                if entity.attributes.get(aspect) == same.attributes.get(aspect)
            }
    doc.entities, doc.relations = given.entities, given.relations
    states = states_for(pipeline.config, doc.lang)
    _read_notes(doc, ann, states)
    pipeline.revise(doc)
    overrule(doc, states)
    return doc


def _read_notes(doc: Document, ann: str, states: States) -> None:
    """A state counts only while the attributes agree, since they may have been changed in brat since."""
    entities = {entity.id: entity for entity in doc.entities}
    for note in filter(None, map(_NOTE.fullmatch, ann.splitlines())):
        kind, entity, content = note[1], entities.get(note[2]), note[3].strip()
        if kind == _DATE:
            doc.date = note_date(content)
        elif entity and kind == _CORRECTED:
            entity.why |= {aspect: BY_REVIEWER for aspect in content.split() if not was_corrected(entity, aspect)}
        elif entity:
            for state in get_args(State):
                if state == content and MARKS[state].assertion == entity.attributes.get("Assertion"):
                    states.set(entity, state)
