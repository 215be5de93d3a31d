"""Have a teacher model, with the rules, label what a corpus's annotators did not."""

from medner.assembly import engine_for, rule_stages
from medner.document import Document, Entity
from medner.grammar.files import load_rules
from medner.labels import CUE_LABELS, CUES, SYMPTOM
from medner.neural.bundle import Bundle
from medner.neural.decoding import Recogniser
from medner.pipeline import Draft, Opinion
from medner.text.spans import SpanIndex
from medner.text.tokens import Tokens
from medner.training.examples import LIKELY
from medner.training.recipe import MAIN, Source

_FLOOR = 0.1
# NUBes's label for the event in a scope -> the labels of the entities that it decides.
_EVENTS = {"DISO": ("DISO", SYMPTOM, "Observation"), "PROC": ("PROC",), "SUBS": ("CHEM",)}


class Teacher:
    def __init__(self, bundle: Bundle, device: str) -> None:
        self._scheme = bundle.scheme
        self._recognise = Recogniser(bundle, engine_for(bundle, device), "teacher", _FLOOR)
        self._labels = frozenset(bundle.scheme.labels)
        self._stages = rule_stages(load_rules(bundle.lang), "merged", self._labels)

    def __call__(self, doc: Document, tokens: Tokens, source: Source) -> Document:
        """A copy with the layers that the source lacks. An entity's score is its soft target."""
        taught = Document(doc.text, doc.id, doc.lang)
        [found] = self._recognise([(taught, tokens)])
        draft = Draft(
            taught, tokens, [Opinion(found.entities, found.relations, self._labels, frozenset(self._scheme.linked), 1)]
        )
        marked = {label for layer in source.layers for label in self._scheme.layers.get(layer, ())}
        gold = doc.entities if source.layers else []
        if MAIN not in source.layers:  # so that the annotators' symptoms get their context too
            draft.opinions[0].entities[:] = [e for e in found.entities if e.label not in marked] + [
                e for e in gold if e.label in marked
            ]
            gold = [entity for entity in gold if entity.label not in marked]
        for stage in self._stages:
            stage(draft)
        taught.relations = []
        if source.scopes:
            _follow_scopes(taught, doc, source.scopes)
        if MAIN in source.layers:
            taught.entities = [entity for entity in taught.entities if entity.label not in marked]
            taught.relations = doc.relations
            _follow_annotators(taught.entities, gold)
        doubtful = [entity for entity in found.doubtful if entity.label not in marked]
        for entity in taught.entities + doubtful:
            entity.score = round(entity.score**2 / (entity.score**2 + (1 - entity.score) ** 2), 3)
        for entity in doubtful:
            entity.score = min(entity.score, LIKELY - 0.01)
        taught.entities += doubtful + gold
        taught.settle()
        return taught


def _follow_annotators(symptoms: list[Entity], gold: list[Entity]) -> None:
    """A symptom has the attributes that annotators gave the finding that starts with it."""
    findings = {entity.start: entity for entity in reversed(gold) if entity.label in _EVENTS["DISO"]}
    for symptom in symptoms:
        if symptom.start in findings:
            symptom.attributes = dict(findings[symptom.start].attributes)


def _follow_scopes(taught: Document, gold: Document, assertions: dict[str, str]) -> None:
    """Correct assertions by a corpus that marks cues, their scopes and the events in them, as NUBes does."""
    scopes = {r.tail: r.head for r in gold.relations if r.label.endswith("Scope") and r.head.label in assertions}
    marked, found = SpanIndex(gold.entities), SpanIndex(taught.entities)
    for entity in list(taught.entities):
        touched = marked.overlapping(entity.start, entity.end)
        # A rule's word stands where it affirms, and where the corpus marks nothing ("para descartar").
        ruled = "Assertion" in entity.why and entity.why["Assertion"].stage != "model"
        affirmed_by_rule = ruled and "Assertion" not in entity.attributes
        cues = [scopes[span] for span in touched if span in scopes]
        if not touched and entity.attributes.get("Assertion") in CUES and not ruled:
            del entity.attributes["Assertion"]
        if affirmed_by_rule or not cues or any(span.label.endswith("Marker") for span in touched):
            continue
        if any(entity.label in _EVENTS.get(span.label, ()) for span in touched):
            cue = max(cues, key=lambda cue: assertions[cue.label] == "Speculated")
            entity.attributes["Assertion"] = assertions[cue.label]
            if not any(other.label in CUE_LABELS for other in found.overlapping(cue.start, cue.end)):
                taught.entities.append(taught.entity(CUES[assertions[cue.label]][0], cue.fragments))
                found.add(taught.entities[-1])
