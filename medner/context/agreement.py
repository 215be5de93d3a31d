"""Once the arbiter has decided, make mentions of one thing agree, and link each cue to what it marks."""

from medner.document import Document, Entity, Reason, Relation
from medner.draft import Draft
from medner.labels import CUE_LABELS, CUES, INCIDENTAL, SYMPTOM
from medner.text.definitions import bracketed
from medner.text.spans import SpanIndex

CONTEXT_ATTRIBUTES = ("Assertion", "Status", "Subject")
_CUE_RELATIONS = {relation: assertion for assertion, (_, relation) in CUES.items()}


def make_agree(draft: Draft) -> None:
    index = SpanIndex(draft.doc.entities)
    _share_with_abbreviations(draft, index)
    for entity in draft.doc.entities:
        if entity.attributes.get("Status") == "Family_history_of":
            _agree_on_the_relative(entity)
    _share_between_layers(draft, index)
    _link_cues(draft.doc, index)


def _share_with_abbreviations(draft: Draft, index: SpanIndex) -> None:
    """What is said of "pulmonary embolism (PE)" is said of both, unless a model has judged the abbreviation."""
    marked = (entity for entity in draft.doc.entities if entity.attributes or INCIDENTAL in entity.why)
    for long, written in bracketed(draft.doc.text, marked):
        for short in index.overlapping(*written.span(1)):
            if short.label == long.label and short.text == written[1] and short not in draft.judged:
                short.attributes |= {
                    name: long.attributes[name] for name in CONTEXT_ATTRIBUTES if name in long.attributes
                }
                for name in (*CONTEXT_ATTRIBUTES, INCIDENTAL):
                    _share_reason(draft, name, long, short)


def _agree_on_the_relative(entity: Entity) -> None:
    """A model says "a relative's" as a status. That gives the subject, unless a rule has named the patient."""
    if "Subject" in entity.attributes:
        return
    if "Subject" in entity.why:
        del entity.attributes["Status"]
        entity.why.pop("Status", None)
    else:
        entity.attributes["Subject"] = "Family_member"
        if "Status" in entity.why:
            entity.why["Subject"] = entity.why["Status"]


def _share_between_layers(draft: Draft, index: SpanIndex) -> None:
    """A symptom and the disorder that starts at the same word are one finding, and must not disagree."""
    for symptom in draft.doc.labelled(SYMPTOM):
        for twin in index.overlapping(symptom.start, symptom.start + 1):
            if twin.start != symptom.start or twin.label not in ("DISO", "Observation"):
                continue
            for name in CONTEXT_ATTRIBUTES:
                if name in twin.attributes:
                    symptom.attributes[name] = twin.attributes[name]
                    _share_reason(draft, name, twin, symptom)
            if "Assertion" in symptom.attributes and not ("Assertion" in twin.attributes or "Assertion" in twin.why):
                twin.attributes["Assertion"] = symptom.attributes["Assertion"]
                _share_reason(draft, "Assertion", symptom, twin)


def _share_reason(draft: Draft, name: str, source: Entity, heir: Entity) -> None:
    if name not in source.why:
        return
    heir.why[name] = source.why[name]
    if name == "Assertion" and source in draft.ruled:
        draft.ruled.add(heir)
    elif name == "Assertion":
        draft.ruled.discard(heir)


def _link_cues(doc: Document, index: SpanIndex) -> None:
    """Make cue entities and their relations agree with the assertions, and name the cue in each reason."""
    doc.relations = [relation for relation in doc.relations if not _was_overruled(relation)]
    linked = set()
    for relation in doc.relations:
        if relation.label in _CUE_RELATIONS:
            linked.add(relation.tail)
            why = relation.tail.why.get("Assertion")
            if why and why.cue is None:
                relation.tail.why["Assertion"] = Reason(why.stage, why.rule, (relation.head.start, relation.head.end))
    for entity in list(doc.entities):
        if entity.attributes.get("Assertion") in CUES and entity not in linked and entity.label != SYMPTOM:
            _link_to_its_cue(doc, index, entity)


def _was_overruled(relation: Relation) -> bool:
    assertion = _CUE_RELATIONS.get(relation.label)
    return assertion is not None and relation.tail.attributes.get("Assertion") != assertion


def _link_to_its_cue(doc: Document, index: SpanIndex, entity: Entity) -> None:
    why = entity.why.get("Assertion")
    if why is None or why.cue is None:
        return
    label, relation_label = CUES[entity.attributes["Assertion"]]
    cue = next((other for other in index.overlapping(*why.cue) if other.label in CUE_LABELS), None)
    if cue is None:
        cue = doc.entity(label, [why.cue], why={"entity": Reason(why.stage, why.rule)})
        doc.entities.append(cue)
        index.add(cue)
    if cue.label == label:
        doc.relations.append(Relation(relation_label, cue, entity))
