"""What corrections teach: terms to find, mentions to leave out, and how to read some sentences.

A lesson acts on every later note, so none is drawn that some reviewed note contradicts.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple

from medner.config import AUTO, Config
from medner.document import Concept, Document, Entity
from medner.labels import CUE_LABELS, DETAILS, SYMPTOM
from medner.review.sentence_lessons import SentenceLesson, SentenceLessons
from medner.review.states import CONCEPTS, states_for, was_corrected
from medner.review.store import OriginalMention, Saved
from medner.text.keys import phrase_key

_UNTAUGHT = DETAILS | CUE_LABELS  # their words mean nothing apart from their sentence
_RULE_SYNTAX = frozenset("{}<>|*")
_CONTEXT, _LOOK_BACK = 2, 80  # tokens before a mention, and the characters that they are looked for in
_ENOUGH_NOTES = 3  # a known term that was removed from so many is left out everywhere


class LearnedTerm(NamedTuple):
    words: str
    label: str
    concepts: list[Concept]


class Exclusion(NamedTuple):
    words: str
    label: str
    after: list[str]  # if there are none, anywhere


class Lessons(NamedTuple):
    terms: list[LearnedTerm]
    exclusions: list[Exclusion]
    sentences: list[SentenceLesson]
    withheld: int  # corrections that another note contradicts, or that no rule can state


class _Removal(NamedTuple):
    note: int
    after: str
    is_coded: bool


@dataclass
class _Uses:
    """What the reviewed notes do with one wording."""

    taught: list[Entity] = field(default_factory=list)
    kept: list[tuple[Entity, str]] = field(default_factory=list)  # each with the words before it
    removed: defaultdict[str, list[_Removal]] = field(default_factory=lambda: defaultdict(list))  # by label


def lessons(reviews: Iterable[Saved]) -> Lessons:
    uses: defaultdict[str, _Uses] = defaultdict(_Uses)
    readings = SentenceLessons()
    for number, saved in enumerate(reviews):
        doc = Document.from_dict(saved.document)
        _gather(uses, number, doc, saved.found)
        readings.gather(doc, states_for(Config(lang=AUTO), doc.lang))
    terms = [_term(use) for use in uses.values() if use.taught]
    exclusions = [_exclusion(key, label, use) for key, use in uses.items() for label in use.removed]
    sentences = list(readings)
    withheld = terms.count(None) + exclusions.count(None) + sentences.count([])
    return Lessons(list(filter(None, terms)), list(filter(None, exclusions)), list(chain(*sentences)), withheld)


def _gather(uses: defaultdict[str, _Uses], number: int, doc: Document, found: list[OriginalMention]) -> None:
    disorders = {entity.fragments for entity in doc.labelled("DISO")}
    for entity in doc.entities:
        if entity.label in _UNTAUGHT or (entity.label == SYMPTOM and entity.fragments in disorders):
            continue
        use = uses[phrase_key(entity.surface)]
        use.kept.append((entity, _before(doc, entity.start)))
        if was_corrected(entity, "entity") or (was_corrected(entity, CONCEPTS) and entity.concepts):
            use.taught.append(entity)
    for gone in _removed(doc, found):
        removal = _Removal(number, _before(doc, gone.start), gone.is_coded)
        uses[phrase_key(doc.text[gone.start : gone.end])].removed[gone.label].append(removal)


def _removed(doc: Document, found: list[OriginalMention]) -> Iterator[OriginalMention]:
    """Not those that were moved or relabelled, whose term replaces them."""
    there = {(entity.label, entity.start, entity.end) for entity in doc.entities}
    made = [entity for entity in doc.entities if was_corrected(entity, "entity")]
    gone = [old for old in found if old[:3] not in there and old.label not in _UNTAUGHT]
    disorders = {(old.start, old.end) for old in gone if old.label == "DISO"}
    for old in gone:
        is_twin = old.label == SYMPTOM and (old.start, old.end) in disorders
        if not is_twin and not any(entity.start < old.end and old.start < entity.end for entity in made):
            yield old


def _before(doc: Document, start: int) -> str:
    return " ".join(phrase_key(doc.text[max(start - _LOOK_BACK, 0) : start]).split()[-_CONTEXT:])


def _term(use: _Uses) -> LearnedTerm | None:
    model = max(use.taught, key=lambda entity: was_corrected(entity, CONCEPTS))
    concepts = model.concepts
    if not was_corrected(model, CONCEPTS):  # the pipeline codes these words afresh
        concepts = []
    chosen = {concept.system: concept.code for concept in concepts}
    others = [entity for entity, _ in use.kept if entity.label != SYMPTOM or model.label == SYMPTOM]
    if use.removed.get(model.label) or any(entity.label != model.label for entity in others):
        return None
    for entity in others:
        codes = {concept.system: concept.code for concept in reversed(entity.concepts)}
        if any(codes.get(system, code) != code for system, code in chosen.items()):
            return None
    return LearnedTerm(" ".join(model.surface.split()), model.label, concepts)


def _exclusion(key: str, label: str, use: _Uses) -> Exclusion | None:
    """A term with a code, such as "dolor", was most likely wrong only where it stood: "unidad del dolor"."""
    removals = use.removed[label]
    kept_after = {after for entity, after in use.kept if entity.label == label}
    is_known = any(removal.is_coded for removal in removals)
    if _RULE_SYNTAX.intersection(key):
        return None
    if not kept_after and (not is_known or len({removal.note for removal in removals}) >= _ENOUGH_NOTES):
        return Exclusion(key, label, [])
    contexts = {removal.after for removal in removals} - kept_after
    usable = [after for after in contexts if any(map(str.isalpha, after)) and not _RULE_SYNTAX.intersection(after)]
    return Exclusion(key, label, sorted(usable)) if usable else None
