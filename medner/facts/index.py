"""A finished document, indexed for building its facts."""

from collections import defaultdict
from functools import cached_property
from typing import Literal, overload

from medner.document import Document, Entity
from medner.facts.dating import Dating
from medner.rules.phrases import PhraseSet
from medner.text.keys import phrase_key
from medner.text.spans import SpanIndex
from medner.text.tokens import Tokens


class NoteIndex:
    def __init__(self, doc: Document, tokens: Tokens, undating: PhraseSet) -> None:
        self.doc, self.tokens, self._undating = doc, tokens, undating
        self.spans = SpanIndex(doc.entities)
        self._tails: defaultdict[Entity, list[tuple[str, Entity]]] = defaultdict(list)
        self._heads: defaultdict[Entity, list[tuple[str, Entity]]] = defaultdict(list)
        for relation in doc.relations:
            self._tails[relation.head].append((relation.label, relation.tail))
            self._heads[relation.tail].append((relation.label, relation.head))

    def details(self, entity: Entity, *labels: str) -> list[Entity]:
        """The entities with these labels that `entity` points to, in reading order."""
        if entity not in self._tails:
            return []
        return list(dict.fromkeys(tail for _, tail in self._tails[entity] if tail.label in labels))

    def keys(self, entity: Entity) -> list[str]:
        """The match keys of its words, with any abbreviation spelt out."""
        if entity.expansion:
            return phrase_key(entity.expansion).split()
        first, stop = self.tokens.covering(entity.start, entity.end)
        return self.tokens.keys[first:stop]

    def date_of(self, entity: Entity) -> str | None:
        """The TIMEX3 value of the entity's own date, or else of the one that its sentence or heading gives it."""
        for date in self.details(entity, "Date"):
            if timex := value_of(date, "timex"):
                return timex
        return self._dating.at(entity.start)

    @cached_property
    def _dating(self) -> Dating:
        return Dating(self.doc, self.tokens, self.spans, self._undating)

    def heads(self, entity: Entity, *relations: str) -> list[tuple[str, Entity]]:
        return [(label, head) for label, head in self._heads.get(entity, ()) if label in relations]

    def holders(self, entity: Entity, *labels: str) -> list[Entity]:
        """The longer entities with these labels that `entity` is part of."""
        near = self.spans.overlapping(entity.start, entity.end)
        return [
            other
            for other in near
            if other is not entity and other.label in labels and other.contains(entity) and not entity.contains(other)
        ]


def first_text(entities: list[Entity]) -> str | None:
    return entities[0].text if entities else None


def code_in(entity: Entity, system: str) -> str | None:
    for concept in entity.concepts:
        if concept.system == system:
            return concept.code
    return None


def name_in(entity: Entity, *systems: str) -> str | None:
    """The concept's name in the first of these systems that has one."""
    for system in systems:
        for concept in entity.concepts:
            if concept.system == system and concept.name:
                return concept.name
    return None


@overload
def value_of(entity: Entity | None, key: Literal["amount", "amount_max", "per_day"]) -> float | None: ...
@overload
def value_of(entity: Entity | None, key: Literal["amounts", "schedule"]) -> list[float] | None: ...
@overload
def value_of(
    entity: Entity | None, key: Literal["timex", "timex_max", "type", "mod", "unit", "comparator"]
) -> str | None: ...
def value_of(entity: Entity | None, key: str) -> object:
    return (entity.value or {}).get(key) if entity else None
