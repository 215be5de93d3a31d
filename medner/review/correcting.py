"""Apply a correction to a document, and bring its facts up to date."""

import re

from medner.context.agreement import CONTEXT_ATTRIBUTES
from medner.document import Concept, Document, Entity, Relation
from medner.errors import MednerError
from medner.labels import CUES, DRUG_DETAILS, HAS, MEASURABLE, SYMPTOM
from medner.pipeline.runner import Pipeline
from medner.review import corrections as kinds
from medner.review.codes import code_search
from medner.review.context import read_context
from medner.review.corrections import Correction
from medner.review.overruling import overrule
from medner.review.states import BY_REVIEWER, CONCEPTS, set_attribute, set_whose, states_for, was_corrected
from medner.text.dates import note_date
from medner.values.results.measured import RESULT

_DAY_COUNT = re.compile(r"\d{5}")  # a date in a spreadsheet's export, but a slip when it is typed
_TWINS = ("DISO", SYMPTOM)
_OWNERS = {**dict.fromkeys(DRUG_DETAILS, ("CHEM",)), RESULT: MEASURABLE}


def correct(pipeline: Pipeline, doc: Document, correction: Correction | None) -> Entity | None:
    """Change `doc` in place, and return the entity that the correction was about, if it is still there.

    >>> import medner
    >>> pipeline = medner.load(model="none")
    >>> doc = pipeline("Toma enalapril.")
    >>> correct(pipeline, doc, kinds.SetState("state", doc.labelled("CHEM")[0].id, "stopped"))
    Entity(CHEM 5:14 'enalapril', Assertion=Negated)
    >>> doc.records["medications"][0]["state"]
    'stopped'
    """
    reading = pipeline.for_text(doc.text)
    changed = _Corrector(reading, doc).apply(correction) if correction else None
    pipeline.revise(doc, keep_values=isinstance(correction, kinds.Describing))
    overrule(doc, states_for(pipeline.config, doc.lang))
    return changed


