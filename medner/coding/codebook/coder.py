"""Code a note's problems and procedures."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from medner.coding.codebook.book import Codebook
from medner.coding.codebook.neighbours import WordsBeside
from medner.coding.codebook.settings import ICD10
from medner.coding.codebook.shelf import Shelf
from medner.coding.codebook.systems import ICD10CM, ICD10PCS, SNOMEDCT
from medner.coding.codebook.usage import SELDOM
from medner.coding.codebook.wording import Stems
from medner.document import Concept, Entity
from medner.draft import Draft
from medner.labels import SCHEME, SYMPTOM
from medner.text.definitions import definitions

_NAMED = ("DISO", "PROC")
_MIXED = (SYMPTOM, "Observation")  # these also hold normal findings, so only a known term among them is coded
_SITE_SEEN = 0.6  # of the score, where an image's site is taken from what it shows
_HARDLY_EVER = 0.15  # the share of cases under which a learned term's code is taken for a coder's slip


class _Codes(NamedTuple):
    """A mention's ICD-10 codes, and its SNOMED CT id."""

    icd10: list[Concept]
    snomed: list[Concept]
    usage: float  # the share of such mentions that coders gave the first code
    is_listed: bool  # that code is from a written list


class ClinicalCoder:
    """ICD-10 and SNOMED CT codes. The side, site and course that the text gives a mention count as its own words.

    >>> from medner import annotate
    >>> [(c.system, c.code) for c in annotate("Gonartrosis izquierda.").entities[0].concepts[-2:]]
    [('ICD10CM', 'M17.12'), ('SNOMEDCT', '239873007')]
    """

    systems = (ICD10CM, ICD10PCS, SNOMEDCT)

    def __init__(self, shelf: Shelf) -> None:
        self._shelf, self._book, self._wording = shelf, shelf.book, shelf.wording
        self._codes = lru_cache(maxsize=1 << 15)(self._find_codes)
        self._as_listed = lru_cache(maxsize=1 << 15)(lambda text: self._book(ICD10CM).as_listed(text))
        self._is_known = lru_cache(maxsize=1 << 15)(lambda text: self._book(ICD10CM).whole(text) is not None)

    def __call__(self, draft: Draft) -> list[tuple[Entity, Concept]]:
        coded = list(self._coded(draft))
        if any(concept.code.startswith(ICD10.type_1_diabetes) and entity.affirmed for entity, concept in coded):
            return [(entity, self._of_type_1(entity, concept)) for entity, concept in coded]
        return coded

    def _of_type_1(self, entity: Entity, concept: Concept) -> Concept:
        """Diabetes of no stated type is coded as type 2, but not in a patient who has type 1."""
        is_type_2 = concept.code.startswith(ICD10.type_2_diabetes) and not concept.code.startswith(ICD10.only_in_type_2)
        if not (entity.affirmed and is_type_2):
            return concept
        if "2" in self._wording.stems(entity.expansion or entity.text):
            return concept
        name = entity.surface if "2" in self._wording.stems(concept.name) else concept.name
        code = concept.code.replace(ICD10.type_2_diabetes, ICD10.type_1_diabetes)
        return replace(concept, code=code, name=name)

    def _coded(self, draft: Draft) -> Iterator[tuple[Entity, Concept]]:
        neighbours, named = WordsBeside(draft, self._wording), draft.doc.labelled(*_NAMED)
        defined = definitions(draft.doc.text, named)
        for entity in (*named, *_unnamed(draft.doc.entities)):
            if entity not in draft.ambiguous:
                text = defined[entity.text].surface if entity.text in defined else self._words(entity)
                of_kind = self._of_procedure if entity.label == "PROC" else self._of_problem
                for concept in of_kind(entity, text, neighbours):
                    yield entity, concept
        for entity in draft.doc.labelled("LIVB"):
            if germ := self._of_germ(entity):
                yield entity, germ

    def _of_problem(self, entity: Entity, text: str, neighbours: WordsBeside) -> list[Concept]:
        """A listed disorder keeps its code even if coders pass over it. A finding or a learned term may not."""
        if entity.label != "DISO" and not self._is_known(text):
            return []
        codes = self._codes(text, neighbours(entity), ICD10CM)
        if codes.usage >= SELDOM:
            return codes.icd10 + codes.snomed
        is_kept = entity.label not in _MIXED and (codes.is_listed or (entity.affirmed and codes.usage >= _HARDLY_EVER))
        return codes.icd10 + codes.snomed if is_kept else codes.snomed

    def _of_procedure(self, entity: Entity, text: str, neighbours: WordsBeside) -> list[Concept]:
        """An operation keeps its code, but other care only if coders often give it. A procedure that is past,
        or has no code of its own, may have that of the state that it leaves."""
        beside = neighbours(entity)
        codes = self._codes(text, beside, ICD10PCS)
        found = [c for c in codes.icd10 if codes.usage >= SELDOM or c.code.startswith(ICD10.operations)]
        if not codes.icd10 and self._wording.is_bare(self._wording.stems(text)):
            found = self._of_image(text, beside + neighbours.next_site(entity))
        is_past = entity.attributes.get("Status") == "History_of"
        state = self._as_listed(text) if is_past or not codes.icd10 else None
        return found + ([state] if state and state.code.startswith(ICD10.states) else []) + codes.snomed

    def _of_image(self, text: str, site: Stems) -> list[Concept]:
        """ "La ecografía muestra un quiste en el riñón" is an ultrasound of the kidney."""
        located = self._codes(text, site, ICD10PCS).icd10
        return [replace(c, score=round(c.score * _SITE_SEEN, 3)) for c in located if c.code.startswith(ICD10.imaging)]

    def _of_germ(self, entity: Entity) -> Concept | None:
        """A germ that is named is not yet an infection, but one that is ruled out rules its infection out."""
        text = entity.expansion or entity.surface
        germ = self._as_listed(text)
        if not germ or germ.code.startswith(ICD10.germs):
            return germ
        is_ruled_out = germ.code.startswith(ICD10.infections) and not entity.affirmed
        return germ if is_ruled_out and self._shelf.usage(germ.code, self._wording.stems(text)) >= SELDOM else None

    def _words(self, entity: Entity) -> str:
        """The lists may have a phrase with its short form in it ("HTA esencial"). A lone one is as its sense says."""
        if entity.expansion and " " in entity.text:
            book, stems = self._book(ICD10PCS if entity.label == "PROC" else ICD10CM), self._wording.stems
            if book.is_listed(stems(entity.surface)) and not book.is_listed(stems(entity.expansion)):
                return entity.surface
        return entity.expansion or entity.surface

    def _find_codes(self, text: str, beside: Stems, system: str) -> _Codes:
        book, snomed, procedure = self._book(system), self._shelf.snomed, system == ICD10PCS
        icd10 = self._coordinated(book, text, beside) or list(filter(None, [book(text, beside)]))
        found = snomed(text, procedure) or (icd10 and snomed.of_name(icd10[0], procedure))
        if not icd10:
            return _Codes([], [found] if found else [], 1.0, False)
        stems = self._wording.stems(text)
        choice = book.chooser.best(stems)
        usage = self._shelf.usage(icd10[0].code, stems)
        return _Codes(icd10, [found] if found else [], usage, choice is None or choice.is_listed)

    def _coordinated(self, book: Codebook, text: str, beside: Stems) -> list[Concept]:
        """A code for each member of "infección respiratoria y urinaria", if each is a known term."""
        first, *others = self._wording.members(text)
        if not others or book.is_listed(self._wording.stems(text)) or not book.whole(first):
            return []
        head, tail = first.split()[:-1], others[-1].split()[1:]
        members = [first]
        for other in others:
            readings = [" ".join([*head[:size], other]) for size in range(len(head), -1, -1)]
            members += [next((reading for reading in readings if book.whole(reading)), "")]
        shared = self._wording.stems(" ".join(tail)) + beside
        sides = tuple(stem for stem in shared if stem in self._wording.sides)
        concepts = {concept.code: concept for member in members if member and (concept := book(member, sides))}
        return list(concepts.values()) if len(concepts) > 1 else []


def _unnamed(entities: list[Entity]) -> Iterator[Entity]:
    """Findings that no disorder or procedure covers, and what has a label of the user's."""
    reached = 0
    for entity in sorted(entities, key=lambda entity: (entity.start, entity.label not in _NAMED)):
        if entity.label in _NAMED:
            reached = max(reached, entity.end)
        elif entity.label not in SCHEME or (entity.label in _MIXED and reached < entity.end):
            yield entity
