"""Change a draft's merged mentions, without losing what is attached to them."""

from collections.abc import Container
from functools import cached_property
from typing import Self

from medner.document import Entity, Reason
from medner.draft import Draft
from medner.labels import SCHEME
from medner.text.spans import SpanIndex

_OF_PEOPLE = ("Experiencer", "Population_data")


class MentionEditor:
    """Use it in a `with` block; the document is put in order when the block ends.

    It never changes what is the user's: a term of their lexicon, or a label outside medner's scheme.
    """

    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        self._removed: set[Entity] = set()
        self._changed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self._changed:
            doc = self._draft.doc
            doc.entities = [entity for entity in doc.entities if entity not in self._removed]
            doc.settle()

    @cached_property
    def _index(self) -> SpanIndex:
        return SpanIndex(self._draft.doc.entities)

    def overlapping(self, start: int, end: int) -> list[Entity]:
        return self._index.overlapping(start, end)

    def is_the_users(self, entity: Entity) -> bool:
        return entity in self._draft.vouched or entity.label not in SCHEME

    def remove(self, entity: Entity) -> None:
        if entity not in self._removed and not self.is_the_users(entity):
            self._index.remove(entity)
            self._removed.add(entity)
            self._changed = True

    def claim(self, label: str, span: tuple[int, int], why: Reason, replaces: Container[str] = ()) -> Entity | None:
        """The mention with this label on this span, in place of those that overlap it and have a label in `replaces`.

        It inherits the attributes and relations of one that it replaces. None, if the user's own mention has the span.
        """
        near = self.overlapping(*span)
        on_span = [entity for entity in near if (entity.start, entity.end) == span]
        heir = next((entity for entity in on_span if entity.label == label), None)
        if heir is None and any(map(self.is_the_users, on_span)):
            return None
        rivals = [e for e in near if e.label in replaces and e is not heir and not self.is_the_users(e)]
        if heir is None:
            claimed = self._draft.doc.entity(label, [span], why={"entity": why})
            heir = self._take_over(rivals.pop(0), claimed) if rivals else self._add(claimed)
        for rival in rivals:
            self.remove(rival)
        return heir

    def _add(self, entity: Entity) -> Entity:
        self._index.add(entity)
        self._draft.doc.entities.append(entity)
        self._changed = True
        return entity

    def _take_over(self, rival: Entity, claimed: Entity) -> Entity:
        self._index.remove(rival)
        hand_over(rival, claimed)
        self._draft.in_lexicon.discard(rival)
        self._index.add(rival)
        self._changed = True
        return rival


def hand_over(heir: Entity, entity: Entity) -> None:
    """Make `heir` the mention that `entity` is, with the attributes and relations that it has."""
    if heir.label != entity.label:  # who a person is says nothing of a drug or a date
        for name in _OF_PEOPLE:
            heir.attributes.pop(name, None)
            heir.why.pop(name, None)
    if (heir.label, heir.fragments) != (entity.label, entity.fragments):
        heir.label, heir.score = entity.label, entity.score
        heir.move_to(entity)
        heir.why |= entity.why