class _Corrector:
    def __init__(self, pipeline: Pipeline, doc: Document) -> None:
        self._pipeline, self._doc, self._states = pipeline, doc, states_for(pipeline.config, doc.lang)

    def apply(self, correction: Correction) -> Entity | None:
        if isinstance(correction, kinds.SetDate):
            self._set_date(correction.date)
            return None
        if isinstance(correction, kinds.Add):
            return self._add(correction)
        entity = self._named(correction.entity)
        twins = self._with_twins(entity)
        match correction:
            case kinds.Remove():
                self._remove(twins)
                return None
            case kinds.Move(start=start, end=end):
                self._move(twins, start, end)
            case kinds.Relabel(label=label):
                self._relabel(entity, twins, label)
            case kinds.Attach(owner=owner):
                self._attach(entity, self._named(owner) if owner else None)
            case kinds.Relate():
                self._relate(correction)
            case _:
                for twin in twins:
                    self._describe(twin, correction)
        return entity

    def _named(self, key: str) -> Entity:
        for entity in self._doc.entities:
            if entity.id == key:
                return entity
        raise MednerError("the correction names an entity that the document does not have")

    def _with_twins(self, entity: Entity) -> list[Entity]:
        """A symptom is marked twice, as DISO and as SYMPTOM, and is one thing to a reviewer."""
        if entity.label not in _TWINS:
            return [entity]
        return [other for other in self._doc.labelled(*_TWINS) if other.fragments == entity.fragments]

    def _spanning(self, label: str, start: int, end: int, ignoring: list[Entity]) -> Entity:
        words = self._doc.text[start:end] if 0 <= start < end <= len(self._doc.text) else ""
        start += len(words) - len(words.lstrip())
        made = self._doc.entity(label, [(start, start + len(words.strip()))], why={"entity": BY_REVIEWER})
        if any(other.fragments == made.fragments for other in self._doc.labelled(label) if other not in ignoring):
            raise MednerError("those words already have that label")
        section = self._doc.section_at(start)
        made.section = section.label if section else None
        return made

    def _set_date(self, written: str) -> None:
        date = note_date(written, self._pipeline.date_order)
        if written.strip() and (date is None or _DAY_COUNT.fullmatch(written.strip())):
            raise MednerError("the note's date is not a real date, such as 2024-04-03")
        self._doc.date = date

    def _add(self, correction: kinds.Add) -> Entity:
        entity = self._spanning(correction.label, correction.start, correction.end, [])
        for twin in self._with_twins(entity):
            entity.attributes = dict(twin.attributes)
            entity.why = twin.why | entity.why
        self._doc.entities.append(entity)
        self._complete(entity)
        return entity

    def _complete(self, entity: Entity) -> None:
        """A listed name gets its code, a finding its context, and a detail the nearest owner before it."""
        if entity.affirmed and not was_corrected(entity, *CONTEXT_ATTRIBUTES) and len(self._with_twins(entity)) == 1:
            read_context(self._pipeline, self._doc, entity)
        entity.concepts = code_search(self._pipeline.config.lang).exactly(entity.surface, entity.label)
        opening, _ = self._doc.sentence_of(entity)
        owners = self._doc.labelled(*_OWNERS.get(entity.label, ()))
        if earlier := [owner for owner in owners if opening <= owner.start and owner.end <= entity.start]:
            self._attach(entity, max(earlier, key=lambda owner: owner.end))

    def _remove(self, gone: list[Entity]) -> None:
        self._doc.entities = [entity for entity in self._doc.entities if entity not in gone]

    def _move(self, twins: list[Entity], start: int, end: int) -> None:
        for twin in twins:
            place = self._spanning(twin.label, start, end, twins)
            twin.move_to(place)
            twin.section = place.section
            twin.why["entity"], twin.score, twin.expansion = BY_REVIEWER, 1.0, None

    def _relabel(self, entity: Entity, twins: list[Entity], label: str) -> None:
        if label == entity.label:
            return
        self._spanning(label, entity.start, entity.end, twins)
        self._remove([twin for twin in twins if twin is not entity])
        if entity.label == "CHEM" and entity.attributes.get("Assertion") == "Contraindicated":
            self._states.set(entity, "present")
        elif self._states.of(entity) == "stopped":
            self._states.set(entity, "denied")
        cued = [relation for _, relation in CUES.values()]
        self._doc.relations = [
            relation
            for relation in self._doc.relations
            if entity not in (relation.head, relation.tail) or (relation.label in cued and relation.tail is entity)
        ]
        entity.label, entity.why["entity"], entity.score, entity.expansion = label, BY_REVIEWER, 1.0, None
        entity.why.pop(CONCEPTS, None)
        self._complete(entity)

    def _attach(self, detail: Entity, owner: Entity | None) -> None:
        if detail.label not in HAS or owner is detail:
            raise MednerError(f"only these can belong to another entity: {', '.join(HAS)}")
        label = HAS[detail.label]
        self._unrelate(detail, label)
        if owner:
            self._doc.relations.append(Relation(label, owner, detail))

    def _unrelate(self, tail: Entity, label: str) -> None:
        self._doc.relations = [link for link in self._doc.relations if (link.tail, link.label) != (tail, label)]

    def _relate(self, correction: kinds.Relate) -> None:
        head, tail = self._named(correction.head), self._named(correction.tail)
        named = (correction.label, head, tail)
        self._doc.relations = [link for link in self._doc.relations if (link.label, link.head, link.tail) != named]
        if correction.action == "relate":
            self._doc.relations.append(Relation(*named))

    def _describe(self, entity: Entity, correction: kinds.Describing) -> None:
        match correction:
            case kinds.SetState(state=state):
                self._states.set(entity, state)
                self._follow_assertion(entity)
            case kinds.SetWhose(whose=whose):
                set_whose(entity, whose)
            case kinds.SetAttribute(name=name, value=value):
                set_attribute(entity, name, value)
            case kinds.SetCode(system=system, code=code, name=name):
                chosen = entity.concepts if code and was_corrected(entity, CONCEPTS) else []
                given = [Concept(system, code, name)] if code else []
                entity.concepts = [*given, *(concept for concept in chosen if concept.system != system)]
                entity.why[CONCEPTS] = BY_REVIEWER

    def _follow_assertion(self, entity: Entity) -> None:
        """No cue points to what it no longer marks, and a test's value is no longer a goal of its own."""
        for assertion, (_, relation) in CUES.items():
            if entity.attributes.get("Assertion") != assertion:
                self._unrelate(entity, relation)
        for link in self._doc.relations:
            if link.head is entity and link.label == HAS[RESULT]:
                link.tail.attributes.pop("Assertion", None)
