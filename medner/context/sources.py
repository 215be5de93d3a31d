"""What each source proposes. None of them changes an entity."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Mapping
from operator import attrgetter

from medner.context.arbiter import Proposal, Proposer
from medner.context.boundaries import boundary
from medner.context.forms import answers
from medner.context.scene import Scene
from medner.context.scopes import Reached, reached
from medner.document import Entity, Reason
from medner.draft import Draft
from medner.labels import CRITERIA_SECTIONS, CUES
from medner.rules.schema import ATTRIBUTE_OF, NEW_CLAUSE, Heading

_MODEL_ATTRIBUTES = ("Assertion", "Status")  # whose finding it is, only rules say
_SECTION_SOURCES = {"override": Proposer.SECTION, "fill": Proposer.FILLING_SECTION, "fallback": Proposer.DEFERRING_RULE}
_CUE_SOURCES = {"override": Proposer.CUE, "fill": Proposer.FILLING_CUE, "fallback": Proposer.DEFERRING_RULE}


def from_forms(scene: Scene) -> Iterator[Proposal]:
    for entity, mark, box in answers(scene):
        reason = Reason("context", "tick-box", scene.tokens.offsets(box.first, box.stop))
        yield Proposal(entity, ATTRIBUTE_OF[mark], mark, Proposer.FORM, reason)


def from_cues(draft: Draft, scene: Scene) -> Iterator[Proposal]:
    for found in reached(scene):
        entity, cue = found.entity, found.hit.cue
        start, end = scene.tokens.offsets(found.hit.first, found.hit.stop)
        if _is_past_its_section(draft, start, entity):
            continue
        yield Proposal(
            entity,
            ATTRIBUTE_OF[found.mark],
            found.mark,
            _cue_source(draft, found),
            Reason("context", cue.id, (start, end)),
            # Of two that are as near, the one after the entity has the last word: "no fracture apparent".
            distance=max(entity.start - end + 1, start - entity.end),
            ends_doubt=cue.means == NEW_CLAUSE,
        )


def _is_past_its_section(draft: Draft, cue_start: int, entity: Entity) -> bool:
    """A heading that is also a cue, as "Allergies:" is, reaches no further than its section."""
    sections = draft.doc.sections
    place = bisect_right(sections, cue_start, key=attrgetter("start")) - 1
    if place < 0 or cue_start >= sections[place].body:
        return False
    return entity.start >= sections[place].end and entity.section is None


def _cue_source(draft: Draft, found: Reached) -> Proposer:
    """The model reads a long scope better than a rule does, and a trial's criteria, which it was trained on."""
    cue = found.hit.cue
    if cue.yields and found.entity.section not in CRITERIA_SECTIONS:
        return Proposer.BOUNDARY
    if not _model_judged(draft, found.entity, ATTRIBUTE_OF[found.mark]):
        return Proposer.CUE
    if found.entity.section in CRITERIA_SECTIONS or not (found.direct or cue.firm):
        return Proposer.DEFERRING_RULE
    return _CUE_SOURCES[cue.trust]


def from_sections(draft: Draft, scene: Scene, labels: Mapping[Heading, frozenset[str]]) -> Iterator[Proposal]:
    """`labels` are those that each heading marks."""
    sections = draft.doc.sections
    bodies = [section.body for section in sections]
    for entity in draft.doc.entities:
        if entity.section is None:
            continue
        place = bisect_right(bodies, entity.start) - 1
        rule, section = draft.headings[place], sections[place]
        if scene.vocabulary.kind(entity) in labels.get(rule, ()):
            attribute = ATTRIBUTE_OF[rule.marks]
            source = _SECTION_SOURCES[rule.trust] if _model_judged(draft, entity, attribute) else Proposer.SECTION
            reason = Reason("section", rule.id, (section.start, section.body))
            yield Proposal(entity, attribute, rule.marks, source, reason)


def from_boundaries(draft: Draft, scene: Scene) -> Iterator[Proposal]:
    for entity in draft.doc.entities:
        mark = entity.attributes.get("Assertion")
        if mark not in CUES or entity not in draft.judged or entity.label not in scene.vocabulary.conditions:
            continue
        if (token := boundary(scene, entity, mark)) is not None:
            reason = Reason("context", "out-of-scope", scene.tokens.offsets(token, token + 1))
            yield Proposal(entity, "Assertion", "Affirmed", Proposer.BOUNDARY, reason, ends_doubt=True)


def from_absent_relatives(draft: Draft, scene: Scene) -> Iterator[Proposal]:
    """The model reads several sentences at once, and can give a relative's history to the patient's finding nearby."""
    for entity in draft.doc.entities:
        is_the_models = entity.attributes.get("Status") == "Family_history_of" and entity in draft.judged
        if is_the_models and entity.section != "family_history" and not _has_a_relative(draft, scene, entity):
            yield Proposal(entity, "Status", None, Proposer.BOUNDARY, Reason("context", "no-relative"))


def _has_a_relative(draft: Draft, scene: Scene, entity: Entity) -> bool:
    """In its own sentence, or in the one before unless a heading or its own opening goes back to the patient."""
    tokens, vocabulary = scene.tokens, scene.vocabulary
    first, stop = tokens.covering(*draft.doc.sentence_of(entity))
    if first and not vocabulary.back_to_patient.starts_at(tokens.keys, first):
        first, _ = tokens.sentences[bisect_left(tokens.sentences, (first,)) - 1]
    if section := draft.doc.section_at(entity.start):
        first = max(first, bisect_left(tokens.starts, section.body))
    return not vocabulary.other_people.isdisjoint(tokens.keys[first:stop])


def from_mentions(draft: Draft, questions: Iterable[tuple[Entity, str]]) -> Iterator[Proposal]:
    """What the model, or an earlier stage, said of these entities' attributes."""
    for entity, attribute in questions:
        mark, reason = entity.attributes.get(attribute), entity.why.get(attribute)
        if (entity, attribute) in draft.stated:
            yield Proposal(entity, attribute, mark, Proposer.OWN_STAGE, reason)
        elif _model_judged(draft, entity, attribute):
            yield Proposal(entity, attribute, mark, Proposer.MODEL if mark else Proposer.MODEL_SILENCE, reason)
        elif mark:
            yield Proposal(entity, attribute, mark, Proposer.MENTION, reason)


def _model_judged(draft: Draft, entity: Entity, attribute: str) -> bool:
    return attribute in _MODEL_ATTRIBUTES and entity in draft.judged
