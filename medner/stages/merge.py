"""The one policy that joins the models' entities with what lexicons and rules propose."""

from medner.document import Entity
from medner.labels import DETAILS, SYMPTOM, UNLABELLED_TERM
from medner.pipeline import Draft, Proposal
from medner.text.spans import SpanIndex


def merge(draft: Draft) -> None:
    """The models' entities stand, unless a proposal's trust says otherwise.

    - `override` (a user's term, a rule with no other reading) replaces its rivals.
    - `fill` is taken only where nothing was found.
    - `fallback` is taken only for a label that no model knows.

    A replaced entity's attributes and relations pass to the entity that replaces it.
    """
    merger = _Merger(draft)
    for proposal in draft.patterns:
        merger.offer_pattern(proposal)
    for proposal in sorted(
        draft.terms, key=lambda p: (p.trust != "override", p.entity.start - p.entity.end, -p.entity.score)
    ):
        merger.offer_term(proposal)
    draft.doc.entities = [entity for entity in draft.doc.entities if entity not in merger.dropped]
    draft.doc.settle()


class _Merger:
    def __init__(self, draft: Draft) -> None:
        self._doc = draft.doc
        self._known = frozenset().union(*(opinion.labels for opinion in draft.opinions))
        self._index = SpanIndex(draft.doc.entities)
        self._taken: set[Entity] = set()  # accepted proposals, which a later, shorter one never displaces
        self.dropped: set[Entity] = set()

    def offer_pattern(self, proposal: Proposal) -> None:
        entity, trust = proposal
        near = self._near(entity)
        rivals = [other for other in near if other.label in DETAILS or other.label == entity.label]
        if entity.label in self._known and (trust == "fallback" or (trust == "fill" and near)):
            return
        if trust == "override":
            on_span = self._index.overlapping(entity.start, entity.end)
            rivals += [other for other in on_span if other.fragments == entity.fragments and other not in rivals]
        if any(rival in self._taken or _holds_more(rival, entity) for rival in rivals):
            return
        self._accept(entity, rivals)

    def offer_term(self, proposal: Proposal) -> None:
        entity, trust = proposal
        near = self._near(entity)
        if trust != "override":
            if entity.label in self._known:
                if trust == "fill" and not near:
                    self._accept(entity, [])
            elif all(
                other.label != entity.label and other.contains(entity) and not entity.contains(other) for other in near
            ):
                self._accept(entity, [])
            return
        same = [other for other in near if other.fragments == entity.fragments]
        if any(entity.label in (other.label, "") for other in same):
            return
        entity.label = entity.label or UNLABELLED_TERM
        # A longer entity may hold the term; a part of the term with the same label is the term misread.
        parts = [other for other in near if other.label == entity.label and not other.contains(entity)]
        self._accept(entity, [other for other in same + parts if other not in self._taken])

    def _near(self, entity: Entity) -> list[Entity]:
        layer = entity.label == SYMPTOM
        return [
            other for other in self._index.overlapping(entity.start, entity.end) if (other.label == SYMPTOM) == layer
        ]

    def _accept(self, entity: Entity, rivals: list[Entity]) -> None:
        for rival in rivals:
            self._index.remove(rival)
        if rivals:
            heir = rivals[0]
            if heir.label != entity.label:  # who a person is says nothing of a drug or a date
                for name in ("Experiencer", "Population_data"):
                    heir.attributes.pop(name, None)
                    heir.why.pop(name, None)
            if (heir.label, heir.fragments) != (entity.label, entity.fragments):
                heir.label, heir.fragments, heir.text = entity.label, entity.fragments, entity.text
                heir.start, heir.end, heir.score = entity.start, entity.end, entity.score
                heir.why |= entity.why
            self.dropped.update(rivals[1:])
            entity = heir
        else:
            self._doc.entities.append(entity)
        self._index.add(entity)
        self._taken.add(entity)


def _holds_more(rival: Entity, entity: Entity) -> bool:
    """A longer span around a rule's match is the fuller reading, unless it is a time that took in a
    neighbouring number."""
    if not rival.contains(entity) or entity.contains(rival):
        return False
    if entity.label == "Time" != rival.label and rival.end == entity.end:
        return False  # "las 07:15" is no duration
    rest = rival.text.replace(entity.text, "", 1)
    return not ({entity.label, rival.label} <= {"Date", "Time", "Frequency"} and any(map(str.isdigit, rest)))
