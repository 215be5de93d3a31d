"""Give entities their codes."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol

from medner.coding.linking.linker import Linker, scaled
from medner.coding.terminology.mining import takes_code
from medner.document import Concept, Entity
from medner.draft import Draft
from medner.labels import SYMPTOM
from medner.text.definitions import definitions

_SENTENCE = 7  # words; a longer finding is a description, which no lexicon has


class Coder(Protocol):
    """Gives some of a draft's entities their codes in the `systems` that hospitals count in, best first."""

    @property
    def systems(self) -> Sequence[str]: ...

    def __call__(self, draft: Draft) -> Iterable[tuple[Entity, Concept]]: ...


@dataclass(frozen=True)
class Coding:
    """Set `concepts`, leaving out any code that is not sure enough.

    What a user's stage gave comes first, then the lexicons' codes, and then the coders' in other systems. An
    abbreviation that the document defines, as in "fosfatasa alcalina (FA)", means that everywhere in it. An ambiguous
    term leans to a concept that the document also names otherwise.

    >>> from medner import annotate
    >>> [concept.system for concept in annotate("Tiene asma.").entities[0].concepts]
    ['UMLS', 'ICD10CM', 'SNOMEDCT']
    """

    linker: Linker
    coders: Sequence[Coder] = ()

    def __post_init__(self) -> None:
        self.linker.check_systems(system for coder in self.coders for system in coder.systems)

    def __call__(self, draft: Draft) -> None:
        linked = self._link(draft)
        coded: defaultdict[Entity, list[Concept]] = defaultdict(list)
        for coder in self.coders:
            for entity, concept in coder(draft):
                coded[entity].append(concept)
        for entity in draft.doc.entities:
            if (entity in linked or entity in coded or entity.expansion) and entity not in draft.ambiguous:
                own = coded.get(entity, [])
                _add(entity, self.linker.mapped(linked.get(entity) or self._by_name(entity, own)))
                _add(entity, self.linker.shown(own))

    def _link(self, draft: Draft) -> dict[Entity, list[Concept]]:
        linker, named = self.linker, (entity for entity in draft.doc.entities if entity.label != SYMPTOM)
        defined = {short: (long.text, long.label) for short, long in definitions(draft.doc.text, named).items()}
        meant = {
            entity: defined.get(entity.text, (entity.expansion or entity.text, entity.label))
            for entity in draft.doc.entities
            if _may_be_a_term(draft, entity) and entity not in draft.ambiguous
        }
        settled = {mention: linker.settled(*mention) for mention in meant.values()}
        elsewhere = {concept.code for concepts in settled.values() if concepts for concept in concepts}
        codes = {
            mention: linker.accepted(*mention, elsewhere) if concepts is None else concepts
            for mention, concepts in settled.items()
        }
        return {entity: codes[mention] for entity, mention in meant.items() if codes[mention]}

    def _by_name(self, entity: Entity, coded: list[Concept]) -> list[Concept]:
        """A brand, a lay name or a misspelling reaches the lexicons by the plain name that a coder gave it."""
        if entity.expansion and (found := self.linker.of_short_form(entity.text, entity.expansion, entity.label)):
            return found
        if not coded or not coded[0].name:
            return []
        found = self.linker.of_name(coded[0].name, entity.label)
        return [scaled(concept, coded[0].score) for concept in found]


def _may_be_a_term(draft: Draft, entity: Entity) -> bool:
    if entity in draft.in_lexicon or entity in draft.vouched:
        return True
    return takes_code(entity) and not (entity.label == SYMPTOM and entity.text.count(" ") >= _SENTENCE)


def _add(entity: Entity, concepts: list[Concept]) -> None:
    """Only in the systems that the entity has no code in yet."""
    if entity.concepts and concepts:
        settled = {concept.system for concept in entity.concepts}
        concepts = [concept for concept in concepts if concept.system not in settled]
    entity.concepts += concepts
