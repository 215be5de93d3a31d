"""The one policy that joins the models' entities with what lexicons and rules propose."""

from medner.document import Entity, Reason
from medner.draft import Draft, ProposedEntity
from medner.labels import CUE_LABELS, DETAILS, DRUG_DETAILS, SYMPTOM, UNLABELLED_TERM
from medner.mentions import hand_over
from medner.text.definitions import definitions, uses
from medner.text.spans import SpanIndex
from medner.text.tokens import Tokens

_NEVER_ABBREVIATED = DETAILS | CUE_LABELS | {SYMPTOM}
_BESIDE = 12  # characters between a drug and its dose


def merge(draft: Draft) -> None:
    """The models' entities stand, unless a proposal's trust says otherwise.

    - `override` (a user's term, a rule with no other reading) replaces its rivals.
    - `fill` is taken only where nothing was found.
    - `fallback` is taken only for a label that no model knows.

    A replaced entity's attributes and relations pass to the entity that replaces it. Last, an abbreviation
    that the text defines takes its long form's label throughout.

    >>> from medner import load
    >>> [entity.text for entity in load(model="none")("Hipertensión arterial (HAr). Sigue con HAr.").labelled("DISO")]
    ['Hipertensión arterial', 'HAr', 'HAr']
    """
    merger = _Merger(draft)
    for proposal in draft.patterns:
        merger.offer_pattern(proposal)
    for proposal in sorted(draft.terms, key=_precedence):
        merger.offer_term(proposal)
    merger.spread_abbreviations(draft.tokens)
    draft.doc.entities = [entity for entity in draft.doc.entities if entity not in merger.dropped]
    draft.doc.settle()


def _precedence(term: ProposedEntity) -> tuple[bool, int, float]:
    """The user's terms come first, then the longer, then the more reliable."""
    return term.trust != "override", term.entity.start - term.entity.end, -term.entity.score


class _Merger:
    def __init__(self, draft: Draft) -> None:
        self._doc = draft.doc
        self._known = frozenset().union(*(opinion.labels for opinion in draft.opinions))
        self._index = SpanIndex(draft.doc.entities)
        self._taken: set[Entity] = set()  # accepted proposals, which a later, shorter one never displaces
        self._vouched, self._in_lexicon = draft.vouched, draft.in_lexicon
        self.dropped: set[Entity] = set()

    def offer_pattern(self, proposal: ProposedEntity) -> None:
        entity, trust = proposal
        near = self._near(entity)
        rivals = [other for other in near if other.label in DETAILS or other.label == entity.label]
        if entity.label in self._known and (trust == "fallback" or (trust == "fill" and near)):
            return
        if trust == "override":
            on_span = self._index.overlapping(entity.start, entity.end)
            rivals += [other for other in on_span if other.fragments == entity.fragments and other not in rivals]
        standing = (rival for rival in rivals if not self._is_a_regimen(rival, entity))
        if any(rival in self._taken for rival in rivals) or any(_holds_more(rival, entity) for rival in standing):
            return
        self._accept(entity, rivals)

    def _is_a_regimen(self, rival: Entity, entity: Entity) -> bool:
        """A model that knows no doses takes "500 mg twice daily", beside a drug, for one result."""
        if rival.label != "Result_or_Value" or entity.label not in DRUG_DETAILS or "Dose" in self._known:
            return False
        beside = self._index.overlapping(rival.start - _BESIDE, rival.end + _BESIDE)
        return any(other.label == "CHEM" for other in beside)

    def offer_term(self, proposal: ProposedEntity) -> None:
        entity, trust = proposal
        near = self._near(entity)
        if trust != "override":
            if self._fills_a_gap(proposal, near):
                self._in_lexicon.add(self._accept(entity, []))
            return
        same = [other for other in near if other.fragments == entity.fragments]
        self._vouched.update([entity, *same])
        if confirmed := [other for other in same if entity.label in (other.label, "")]:
            for other in confirmed:
                other.score = max(other.score, entity.score)
            return
        entity.label = entity.label or UNLABELLED_TERM
        # A longer entity may hold the term; a part of the term with the same label is the term misread.
        parts = [other for other in near if other.label == entity.label and not other.contains(entity)]
        self._vouched.add(self._accept(entity, [other for other in same + parts if other not in self._taken]))

    def _fills_a_gap(self, proposal: ProposedEntity, near: list[Entity]) -> bool:
        """A term whose label no model knows may also stand inside a longer entity with another label."""
        entity, trust = proposal
        if entity.label in self._known:
            return trust == "fill" and not near
        return all(
            other.label != entity.label and other.contains(entity) and not entity.contains(other) for other in near
        )

    def spread_abbreviations(self, tokens: Tokens) -> None:
        """A mention keeps another label if a user's term or a surer model gave it."""
        doc = self._doc
        named = (e for e in doc.entities if e.label not in _NEVER_ABBREVIATED and e not in self.dropped)
        for span, long in uses(doc.text, tokens, definitions(doc.text, named)):
            entity = doc.entity(long.label, [span], score=long.score, why={"entity": Reason("abbreviation")})
            near = self._near(entity)
            if all(
                other.fragments == entity.fragments
                and other.label != long.label
                and other.score < long.score
                and other not in self._vouched
                for other in near
            ):
                self._accept(entity, near)

    def _near(self, entity: Entity) -> list[Entity]:
        layer = entity.label == SYMPTOM
        return [
            other for other in self._index.overlapping(entity.start, entity.end) if (other.label == SYMPTOM) == layer
        ]

    def _accept(self, entity: Entity, rivals: list[Entity]) -> Entity:
        for rival in rivals:
            self._index.remove(rival)
        if rivals:
            heir = rivals[0]
            hand_over(heir, entity)
            self.dropped.update(rivals[1:])
            entity = heir
        else:
            self._doc.entities.append(entity)
        self._index.add(entity)
        self._taken.add(entity)
        return entity


def _holds_more(rival: Entity, entity: Entity) -> bool:
    """A longer span around a rule's match is the fuller reading, unless it is a time that took in a
    neighbouring number."""
    if not rival.contains(entity) or entity.contains(rival):
        return False
    if entity.label == "Time" and rival.label != "Time" and rival.end == entity.end:
        return False  # "las 07:15" is no duration
    rest = rival.text.replace(entity.text, "", 1)
    return not ({entity.label, rival.label} <= {"Date", "Time", "Frequency"} and any(map(str.isdigit, rest)))
