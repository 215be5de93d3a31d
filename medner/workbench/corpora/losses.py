"""What a conversion lost, found by comparing a document with what was read back."""

from collections import Counter, defaultdict
from collections.abc import Callable

from medner.document import Document, Entity
from medner.text.alignment import hull, letters
from medner.text.tags import flat

_OF_DOCUMENTS: dict[str, Callable[[Document], object]] = {
    "document ids": lambda doc: doc.id,
    "dates of documents": lambda doc: doc.date,
    "documents' patients and other columns": lambda doc: doc.meta,
    "documents' sentence breaks": lambda doc: doc.sentences[1:] and doc.sentences,
    "documents' sections": lambda doc: doc.sections,
    "documents' language marks": lambda doc: doc.lang != Document.lang and doc.lang,
}
_OF_ENTITIES: dict[str, Callable[[Entity], object]] = {
    "values": lambda entity: entity.value,
    "scores": lambda entity: entity.score != 1 and entity.score,
    "reasons": lambda entity: entity.why,
}


def losses(before: Document, after: Document) -> Counter[str]:
    """Every writer keeps offsets, even where it changes the text."""
    lost = Counter(name for name, of in _OF_DOCUMENTS.items() if of(before) and of(before) != of(after))
    for table, rows in before.records.items():
        lost[f"rows of {table}"] += 0 if rows == after.records.get(table) else len(rows)
    if before.text != after.text:
        only_spaces = letters(before.text) == letters(after.text)
        lost["texts' exact spaces and line breaks" if only_spaces else "texts' unusual characters"] += 1
    twins, kept = _twins(before, after), set(flat(before.entities))
    for entity in before.entities:
        if entity in twins:
            lost.update(_entity_losses(entity, twins[entity]))
        else:
            lost["entities" if entity in kept else "nested or overlapping entities"] += 1
    wanted = Counter((r.label, hull(r.head), hull(r.tail)) for r in before.relations)
    lost["relations"] += (wanted - Counter((r.label, hull(r.head), hull(r.tail)) for r in after.relations)).total()
    return +lost


def _twins(before: Document, after: Document) -> dict[Entity, Entity]:
    """Each entity's counterpart: the same one if it is there, or else one that covers the same letters."""
    keys: list[Callable[[Entity], object]] = [
        lambda entity: (
            entity.label,
            hull(entity),
            *sorted(entity.attributes.items()),
            *(c.code for c in entity.concepts),
        ),
        lambda entity: (entity.label, hull(entity), *sorted(entity.attributes.items())),
        lambda entity: (entity.label, hull(entity), *(concept.code for concept in entity.concepts)),
        lambda entity: (entity.label, hull(entity)),
        hull,
    ]
    twins: dict[Entity, Entity] = {}
    for key in keys:
        taken, free = set(twins.values()), defaultdict(list)
        for entity in reversed(after.entities):
            if entity not in taken:
                free[key(entity)].append(entity)
        for entity in before.entities:
            if entity not in twins and free[key(entity)]:
                twins[entity] = free[key(entity)].pop()
    return twins


def _letters(entity: Entity) -> str:
    return letters(entity.surface)


def _entity_losses(before: Entity, after: Entity) -> Counter[str]:
    lost = Counter(name for name, of in _OF_ENTITIES.items() if of(before) and of(before) != of(after))
    if before.label != after.label:
        lost["labels' spellings"] += 1
    if _letters(before) != _letters(after):
        lost["gaps in discontinuous entities"] += 1
    elif (before.start, before.end) != (after.start, after.end):
        lost["spaces at the edges of entities"] += 1
    if after.affirmed and not before.affirmed:
        lost["marks that a finding is NOT affirmed"] += 1
    lost["attributes"] += len(before.attributes.items() - after.attributes.items())
    codes = {(concept.system, concept.code): concept for concept in after.concepts}
    for concept in before.concepts:
        if (kept := codes.get((concept.system, concept.code))) is None:
            lost["codes"] += 1
        elif concept not in after.concepts:
            lost[
                "codes' scores" if (kept.name, kept.type) == (concept.name, concept.type) else "codes' names or types"
            ] += 1
    return lost
