"""Carry annotations between two copies of a text that differ only in their spaces and line breaks."""

import re
from bisect import bisect_left
from dataclasses import replace

from medner.document import Document, Entity
from medner.text.keys import BLANKS, JOINERS

_BLANK = re.compile(f"[{BLANKS}{JOINERS}]+")
_LETTER = re.compile(f"[^{BLANKS}{JOINERS}]")


def letters(text: str) -> str:
    return _BLANK.sub("", text)


def hull(entity: Entity) -> tuple[int, int]:
    """From its first letter to its last."""
    places = [match.start() for match in _LETTER.finditer(entity.text)] or [0]
    return entity.start + places[0], entity.start + places[-1] + 1


def moved_to(doc: Document, text: str) -> Document:
    """`doc` over a text with the same `letters`.

    >>> doc = Document("tos , fiebre")
    >>> doc.entities.append(doc.entity("DISO", [(6, 12)]))
    >>> moved_to(doc, "tos, fiebre").entities
    [Entity(DISO 5:11 'fiebre')]
    """
    if doc.text == text:
        return doc
    old, new = ([match.start() for match in _LETTER.finditer(each)] for each in (doc.text, text))
    copy, copies = Document(text, doc.id, doc.lang, doc.date, meta=doc.meta), {}
    for entity in doc.entities:
        runs: list[tuple[int, int]] = []
        for start, end in entity.fragments:
            first, stop = bisect_left(old, start), bisect_left(old, end)
            if runs and runs[-1][1] == first:
                first = runs.pop()[0]
            if first < stop:
                runs.append((first, stop))
        if runs:
            placed = copy.entity(entity.label, [(new[first], new[stop - 1] + 1) for first, stop in runs])
            copies[entity] = replace(entity, fragments=placed.fragments, text=placed.text)
    copy.entities = list(copies.values())
    copy.relations = [
        replace(relation, head=copies[relation.head], tail=copies[relation.tail])
        for relation in doc.relations
        if relation.head in copies and relation.tail in copies
    ]
    return copy
